//! How each cloud's notices reach the planner. What follows from them is in its tables.

use std::time::Duration;

use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use machinepool_sim::{Fault, Group, GroupSpec, Kind, Machine, Notice, Scope, aws_event};
use serde_json::{Value, json};

use crate::rig::{Pool, Rig};

const QUEUE: &str = "MACHINEPOOL_AWS_INTERRUPTION_QUEUE";

fn with_queue() -> Rig {
    let rig = Rig::without_operator();
    rig.operator.set_env(QUEUE, &rig.cloud.aws_queue_url()).start();
    rig
}

fn listening(rig: &Rig, kind: Kind) -> (Group, Pool<'_>) {
    let group = rig.group(kind, GroupSpec::new("workers", 2));
    let spot = if kind == Kind::Gce { "Ignore" } else { "Drain" };
    let interruptions = json!({"spot": spot, "maintenance": "Replace"});
    let pool =
        rig.pool("workers", &group, json!({"interruptions": interruptions, "rollout": {"minReady": "0s"}}));
    pool.wait_size(&group, 2);
    rig.pod_on_each(&group);
    (group, pool)
}

/// AKS and GKE write theirs on the Node.
fn give_notice(rig: &Rig, group: &Group, machine: &Machine, notice: Notice) {
    let condition = |kind: &str, at: Timestamp| {
        let message = format!("{kind} Scheduled: {}.", at.strftime("%a, %d %b %Y %T GMT"));
        let status =
            json!({"conditions": [{"type": "VMEventScheduled", "status": "True", "message": message}]});
        let (nodes, patch) = (rig.api("v1", "Node"), Patch::Strategic(json!({"status": status})));
        rig.block_on(nodes.patch_status(&machine.node_name, &PatchParams::default(), &patch)).unwrap();
    };
    match (group.kind(), notice) {
        (Kind::Aks, Notice::Spot) => condition("Preempt", Timestamp::now() + Duration::from_secs(30)),
        (Kind::Aks, Notice::Maintenance(at)) => condition("Redeploy", at),
        (Kind::Gke, Notice::Maintenance(at)) => {
            let labels = json!({"cloud.google.com/scheduled-maintenance-time": at.as_second().to_string()});
            rig.patch_node(&machine.node_name, json!({"metadata": {"labels": labels}}));
        }
        _ => group.give_notice(machine, Some(notice)),
    }
}

