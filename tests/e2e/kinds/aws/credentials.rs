//! Roles, and accounts.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::{Value, json};

use super::{FIXTURE, calls_of};
use crate::rig::Rig;

fn store(rig: &Rig, data: Value) {
    rig.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "aws"}, "stringData": data}));
}

#[test]
fn a_role_is_assumed_by_the_operator_or_by_the_secrets_keys() {
    let rig = Rig::start();
    let account = rig.cloud.add_account().account;
    let role = rig.cloud.add_role(&account);
    let group = FIXTURE.group(&rig, GroupSpec { account: Some(account), ..GroupSpec::new("workers", 1) });
    store(&rig, json!({"AWS_ROLE_ARN": format!("{role}-mistyped")}));
    let pool = rig.pool("workers", &group, json!({"replicas": 1, "credentialsRef": {"name": "aws"}}));
    assert!(pool.wait_reason("PermissionDenied").contains("AssumeRole"));

    store(&rig, json!({"AWS_ROLE_ARN": role, "AWS_EXTERNAL_ID": "tenant-7"}));
    pool.wait_capacity();
    let assumed = calls_of(&rig, "AssumeRole");
    assert_eq!(assumed.last().unwrap().params["ExternalId"], "tenant-7");
    assert_eq!(assumed.last().unwrap().account.as_deref(), Some(rig.cloud.account()));
    pool.assert_at_rest(&group);
    assert_eq!(calls_of(&rig, "AssumeRole").len(), assumed.len());

    // Half a key is a mistake, and no reason to fall back on the operator's own identity.
    let key = rig.cloud.add_account();
    store(&rig, json!({"AWS_ROLE_ARN": role, "AWS_SECRET_ACCESS_KEY": key.secret}));
    assert!(pool.wait_reason("CredentialsInvalid").contains("no key AWS_ACCESS_KEY_ID"));
    store(
        &rig,
        json!({"AWS_ROLE_ARN": role, "AWS_SECRET_ACCESS_KEY": key.secret, "AWS_ACCESS_KEY_ID": key.id}),
    );
    pool.scale(2);
    pool.wait_size(&group, 2);
    assert_eq!(calls_of(&rig, "AssumeRole").pop().unwrap().account, Some(key.account));
    rig.assert_no_credential_shows();
}

#[test]
fn credentials_that_later_lead_to_another_account_stall_the_pool() {
    let rig = Rig::start();
    let other = rig.cloud.add_account();
    let group = FIXTURE.group(&rig, GroupSpec::new("workers", 2));
    let spec = GroupSpec { account: Some(other.account.clone()), ..GroupSpec::new("workers", 1) };
    let namesake = FIXTURE.group(&rig, spec);
    store(&rig, json!(rig.cloud.secret_data(Kind::Aws, rig.cloud.key())));
    let pool = rig.pool("workers", &group, json!({"replicas": 2, "credentialsRef": {"name": "aws"}}));
    pool.wait_size(&group, 2);

    store(&rig, json!(rig.cloud.secret_data(Kind::Aws, &other)));
    assert!(pool.wait_reason("AccountChanged").contains(&other.account));
    pool.scale(3);
    rig.polls(&namesake);
    assert_eq!(pool.spec("providerIDList"), json!(group.provider_ids()));
    assert_eq!(namesake.target(), 1);

    store(&rig, json!(rig.cloud.secret_data(Kind::Aws, rig.cloud.key())));
    pool.wait_size(&group, 3);
}
