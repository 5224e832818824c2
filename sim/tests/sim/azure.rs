use anyhow::Result;
use machinepool_sim::{Cause, Cloud, Fault, GroupSpec, Kind, LaunchFailure, Outcome, Scope};
use serde_json::{Value, json};

use crate::python;

fn subscription(block: &Value) -> &str {
    block["aks"]["subscriptionID"].as_str().unwrap_or_default()
}

#[tokio::test]
async fn the_azure_sdk_drives_agent_pools_through_their_life() -> Result<()> {
    let cloud = Cloud::start().await?;
    let group = cloud.absent_group(Kind::Aks, "workers");
    cloud.absent_group(Kind::Aks, "vms").set_aks_operation_header("Location");
    group.lift_aks_rate_limits(true);
    let (block, assertion) = (group.spec_block(), cloud.azure_federated_token(cloud.key()));

    python(&cloud, "azure_sdk", "life", &[subscription(&block), &assertion, &group.aks_subnet()]).await?;

    let causes: Vec<_> = group.removals().iter().map(|removal| removal.cause).collect();
    assert_eq!(causes, [Cause::ByName, Cause::ByNumber, Cause::GroupDeleted]);
    let writes = cloud.writes();
    assert_eq!(writes[0].params["header:if-none-match"], "*");
    let removal =
        writes.iter().find(|call| call.params["method"] == "POST" && call.outcome == Outcome::Ok).unwrap();
    let body: Value = serde_json::from_str(&removal.params["body"])?;
    assert_eq!(body, json!({"machineNames": [group.removals()[0].machine.id]}));
    assert_eq!(removal.groups, ["workers"]);
    Ok(())
}

#[tokio::test]
async fn the_azure_sdk_reads_every_layout_and_recognises_every_refusal() -> Result<()> {
    let cloud = Cloud::start().await?;
    let add = |name| cloud.add_group(Kind::Aks, GroupSpec::new(name, 1));
    let uniform = cloud.add_group(Kind::Aks, GroupSpec::new("uniform", 11));
    let flexible = cloud.add_aks_flexible_group(GroupSpec::new("flexible", 2));
    let vms = cloud.add_aks_virtual_machines_group(GroupSpec::new("vms", 2));
    add("Not an AKS name");
    add("system").set_aks_property("mode", "System");
    add("starved").fail_launches(Some(LaunchFailure::Quota));
    add("doomed").fail_aks_operations(Some(("InternalOperationError", "It broke.")));
    add("upgrading").set_upgrading(1);
    add("locked").set_deletion_protection(true);
    add("hidden").hide(true);
    let busy = add("busy");
    busy.set_busy(true);
    busy.spell_aks_busy_as_etag_mismatch(true);
    let lagging = add("lagging");
    lagging.lag_aks_count(true);
    lagging.set_target(4);
    let other = add("other");
    other.set_autoscaler(true);
    other.set_tag("team", "data");
    other.keep_aks_omitted_fields(true);
    other.keep_aks_count_on_delete(true);
    other.refuse_aks_count_while_autoscaled(true);
    let faulty = add("faulty");
    for fault in [Fault::Throttle { retry_after: None }, Fault::ExpiredCredentials, Fault::Forbidden] {
        cloud.inject(fault, Scope::writes().group(&faulty).times(1));
    }
    cloud
        .add_group(Kind::Aks, GroupSpec { cluster: "asleep".into(), ..GroupSpec::default() })
        .stop_aks_cluster(true);
    cloud.set_page_size(5);
    let ids = json!({"uniform": uniform.provider_ids(), "flexible": flexible.provider_ids(), "vms": vms.provider_ids()});

    python(&cloud, "azure_sdk", "survey", &[subscription(&uniform.spec_block()), &ids.to_string()]).await?;

    assert_eq!((uniform.target(), other.target(), other.tags().len()), (11, 1, 1));
    assert_eq!(other.removals().len(), 1);
    assert!(
        cloud
            .writes()
            .iter()
            .any(|it| it.operation == "VirtualMachineScaleSets_Write" && it.groups == ["uniform"])
    );
    assert!(cloud.azure_throttled_calls().iter().any(|call| call.groups == ["busy"]));
    Ok(())
}

#[tokio::test]
async fn rustls_trusts_the_authority_which_refuses_a_revoked_key() -> Result<()> {
    let cloud = Cloud::start().await?;
    let env = cloud.env();
    let ca = reqwest::Certificate::from_pem(&std::fs::read(&env["SSL_CERT_FILE"])?)?;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([ca]).build()?;
    let url = format!("{}/{}/oauth2/v2.0/token", env["AZURE_AUTHORITY_HOST"], env["AZURE_TENANT_ID"]);
    let form = [
        ("grant_type", "client_credentials"),
        ("scope", "https://management.azure.com/.default"),
        ("client_id", &env["AZURE_CLIENT_ID"]),
        ("client_secret", &env["AZURE_CLIENT_SECRET"]),
    ];

    assert_eq!(client.post(&url).form(&form).send().await?.status(), 200);
    cloud.revoke_key(cloud.key());
    assert_eq!(client.post(&url).form(&form).send().await?.status(), 400);
    Ok(())
}
