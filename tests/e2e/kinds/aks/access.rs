//! Identities, settings, and what a spec or a Secret may not do.

use machinepool_sim::{Fault, GroupSpec, Kind, Scope};
use serde_json::json;

use super::{FIXTURE, calls};
use crate::rig::Rig;

#[test]
fn workload_identity_trades_the_pods_token() {
    let (rig, file) = (Rig::without_operator(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, rig.cloud.azure_federated_token(rig.cloud.key())).unwrap();
    rig.operator.set_env("AZURE_FEDERATED_TOKEN_FILE", file.path().to_str().unwrap());
    rig.operator.set_env("AZURE_CLIENT_SECRET", "").start();
    FIXTURE.adopted(&rig, 1);
    let [token] = &calls(&rig, "Token")[..] else { panic!("one token serves every call") };
    assert!(token.params["client_assertion_type"].ends_with("jwt-bearer"));
    rig.assert_no_credential_shows();
}

#[test]
fn a_managed_identity_is_chosen_by_its_client_id() {
    let rig = Rig::without_operator();
    // With both of these set, the token is asked of the simulator and not of a VM's metadata service.
    rig.operator.set_env("IDENTITY_ENDPOINT", &rig.cloud.azure_identity_endpoint());
    rig.operator.set_env("IDENTITY_HEADER", &rig.cloud.key().secret);
    rig.operator.set_env("AZURE_CLIENT_SECRET", "").start();
    FIXTURE.adopted(&rig, 1);
    let [token] = &calls(&rig, "ManagedIdentityToken")[..] else { panic!("one token serves every call") };
    assert_eq!(token.params["client_id"], rig.cloud.env()["AZURE_CLIENT_ID"]);
    assert_eq!(token.params["resource"], rig.cloud.url());
    rig.assert_no_credential_shows();
}

#[test]
fn a_secret_gives_keys_and_nothing_else_and_is_never_quoted() {
    let rig = Rig::start();
    let (group, key) = (FIXTURE.group(&rig, GroupSpec::new("workers", 1)), rig.cloud.key());
    let elsewhere = format!("{}/elsewhere", rig.cloud.url());
    let store = |changes: &[(&str, &str)]| {
        let mut data = rig.cloud.secret_data(Kind::Aks, key);
        data.extend(changes.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        rig.apply(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cloud"}, "stringData": data}),
        );
    };
    store(&[("AZURE_CLIENT_ID", &key.secret)]);
    let pool = rig.pool("workers", &group, json!({"credentialsRef": {"name": "cloud"}}));
    assert!(pool.wait_reason("CredentialsInvalid").starts_with("AZURE_CLIENT_ID is not a GUID"));

    store(&[("AZURE_CLIENT_SECRET", "mistaken")]);
    pool.wait("Entra's words", |pool| pool["status"].to_string().contains("AADSTS7000215"));
    pool.wait_reason("CredentialsInvalid");

    store(&[("AZURE_AUTHORITY_HOST", &elsewhere), ("MACHINEPOOL_AZURE_ENDPOINT", &elsewhere)]);
    pool.wait_size(&group, 1);
    assert!(!rig.operator.log().contains(&key.secret));
}

#[test]
fn the_api_version_is_a_setting_for_aks_alone() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_AZURE_API_VERSION", "2026-09-02-preview").start();
    FIXTURE.adopted(&rig, 1);
    assert_eq!(calls(&rig, "ManagedClusters_Get")[0].params["api-version"], "2026-09-02-preview");
}

#[test]
fn without_the_catalogue_a_pool_still_scales() {
    let rig = Rig::start();
    rig.cloud.inject(Fault::Forbidden, Scope::operation("ResourceSkus_List"));
    let (group, pool) = FIXTURE.adopted(&rig, 1);
    pool.scale(2);
    pool.wait_size(&group, 2);
    assert!(pool.status("capacity").is_null());
}

#[test]
fn a_name_that_is_no_azure_name_is_refused() {
    let rig = Rig::without_operator();
    let group = rig.cloud.absent_group(Kind::Aks, "workers");
    for (field, name) in
        [("subscriptionID", "prod"), ("resourceGroup", ".."), ("cluster", "a/b"), ("agentPool", "Web")]
    {
        let manifest = rig.manifest("workers", &group, json!({"aks": {field: name}}));
        let refusal = rig.kubectl("apply -f -", &manifest.to_string()).unwrap_err();
        assert!(refusal.contains(&format!("spec.aks.{field}")), "{refusal}");
    }
}
