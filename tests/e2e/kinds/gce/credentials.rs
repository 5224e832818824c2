//! Each way to an identity. The contract suite has used a key file and a Secret already.

use machinepool_sim::{Fault, GroupSpec, Kind, Process, Scope, shows_a_credential};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::rig::Rig;

const KEY_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// Credentials that exchange the token in a file at the simulator.
fn federation(rig: &Rig, token: &NamedTempFile) -> Value {
    json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/v1/token", rig.cloud.url()),
        "credential_source": {"file": token.path()},
    })
}

fn was_called(rig: &Rig, operation: &str) -> bool {
    rig.cloud.calls().iter().any(|call| call.operation == operation)
}

#[test]
fn workload_identity_gets_its_token_from_the_metadata_server() {
    let rig = Rig::without_operator();
    assert!(rig.cloud.url().ends_with(&rig.cloud.env()["GCE_METADATA_HOST"]));
    let operator = Process::spawn(rig.operator.command().env_remove(KEY_FILE).arg("run")).unwrap();
    let group = rig.group(Kind::Gce, GroupSpec::new("workers", 0));
    rig.pool("workers", &group, json!({})).wait_ready();
    assert!(was_called(&rig, "metadata.token"));
    assert!(!shows_a_credential(&operator.log()));
}

#[test]
fn federation_recovers_from_a_refused_token() {
    let rig = Rig::without_operator();
    let token = file(&rig.cloud.key().id);
    let credentials = file(&federation(&rig, &token).to_string());
    rig.cloud.inject(Fault::Forbidden, Scope::operation("sts.token"));
    rig.operator.set_env(KEY_FILE, credentials.path().to_str().unwrap()).start();
    let group = rig.group(Kind::Gce, GroupSpec::new("workers", 0));
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_reason("CredentialsInvalid");
    rig.cloud.clear_faults();
    pool.wait_ready();
    rig.assert_no_credential_shows();
}

#[test]
fn a_secret_holds_a_sound_service_account_key_or_is_refused_unquoted() {
    let rig = Rig::start();
    let token = file(&rig.cloud.key().id);
    let key = &rig.cloud.secret_data(Kind::Gce, rig.cloud.key())["credentials.json"];
    let mut damaged: Value = serde_json::from_str(key).unwrap();
    damaged["private_key"] = json!("-----BEGIN confidential");
    let group = rig.group(Kind::Gce, GroupSpec::new("workers", 0));

    for (name, contents, complaint) in [
        ("federated", federation(&rig, &token), "not a service account key"),
        ("damaged", damaged, "damaged"),
    ] {
        let data = json!({"credentials.json": contents.to_string()});
        rig.apply(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}),
        );
        let pool = rig.pool(name, &group, json!({"credentialsRef": {"name": name}}));
        let message = pool.wait_reason("CredentialsInvalid");
        assert!(message.contains(complaint) && !message.contains("confidential"), "{message}");
    }
    assert!(rig.cloud.calls().is_empty());
}