fn hears(kind: Kind, has_spot_signal: bool) {
    let rig = with_queue();
    let (group, pool) = listening(&rig, kind);
    let [maintained, reclaimed] = group.machines().try_into().unwrap();
    give_notice(&rig, &group, &maintained, Notice::Maintenance(Timestamp::now() + Duration::from_hours(5)));
    pool.wait_up_to_date(&group, 1);
    assert_eq!(group.removals()[0].machine.id, maintained.id);
    assert_eq!(rig.operator.metric(r#"removals_total{cause="Maintenance"}"#), Some(1.0));
    if has_spot_signal {
        give_notice(&rig, &group, &reclaimed, Notice::Spot);
        pool.wait("a drained Node", |pool| pool["status"]["departures"][0]["stage"] == "Removing");
        assert_eq!(
            (pool.status("departures")[0]["cause"].take(), group.removals().len()),
            (json!("Interrupted"), 1)
        );
        assert_eq!(rig.operator.metric(r#"cordons_total{cause="Interrupted"}"#), Some(1.0));
        group.reclaim(&reclaimed);
        pool.wait_up_to_date(&group, 2);
    }
    rig.assert_unharmed(&group);
    rig.assert_calls_are_allowed(kind);
}

#[test]
fn aws_is_heard() {
    hears(Kind::Aws, true);
}

#[test]
fn eks_is_heard() {
    hears(Kind::Eks, true);
}

#[test]
fn aks_is_heard() {
    hears(Kind::Aks, true);
}

#[test]
fn gke_is_heard() {
    hears(Kind::Gke, false);
}

#[test]
fn gce_is_heard() {
    hears(Kind::Gce, false);
}

#[test]
fn alibaba_is_heard() {
    hears(Kind::Alibaba, true);
}

#[test]
fn a_message_is_deleted_only_once_nothing_is_lost_with_it() {
    let rig = with_queue();
    let (group, pool) = listening(&rig, Kind::Aws);
    let deaf = rig.group(Kind::Aws, GroupSpec::new("deaf", 1));
    rig.pool("deaf", &deaf, json!({})).wait_ready();
    let unread = rig.group(
        Kind::Aws,
        GroupSpec { account: Some(rig.cloud.add_account().account), ..GroupSpec::new("unread", 0) },
    );
    let unread = rig.pool(
        "unread",
        &unread,
        json!({"interruptions": {"spot": "Drain"}, "credentialsRef": {"name": "absent"}}),
    );
    unread.wait_reason("CredentialsInvalid");
    let statuses = json!({"apiGroups": ["machinepool.dev"], "resources": ["machinepools/status"]});
    rig.forbid(statuses, "has(object.status.notices)");
    let probe = json!({"notices": [{"providerID": "i-0", "deadline": Timestamp::UNIX_EPOCH}]});
    rig.until("status is refused", || unread.patch_status(&probe).is_err());

    let ours = &group.machines()[0];
    let strangers = (0..500).map(|index| format!("i-{index:017x}"));
    for id in [&ours.id, &deaf.machines()[0].id, &ours.id].into_iter().cloned().chain(strangers) {
        rig.cloud.send_to_aws_queue(&aws_event(&id, Notice::Spot));
    }
    rig.cloud.send_to_aws_queue("{\"source\": [");
    rig.until_eq(|| rig.cloud.aws_queue().len(), 503);
    rig.polls(&group);
    assert_eq!(rig.cloud.aws_queue().len(), 503);

    unread.delete();
    rig.until_eq(|| rig.cloud.aws_queue().len(), 2);
    rig.kubectl(&format!("delete validatingadmissionpolicybinding {}", rig.namespace), "").unwrap();
    rig.until("the rest is deleted", || rig.cloud.aws_queue().is_empty());
    assert_eq!(pool.status("notices")[0]["providerID"], ours.provider_id);
    rig.until("its pod is evicted", || rig.get_pod("workers-0").is_null());
    rig.assert_unmarked(&deaf.machines()[0].node_name);
    rig.assert_unmarked(&group.machines()[1].node_name);
}

#[test]
fn a_pool_says_when_it_cannot_hear_and_still_scales() {
    let rig = Rig::start();
    let asks = json!({"replicas": 2, "interruptions": {"maintenance": "Replace"}});
    let [aws, alibaba] =
        [Kind::Aws, Kind::Alibaba].map(|kind| rig.group(kind, GroupSpec::new(&kind.name(), 1)));
    rig.cloud.inject(Fault::Forbidden, Scope::permission("ecs:DescribeInstanceHistoryEvents"));
    let [queued, polled] = [&aws, &alibaba].map(|group| rig.pool(group.name(), group, asks.clone()));
    rig.until_eq(|| [aws.target(), alibaba.target()], [2, 2]);
    assert!(queued.wait_reason("NoticesUnheard").contains("--aws-interruption-queue"));
    assert!(polled.wait_reason("NoticesUnheard").contains("DescribeInstanceHistoryEvents"));

    rig.operator.set_env(QUEUE, &format!("{}-typo", rig.cloud.aws_queue_url())).start();
    queued.wait("the queue's fault", |pool| pool["status"].to_string().contains("QueueDoesNotExist"));
}

#[test]
fn a_read_only_operator_leaves_the_queue_alone() {
    let rig = Rig::without_operator();
    rig.operator.set_env(QUEUE, &rig.cloud.aws_queue_url()).set_env("MACHINEPOOL_READ_ONLY", "true").start();
    let (group, _pool) = listening(&rig, Kind::Aws);
    group.give_notice(&group.machines()[0], Some(Notice::Spot));
    rig.polls(&group);
    assert!(rig.cloud.calls().iter().all(|call| call.operation != "ReceiveMessage"));
}

#[test]
fn what_gce_cannot_honour_is_refused() {
    let rig = Rig::without_operator();
    let group = rig.cloud.add_group(Kind::Gce, GroupSpec::default());
    for field in ["spot", "cloudScaleIn"] {
        let manifest: Value = rig.manifest("workers", &group, json!({"interruptions": {field: "Drain"}}));
        assert!(
            rig.kubectl("create -f -", &manifest.to_string())
                .unwrap_err()
                .contains("cannot be honoured on gce")
        );
    }
}
