//! The cloud-neutral core: groups of machines, accounts, the record of calls, and faults.

mod accounts;
mod call;
mod exchange;
mod faults;
mod group;
mod hooks;
mod kind;
mod machine;
mod spec;
mod state;
mod upgrade;
mod world;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

pub use accounts::Key;
pub(crate) use accounts::MARKER;
pub use call::{Call, Fault, Outcome};
pub(crate) use exchange::{ErrorCode, Exchange};
pub use faults::Scope;
pub use group::Group;
pub use kind::Kind;
pub use machine::{Cause, LaunchFailure, Machine, MachineState, Notice, Removal};
pub(crate) use machine::{Identity, serial};
pub use spec::GroupSpec;
pub(crate) use state::{Activity, Change, GroupKey, GroupState, Life};
pub use upgrade::Ending;
use world::Fronts;
pub(crate) use world::{Core, Front, Mount, World};

const TICK: Duration = Duration::from_millis(25);

/// Every simulated cloud, on loopback. It runs on the caller's runtime until it is dropped.
pub struct Cloud {
    pub(crate) core: Arc<Core>,
    url: String,
    account: String,
    key: Key,
    env: BTreeMap<String, String>,
    _tasks: JoinSet<()>,
    /// Dropping this closes the listener and its idle connections.
    _serving: oneshot::Sender<()>,
}

impl Cloud {
    pub(crate) async fn with_fronts(front: Fronts) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let core = Arc::new(Core::new(front));
        let account = accounts::new_account();
        let key = core.lock().accounts.add_key(&account);

        let (mut router, mut env, mut tasks) = (Router::new(), BTreeMap::new(), JoinSet::new());
        for &kind in Kind::ALL {
            let mount = front(kind).mount(&core, &url, &key, &mut tasks)?;
            router = router.merge(mount.routes);
            env.extend(mount.env);
        }
        let (serving, dropped) = oneshot::channel();
        let server = axum::serve(listener, router).with_graceful_shutdown(async {
            dropped.await.ok();
        });
        tokio::spawn(server.into_future());
        let clock = core.clone();
        tasks.spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                clock.advance();
            }
        });
        Ok(Self { core, url, account, key, env, _tasks: tasks, _serving: serving })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The variables that point a client at this cloud, with [`Cloud::key`] as its credentials.
    pub fn env(&self) -> BTreeMap<String, String> {
        self.env.clone()
    }

    /// Makes a group whose first machines run already.
    pub fn add_group(&self, kind: Kind, spec: GroupSpec) -> Group {
        let group = self.declare(kind, &spec);
        group.edit(|state| {
            state.create(spec.size, spec.min, spec.max);
            state.start_running();
        });
        group
    }

    /// A handle for a group that does not exist until someone creates it through the API.
    pub fn absent_group(&self, kind: Kind, name: &str) -> Group {
        self.declare(kind, &GroupSpec::new(name, 0))
    }

    fn declare(&self, kind: Kind, spec: &GroupSpec) -> Group {
        let mut world = self.core.lock();
        let front = world.front(kind);
        let key = GroupKey {
            kind,
            account: spec.account.clone().unwrap_or_else(|| self.account.clone()),
            region: spec.region.clone().unwrap_or_else(|| front.default_region().to_owned()),
            cluster: front.has_clusters().then(|| spec.cluster.clone()),
            name: spec.name.clone(),
        };
        world.declare(key.clone(), spec);
        Group::new(self.core.clone(), key)
    }

    /// The account that groups are in by default. No other `Cloud` has the same.
    pub fn account(&self) -> &str {
        &self.account
    }

    /// The default account's first key.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Opens another account, and returns its first key.
    pub fn add_account(&self) -> Key {
        self.add_key(&accounts::new_account())
    }

    pub fn add_key(&self, account: &str) -> Key {
        self.core.lock().accounts.add_key(account)
    }

    pub fn revoke_key(&self, key: &Key) {
        self.core.lock().accounts.revoke(key);
    }

    /// Adds an AWS role that any valid key may assume, and returns its ARN.
    pub fn add_role(&self, account: &str) -> String {
        self.core.lock().accounts.add_role(account)
    }

    /// What a Secret for `credentialsRef` holds to use this key.
    pub fn secret_data(&self, kind: Kind, key: &Key) -> BTreeMap<String, String> {
        self.core.lock().front(kind).secret_data(key)
    }

    /// Every request so far, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.core.lock().calls.clone()
    }

    /// The requests that asked for a change, whether or not they got it.
    pub fn writes(&self) -> Vec<Call> {
        self.core.lock().calls.iter().filter(|call| call.is_write).cloned().collect()
    }

    /// Cuts every page short, whatever the client asks for.
    pub fn set_page_size(&self, items: usize) {
        self.core.lock().page_size = Some(items);
    }

    /// Makes requests in the scope fail. Where several faults apply, the oldest wins.
    pub fn inject(&self, fault: Fault, scope: Scope) {
        self.core.lock().faults.add(fault, scope);
    }

    /// Throttles the calls, of all accounts together, that exceed this rate or a second's worth at once.
    pub fn limit_rate(&self, per_second: u32) {
        self.core.lock().faults.limit_rate(per_second.into());
    }

    /// Ends all faults, and cuts the connections that hang.
    pub fn clear_faults(&self) {
        self.core.lock().faults.clear();
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        self.clear_faults();
    }
}
