//! Each way of signing in.

use machinepool_sim::{Fault, GroupSpec, Kind, Scope};
use serde_json::json;

use super::calls;
use crate::rig::Rig;

/// The operator has not started, and has no access key.
fn keyless() -> Rig {
    let rig = Rig::without_operator();
    rig.operator.set_env("ALIBABA_CLOUD_ACCESS_KEY_ID", "").set_env("ALIBABA_CLOUD_ACCESS_KEY_SECRET", "");
    rig
}

#[test]
fn rrsa_keeps_its_session_until_it_is_refused_and_then_reads_the_token_again() {
    let (rig, folder) = (keyless(), tempfile::tempdir().unwrap());
    let file = folder.path().join("token");
    for (name, value) in rig.cloud.add_rrsa_role(rig.cloud.account(), &file).unwrap() {
        rig.operator.set_env(&name, &value);
    }
    rig.operator.start();
    let group = rig.group(Kind::Alibaba, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, json!({"replicas": 2}));
    pool.wait_size(&group, 2);
    assert_eq!(calls(&rig, "AssumeRoleWithOIDC").len(), 1);

    let token = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, "out-of-date").unwrap();
    rig.cloud.inject(Fault::ExpiredCredentials, Scope::operation("DescribeScalingGroups").times(1));
    pool.wait("STS's refusal", |pool| pool["status"].to_string().contains("OIDCToken.Invalid"));
    pool.wait_reason("CredentialsInvalid");
    std::fs::write(&file, &token).unwrap();
    pool.wait_ready();
    assert!(!rig.operator.log().contains(&token));
    rig.assert_no_credential_shows();
}

#[test]
fn the_older_names_of_a_key_work_in_the_environment_and_in_a_secret() {
    let rig = keyless();
    let (own, other) = (rig.cloud.key(), rig.cloud.add_account());
    rig.operator.set_env("ALIYUN_ACCESS_KEY_ID", &own.id).set_env("ALIYUN_ACCESS_KEY_SECRET", &own.secret);
    rig.operator.start();
    let data = json!({
        "ALIYUN_ACCESS_KEY_ID": other.id,
        "ALIYUN_ACCESS_KEY_SECRET": other.secret,
        "MACHINEPOOL_ALIBABA_ENDPOINT": "a Secret has no say in this",
    });
    rig.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "old"}, "stringData": data}));

    let here = rig.group(Kind::Alibaba, GroupSpec::new("workers", 1));
    let there = GroupSpec { account: Some(other.account), ..GroupSpec::new("workers", 2) };
    let there = rig.group(Kind::Alibaba, there);
    rig.pool("here", &here, json!({})).wait_size(&here, 1);
    rig.pool("there", &there, json!({"credentialsRef": {"name": "old"}})).wait_size(&there, 2);
}

#[test]
fn with_no_credentials_the_variables_are_named_and_nothing_is_called() {
    let rig = keyless();
    rig.operator.start();
    let group = rig.group(Kind::Alibaba, GroupSpec::new("workers", 0));
    let message = rig.pool("workers", &group, json!({})).wait_reason("CredentialsInvalid");
    assert!(message.contains("neither ALIBABA_CLOUD_ACCESS_KEY_ID nor ALIBABA_CLOUD_ROLE_ARN"), "{message}");
    assert!(rig.cloud.calls().is_empty());
}
