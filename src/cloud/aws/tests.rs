//! What the adapter makes of replies: the simulator's, and odd ones that are written out here.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use machinepool_sim::{Cloud as Simulator, GroupSpec, Kind, LaunchFailure};
use serde_json::{Value, json};

use super::Client;
use crate::api::Block;
use crate::cloud::{Cloud, Depth, Query, Subject};
use crate::model::{Fault, Group, Lookup, Particulars, Phase};

async fn simulator() -> (Simulator, Client) {
    let cloud = Simulator::start().await.unwrap();
    let client = Client::at(cloud.url(), "us-east-1", &cloud.key().id, &cloud.key().secret);
    (cloud, client)
}

/// A client whose every call is answered with this body.
async fn canned(body: String) -> Client {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async move || body)).into_future());
    Client::at(&url, "us-east-1", "id", "secret")
}

fn block(block: Value) -> Block {
    serde_json::from_value(block).unwrap()
}

fn workers() -> Value {
    json!({"aws": {"region": "us-east-1", "autoScalingGroup": "workers"}})
}

async fn try_read(client: &Client, spec: Value) -> Result<Arc<Group>, Fault> {
    let subject = Arc::new(Subject::from(block(spec)));
    let (sender, reading) = tokio::sync::oneshot::channel();
    let reply = Box::new(|reading| drop(sender.send(reading)));
    client.describe(vec![Query { subject, depth: Depth::Routine, reply }]).await;
    let Lookup::Found(group) = reading.await.unwrap()? else { panic!("the group is missing") };
    Ok(group)
}

