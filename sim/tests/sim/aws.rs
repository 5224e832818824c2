use anyhow::Result;
use machinepool_sim::{Cause, Cloud, Fault, GroupSpec, Kind, LaunchFailure, Scope};

use crate::python;

#[tokio::test]
async fn boto3_drives_an_auto_scaling_group_through_its_life() -> Result<()> {
    let cloud = Cloud::start().await?;
    let group = cloud.absent_group(Kind::Aws, "workers");
    let starved = cloud.add_group(Kind::Aws, GroupSpec::new("starved", 0));
    starved.fail_launches(Some(LaunchFailure::Quota));
    starved.set_autoscaler(true);
    starved.set_target(1);
    let other = cloud.add_account().account;
    cloud.add_group(Kind::Aws, GroupSpec { account: Some(other.clone()), ..GroupSpec::new("theirs", 1) });
    cloud.set_page_size(1);

    python(&cloud, "aws", "auto_scaling", &[&cloud.add_role(&other)]).await?;

    let causes: Vec<_> = group.removals().iter().map(|removal| removal.cause).collect();
    assert_eq!(causes, [Cause::ByName, Cause::ByNumber, Cause::GroupDeleted]);
    assert!(cloud.writes().iter().all(|call| call.groups == ["workers"]));
    Ok(())
}

#[tokio::test]
async fn boto3_drives_a_node_group_through_its_life() -> Result<()> {
    let cloud = Cloud::start().await?;
    let group = cloud.absent_group(Kind::Eks, "workers");

    python(&cloud, "aws", "eks", &[]).await?;

    assert_eq!(group.removals().len(), 3);
    assert!(!group.exists());
    Ok(())
}

#[tokio::test]
async fn boto3_recognises_each_fault_and_only_a_lost_reply_takes_effect() -> Result<()> {
    let cloud = Cloud::start().await?;
    let group = cloud.add_group(Kind::Aws, GroupSpec::new("workers", 0));
    let throttle = Fault::Throttle { retry_after: None };
    for fault in
        [Fault::LostReply, Fault::DropConnection, throttle, Fault::ExpiredCredentials, Fault::Forbidden]
    {
        cloud.inject(fault, Scope::writes().group(&group).times(1));
    }

    python(&cloud, "aws", "faults", &[]).await?;

    assert_eq!(group.target(), 1);
    Ok(())
}
