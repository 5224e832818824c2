use anyhow::Result;
use machinepool_sim::{Cause, Cloud, Fault, Group, GroupSpec, Kind, LaunchFailure, Scope};

use crate::python;

fn causes(group: &Group) -> Vec<Cause> {
    group.removals().iter().map(|removal| removal.cause).collect()
}

#[tokio::test]
async fn googles_client_drives_instance_groups_and_node_pools_within_the_discovery_documents() -> Result<()> {
    let cloud = Cloud::start().await?;
    let add = |kind, name: &str, size, zones| {
        cloud.add_group(kind, GroupSpec { zones, cluster: name.to_owned(), ..GroupSpec::new(name, size) })
    };
    let (group, pool) = (cloud.absent_group(Kind::Gce, "workers"), cloud.absent_group(Kind::Gke, "nodes"));
    let starved = add(Kind::Gce, "starved", 0, 1);
    starved.fail_launches(Some(LaunchFailure::NoCapacity));
    starved.set_target(2);
    starved.fail_next_google_operation();
    add(Kind::Gce, "scaled", 2, 3).set_autoscaler(true);
    add(Kind::Gke, "surging", 2, 2).set_upgrading(1);
    add(Kind::Gke, "bluegreen", 2, 2).start_blue_green_upgrade();
    let faulty = add(Kind::Gce, "faulty", 0, 1);
    for fault in [Fault::Throttle { retry_after: None }, Fault::Forbidden, Fault::ServerError] {
        cloud.inject(fault, Scope::writes().group(&faulty).times(1));
    }
    let revoked = cloud.add_key(cloud.account());
    cloud.revoke_key(&revoked);
    let [revoked, foreign] = [revoked, cloud.add_account()]
        .map(|key| cloud.secret_data(Kind::Gce, &key)["credentials.json"].clone());
    cloud.set_page_size(1);

    python(&cloud, "google_cloud", "everything", &[&cloud.key().id, &revoked, &foreign]).await?;

    cloud.check_google_traffic().await?;
    assert_eq!(causes(&group), [Cause::ByName, Cause::ByNumber, Cause::GroupDeleted]);
    let of_pool = [&[Cause::ByName, Cause::ByNumber][..], &[Cause::Replaced; 3], &[Cause::GroupDeleted; 2]];
    assert_eq!(causes(&pool), of_pool.concat());
    let call = cloud.writes().into_iter().rfind(|call| call.operation.ends_with("deleteInstances")).unwrap();
    assert_eq!(call.groups, ["nodes"]);
    assert_eq!(call.permission.unwrap(), "compute.instanceGroupManagers.update");
    Ok(())
}

#[tokio::test]
async fn the_checker_names_whatever_strays_from_the_discovery_documents() -> Result<()> {
    let cloud = Cloud::start().await?;
    let zone = format!("{}/compute/v1/projects/p/zones/us-central1-a", cloud.url());
    let body = serde_json::json!({"colour": "red", "targetSize": "3", "updatePolicy": {"type": "EAGER"}});
    let client = reqwest::Client::builder().no_proxy().build()?;
    client.post(format!("{zone}/instanceGroupManagers?dryRun=true")).json(&body).send().await?;
    client.post(format!("{zone}/instanceGroupManagers/g/resize")).send().await?;
    client.get(format!("{zone}/teapots")).send().await?;

    let report = cloud.check_google_traffic().await.unwrap_err().to_string();

    for problem in [
        "unknown parameter dryRun",
        "request.colour: unknown field",
        "request.targetSize: '3' is not of type integer",
        "request.updatePolicy.type: 'EAGER' is not in the enum",
        "missing parameter size",
        "teapots: unknown method",
    ] {
        assert!(report.contains(problem), "{problem} is not in {report}");
    }
    Ok(())
}
