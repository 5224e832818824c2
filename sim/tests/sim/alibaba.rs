use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use machinepool_sim::{Cause, Cloud, ControlPlane, Fault, GroupSpec, Kind, LaunchFailure, Scope};

use crate::{eventually, python};

#[tokio::test]
async fn the_sdk_drives_a_scaling_group_through_its_life() -> Result<()> {
    let cloud = Cloud::start().await?;
    let group = cloud.absent_group(Kind::Alibaba, "workers");
    cloud.set_page_size(2);

    python(&cloud, "alibaba", "life", &[]).await?;

    let causes: Vec<_> = group.removals().iter().map(|removal| removal.cause).collect();
    assert_eq!(causes, [Cause::ByName, Cause::ByNumber, Cause::GroupDeleted]);
    assert!(!group.exists());
    assert!(cloud.writes().iter().all(|call| call.groups == ["workers"]));
    let permissions: Vec<_> = cloud.calls().into_iter().filter_map(|call| call.permission).collect();
    for due in ["ess:RemoveInstances", "ecs:DescribeInstances", "vpc:DescribeVSwitches"] {
        assert!(permissions.iter().any(|permission| permission == due), "{due}");
    }
    Ok(())
}

#[tokio::test]
async fn the_sdk_sees_each_knob_fault_and_kind_of_credentials() -> Result<()> {
    let cloud = Cloud::start().await?;
    let add = |name, size| cloud.add_group(Kind::Alibaba, GroupSpec::new(name, size));
    add("large", 137);
    add("hidden", 1).hide(true);
    add("busy", 1).set_busy(true);
    add("inactive", 1).set_inactive(true);
    add("upgrading", 1).set_upgrading(1);
    add("weighted", 2).set_weight(4);
    add("suspended", 2).suspend_scaling_processes(&["ScaleIn"]);
    add("configured", 0).use_scaling_configuration("ecs.g8y.large");
    add("stale", 1).serve_stale_reads(true);
    add("held", 2).hold_terminations(true);
    for status in ["Warning", "Failed", "Rejected"] {
        add(status, 2).end_removals_as(status);
    }
    let scaled = add("scaled", 1);
    scaled.set_autoscaler(true);
    scaled.set_alarm_task(Some(false));
    scaled.set_scheduled_task(Some(true));
    let starved = add("starved", 0);
    starved.fail_launches(Some(LaunchFailure::NoCapacity));
    starved.set_target(1);
    let plain = add("plain", 1);
    plain.enable_desired_capacity(false);
    let mixed = add("mixed", 1);
    mixed.mark_attached_by_hand(&mixed.machines()[0]);
    let parallel = add("parallel", 2);
    parallel.hold_terminations(true);
    parallel.allow_parallel_activities(true);
    let omitted = add("omitted", 0);
    omitted.set_inactive(true);
    omitted.omit_when_inactive(true);
    let strict = add("strict", 0);
    strict.enable_desired_capacity(false);
    strict.refuse_desired_capacity(true);
    strict.refuse_repeated_attachments(true);
    strict.set_tag_quota(0);
    scaled.refuse_resizes_under_rule(true);
    let faulty = add("faulty", 0);
    let throttle = Fault::Throttle { retry_after: Some(std::time::Duration::from_secs(1)) };
    for fault in [Fault::LostReply, throttle, Fault::ExpiredCredentials, Fault::Forbidden] {
        cloud.inject(fault, Scope::writes().group(&faulty).times(1));
    }
    cloud.inject(Fault::EndlessPages, Scope::operation("DescribeScalingInstances").group(&add("endless", 1)));
    let other = cloud.add_account().account;
    cloud.add_group(Kind::Alibaba, GroupSpec { account: Some(other.clone()), ..GroupSpec::new("theirs", 1) });
    let token = tempfile::NamedTempFile::new()?;
    let rrsa = serde_json::to_string(&cloud.add_rrsa_role(&other, token.path())?)?;

    python(&cloud, "alibaba", "knobs", &[&rrsa]).await?;

    assert_eq!((plain.target(), plain.has_desired_capacity()), (2, false));
    assert_eq!(faulty.target(), 1);
    assert_eq!(plain.spec_block()["alibaba"]["scalingGroup"], "plain");
    plain.name_by_scaling_group_id(true);
    assert_eq!(plain.spec_block()["alibaba"]["scalingGroup"], plain.scaling_group_id());
    Ok(())
}

#[tokio::test]
async fn a_machine_attached_by_hand_keeps_its_node_after_it_leaves() -> Result<()> {
    let control_plane = ControlPlane::start()?;
    let client = control_plane.client().await?;
    let cloud = Cloud::start().await?;
    let group = cloud.add_group(Kind::Alibaba, GroupSpec::new("workers", 2));
    group.use_alicloud_scheme_for(&group.machines()[0]);
    let [attached, launched] = [0, 1].map(|index| group.machines()[index].clone());
    group.mark_attached_by_hand(&attached);
    let _kubelet = cloud.join(client.clone());
    let nodes = Api::<Node>::all(client);
    let is_ready = async |name: &str| -> Result<bool> {
        let conditions = nodes.get_opt(name).await?.and_then(|node| node.status?.conditions);
        Ok(conditions.into_iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"))
    };
    eventually("both Nodes are Ready", async || {
        Ok(is_ready(&attached.node_name).await? && is_ready(&launched.node_name).await?)
    })
    .await?;

    group.replace_machine(&attached);
    eventually("it has left", async || Ok(group.machines().iter().all(|it| it.id != attached.id))).await?;
    group.replace_machine(&launched);
    eventually("the other Node is lost", async || Ok(!is_ready(&launched.node_name).await?)).await?;

    assert!(is_ready(&attached.node_name).await?);
    let spelled = nodes.get(&attached.node_name).await?.spec.and_then(|spec| spec.provider_id);
    assert_eq!(spelled, Some(format!("alicloud://cn-hangzhou.{}", attached.id)));
    assert_eq!(launched.provider_id, format!("cn-hangzhou.{}", launched.id));
    Ok(())
}