async fn read_until(client: &Client, spec: &Value, holds: impl Fn(&Group) -> bool) -> Arc<Group> {
    let look = async {
        loop {
            let group = try_read(client, spec.clone()).await.unwrap();
            if holds(&group) {
                return group;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), look).await.expect("the group came to that")
}

/// Reads a group that has these fields and these instances, besides what every group has.
async fn described(fields: &str, instances: &[String]) -> Result<Arc<Group>, Fault> {
    let body = format!(
        "<DescribeAutoScalingGroupsResponse><DescribeAutoScalingGroupsResult><AutoScalingGroups><member>
           <AutoScalingGroupName>workers</AutoScalingGroupName>
           <AutoScalingGroupARN>arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup</AutoScalingGroupARN>
           <MinSize>0</MinSize><MaxSize>9</MaxSize><DesiredCapacity>0</DesiredCapacity>
           <Novelty><member>1</member></Novelty>{fields}<Instances>{}</Instances>
         </member></AutoScalingGroups></DescribeAutoScalingGroupsResult></DescribeAutoScalingGroupsResponse>",
        instances.iter().map(|instance| tag("member", instance)).collect::<String>()
    );
    try_read(&canned(body).await, workers()).await
}

fn tag(name: &str, content: &str) -> String {
    format!("<{name}>{content}</{name}>")
}

fn instances(each: &[String]) -> Vec<String> {
    let name = |index| tag("InstanceId", &format!("i-{index}")) + &tag("AvailabilityZone", "us-east-1a");
    each.iter().enumerate().map(|(index, fields)| name(index) + fields).collect()
}

fn template(element: &str, id: &str, version: &str) -> String {
    tag(element, &(tag("LaunchTemplateId", id) + &tag("Version", version)))
}

fn outdated(group: &Group) -> Vec<bool> {
    assert!(group.template.is_some());
    group.machines.iter().map(|machine| machine.outdated).collect()
}

#[tokio::test]
async fn a_machine_in_an_unknown_or_busy_state_is_listed_and_protected() {
    let states = ["InService", "Terminating:Retained", "ReplacingRootVolume", "Dozing", "InService:Paused"];
    let mut each = states.map(|state| tag("LifecycleState", state)).to_vec();
    each.push(String::new());
    let group = described("", &instances(&each)).await.unwrap();
    let seen: Vec<_> = group.machines.iter().map(|machine| (machine.phase, machine.protected)).collect();
    assert_eq!(seen[..2], [(Phase::Running, false), (Phase::Retained, false)]);
    assert_eq!(seen[2..], [(Phase::Joining, true); 4]);
}

#[tokio::test]
async fn a_machine_that_cannot_be_named_fails_the_read_of_its_group() {
    for (lacking, present) in [("InstanceId", "AvailabilityZone"), ("AvailabilityZone", "InstanceId")] {
        let fault = described("", &[tag(present, "name")]).await.unwrap_err();
        assert!(fault.message.contains(lacking), "{fault}");
    }
}

#[tokio::test]
async fn a_maximum_lifetime_is_remarked_on() {
    let remark =
        async |seconds| described(&tag("MaxInstanceLifetime", seconds), &[]).await.unwrap().remark.clone();
    assert!(remark("86400").await.unwrap().contains("no drain"));
    assert_eq!(remark("0").await, None);
}

#[tokio::test]
async fn machines_are_compared_with_a_template_or_a_launch_configuration() {
    let configuration = |name| tag("LaunchConfigurationName", name);
    let version = |number| template("LaunchTemplate", "lt-a", number);
    let attached = String::new();
    let machines =
        instances(&[version("1"), version("2"), configuration("old"), configuration("new"), attached]);
    assert_eq!(
        outdated(&described(&version("2"), &machines).await.unwrap()),
        [true, false, true, true, false]
    );
    let group = described(&configuration("new"), &machines).await.unwrap();
    assert_eq!(outdated(&group), [true, true, true, false, false]);
}

#[tokio::test]
async fn under_a_mixed_policy_a_machine_is_compared_with_the_override_for_its_type() {
    let mixed = |overrides: &[String]| {
        let overrides: String = overrides.iter().map(|it| tag("member", it)).collect();
        let launching =
            template("LaunchTemplateSpecification", "lt-x86", "2") + &tag("Overrides", &overrides);
        tag("MixedInstancesPolicy", &tag("LaunchTemplate", &launching))
    };
    let of_type = |name| tag("InstanceType", name);
    let machine = |name, id, version| of_type(name) + &template("LaunchTemplate", id, version);
    let machines = instances(&[
        machine("m6i.large", "lt-x86", "2") + &tag("ImageId", "ami-1"),
        machine("m6i.large", "lt-x86", "1"),
        machine("m6g.large", "lt-arm", "5"),
        machine("m6g.large", "lt-arm", "4"),
        machine("m5.large", "lt-x86", "2"),
    ]);
    let read = async |overrides: &[String]| described(&mixed(overrides), &machines).await.unwrap();
    let arm = of_type("m6g.large") + &template("LaunchTemplateSpecification", "lt-arm", "5");

    let by_type = read(&[of_type("m6i.large"), arm.clone()]).await;
    assert_eq!(outdated(&by_type), [false, true, false, true, true]);
    assert_eq!(read(&[arm, of_type("m6i.large")]).await.template, by_type.template);

    let by_image = read(&[of_type("m6i.large") + &tag("ImageId", "ami-2")]).await;
    assert_eq!(outdated(&by_image), [true; 5]);
    assert_ne!(read(&[of_type("m6i.large")]).await.template, by_image.template);

    let by_requirements = read(&[tag("InstanceRequirements", "")]).await;
    assert_eq!(outdated(&by_requirements), [false, true, true, true, false]);
}

#[tokio::test]
async fn an_alias_is_compared_by_its_number() {
    let mut spec = workers();
    spec["aws"]["definition"] = json!({"launchTemplate": {"name": "nodes"}, "zones": []});
    for (alias, is_mixed) in [("$Latest", false), ("$Default", false), ("$Latest", true)] {
        let (cloud, client) = simulator().await;
        let group = cloud.add_group(Kind::Aws, GroupSpec::new("workers", 1));
        if is_mixed {
            group.set_weight(1);
        }
        group.launch_asg_from_version(alias);
        assert_eq!(count_outdated(&try_read(&client, spec.clone()).await.unwrap()), Some(0));

        // Machines of a higher version show that the number which was looked up may be stale.
        group.add_template_version();
        group.set_default_template_version(2);
        group.set_target(3);
        let read = read_until(&client, &spec, |group| group.machines.len() == 3).await;
        let old: Vec<_> = read.machines.iter().filter(|it| it.outdated).map(|it| &it.name).collect();
        assert_eq!(old, [&group.machines()[0].id], "{alias}");
    }
}

#[tokio::test]
async fn a_default_version_that_was_set_back_outdates_later_machines() {
    let (cloud, client) = simulator().await;
    let group = cloud.add_group(Kind::Aws, GroupSpec::new("workers", 0));
    group.launch_asg_from_version("2");
    group.set_target(1);
    read_until(&client, &workers(), |group| group.machines.len() == 1).await;
    group.launch_asg_from_version("$Default");
    let mut spec = workers();
    spec["aws"]["definition"] = json!({"launchTemplate": {"name": "nodes"}, "zones": []});
    assert_eq!(count_outdated(&try_read(&client, spec).await.unwrap()), Some(1));
}

#[tokio::test]
async fn a_launch_failure_is_dated_and_outranks_the_issue_that_eks_keeps() {
    let (cloud, client) = simulator().await;
    let group = cloud.add_group(Kind::Eks, GroupSpec::new("workers", 1));
    let before = Timestamp::now() - Duration::from_secs(1);
    group.fail_launches(Some(LaunchFailure::Quota));
    group.set_target(2);
    let read =
        read_until(&client, &group.spec_block(), |it| it.launch_failure.is_some() && it.remark.is_some())
            .await;
    assert!((before..=Timestamp::now()).contains(&read.launch_failure.as_ref().unwrap().at.unwrap()));
    assert_eq!(read.health_issue, None);
}

#[tokio::test]
async fn a_launch_issue_that_no_activity_dates_counts_while_machines_are_lacking() {
    let (cloud, client) = simulator().await;
    let group = cloud.add_group(Kind::Eks, GroupSpec::new("workers", 1));
    group.set_health_issues(&[("AsgInstanceLaunchFailures", "No capacity.")]);
    assert_eq!(try_read(&client, group.spec_block()).await.unwrap().health_issue, None);
    group.delay_asg_launches(true);
    group.set_target(2);
    let read = try_read(&client, group.spec_block()).await.unwrap();
    assert_eq!(read.health_issue.as_deref(), Some("AsgInstanceLaunchFailures: No capacity."));
}

#[tokio::test]
async fn a_node_group_in_an_unknown_state_takes_no_change() {
    let (cloud, client) = simulator().await;
    let group = cloud.add_group(Kind::Eks, GroupSpec::new("workers", 1));
    group.set_node_group_status("MIGRATING");
    let read = try_read(&client, group.spec_block()).await.unwrap();
    assert!(read.bar().is_some_and(|finding| finding.message.contains("MIGRATING")));
}

#[tokio::test]
async fn the_advice_on_rebalancing_a_node_group_names_its_backing_group() {
    let (cloud, client) = simulator().await;
    let group = cloud.add_group(Kind::Eks, GroupSpec::new("workers", 1));
    let advice = async || try_read(&client, group.spec_block()).await.unwrap().rebalancing.clone();
    let given = advice().await.unwrap();
    assert!(given.contains("15 minutes") && given.contains(&group.auto_scaling_group()), "{given}");
    group.suspend_processes(&["AZRebalance"]);
    assert_eq!(advice().await, None);
}

#[tokio::test]
async fn particulars_come_in_batches_and_pages_and_leave_out_what_is_gone() {
    let (cloud, client) = simulator().await;
    let group = cloud.add_group(Kind::Aws, GroupSpec::new("workers", 202));
    group.backdate(&group.machines()[0], Duration::from_hours(100));
    let read = try_read(&client, workers()).await.unwrap();
    let mut machines = read.machines.clone();
    machines[0].name = "i-gone".into();
    cloud.set_page_size(150);

    let found = client.particulars(&block(workers()), &read, &machines).await.unwrap();
    assert_eq!(found.len(), 201);
    for (id, particulars) in found {
        let machine = group.machines().into_iter().find(|machine| machine.provider_id == id.0).unwrap();
        assert_eq!(
            particulars,
            Particulars { born: Some(machine.born), addresses: vec![machine.address.into()] }
        );
    }
    assert_eq!(cloud.calls().iter().filter(|call| call.operation == "DescribeInstances").count(), 3);
}

#[tokio::test]
async fn particulars_take_the_first_interfaces_age_and_every_interfaces_addresses() {
    let group = described("", &instances(&[String::new(), String::new(), String::new()])).await.unwrap();
    let reply = "<DescribeInstancesResponse><reservationSet><item><instancesSet>
        <item><instanceId>i-0</instanceId><launchTime>2026-03-01T00:00:00.000Z</launchTime><networkInterfaceSet>
          <item>
            <attachment><deviceIndex>1</deviceIndex><attachTime>2026-02-01T00:00:00.000Z</attachTime></attachment>
            <privateIpAddressesSet><item><privateIpAddress>10.0.0.2</privateIpAddress></item></privateIpAddressesSet>
          </item>
          <item>
            <attachment><deviceIndex>0</deviceIndex><attachTime>2026-01-01T00:00:00.000Z</attachTime></attachment>
            <privateIpAddressesSet><item><privateIpAddress>10.0.0.1</privateIpAddress></item></privateIpAddressesSet>
            <ipv6AddressesSet><item><ipv6Address>2001:db8::1</ipv6Address></item></ipv6AddressesSet>
          </item>
        </networkInterfaceSet></item>
        <item><instanceId>i-1</instanceId><networkInterfaceSet><item/></networkInterfaceSet></item>
        <item><instanceId>i-2</instanceId><instanceState><name>terminated</name></instanceState></item>
      </instancesSet></item></reservationSet><nextToken/></DescribeInstancesResponse>";
    let found =
        canned(reply.into()).await.particulars(&block(workers()), &group, &group.machines).await.unwrap();

    let addresses = ["10.0.0.1", "10.0.0.2", "2001:db8::1"].map(|it| it.parse::<IpAddr>().unwrap()).into();
    let first = Particulars { born: "2026-01-01T00:00:00Z".parse().ok(), addresses };
    let id = |index: usize| group.machines[index].provider_id.clone();
    assert_eq!(found, [(id(0), first), (id(1), Particulars::default())]);
}

fn count_outdated(group: &Group) -> Option<u32> {
    group.template.as_ref().map(|_| group.count(|machine| machine.outdated))
}
