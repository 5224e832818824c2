//! The accounts that are open.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::account::Account;
use super::throttle::Wake;
use super::{Secret, Subject, Watch, provider};
use crate::model::{Fault, ProviderId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AccountKey {
    provider: &'static str,
    scope: String,
    secret: Option<Secret>,
}

impl AccountKey {
    pub fn of(subject: &Subject, secret: Option<&Secret>) -> Self {
        let scope = subject.block.names().path().first().copied().unwrap_or_default().to_ascii_lowercase();
        Self { provider: provider(&subject.block).name(), scope, secret: secret.cloned() }
    }
}

pub struct Accounts {
    poll_interval: Duration,
    open: Mutex<HashMap<AccountKey, Weak<Account>>>,
}

impl Accounts {
    pub fn new(poll_interval: Duration) -> Self {
        Self { poll_interval, open: Mutex::default() }
    }

    /// Starts reading a group. `wake` is called whenever what is known of it changes.
    pub fn watch(&self, subject: Subject, secret: Option<&Secret>, wake: Wake) -> Result<Watch, Fault> {
        let key = AccountKey::of(&subject, secret);
        let mut open = self.open.lock();
        let account = match open.get(&key).and_then(Weak::upgrade) {
            Some(account) => account,
            None => {
                let account =
                    Account::start(provider(&subject.block).connect(&key.scope, secret)?, self.poll_interval);
                open.retain(|_, account| account.strong_count() > 0);
                open.insert(key, Arc::downgrade(&account));
                account
            }
        };
        Ok(Watch::new(account, subject, secret.cloned(), wake))
    }

    /// Has every group read soon that this machine, which no pool lists, could have joined.
    pub fn look_for(&self, machine: &ProviderId) {
        for account in self.open.lock().values().filter_map(Weak::upgrade) {
            account.poller.look_for(machine);
        }
    }
}
