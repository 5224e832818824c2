//! Who may call. An account is twelve digits, from which a front derives its subscription or project.

use std::collections::HashMap;

use super::serial;

/// Planted in every secret and token, so that a test can look for a leak.
pub(crate) const MARKER: &str = "NeverShown";

/// Credentials for one account, valid on every cloud.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub account: String,
    pub id: String,
    pub secret: String,
}

#[derive(Default)]
pub(crate) struct Accounts {
    keys: HashMap<String, Key>,
    /// The account of each role, by ARN.
    roles: HashMap<String, String>,
}

pub(super) fn new_account() -> String {
    format!("{:012}", serial())
}

impl Accounts {
    pub(crate) fn add_key(&mut self, account: &str) -> Key {
        let key = Key {
            account: account.to_owned(),
            id: format!("SIMK{:016X}", serial()),
            secret: format!("{MARKER}{:032x}", fastrand::u128(..)),
        };
        self.keys.insert(key.id.clone(), key.clone());
        key
    }

    pub(super) fn revoke(&mut self, key: &Key) {
        self.keys.remove(&key.id);
    }

    pub(crate) fn key(&self, id: &str) -> Option<&Key> {
        self.keys.get(id)
    }

    pub(super) fn add_role(&mut self, account: &str) -> String {
        let arn = format!("arn:aws:iam::{account}:role/machinepool-{}", serial());
        self.roles.insert(arn.clone(), account.to_owned());
        arn
    }

    pub(crate) fn account_of_role(&self, arn: &str) -> Option<String> {
        self.roles.get(arn).cloned()
    }
}
