//! Which groups cluster-autoscaler moves, from its status ConfigMap.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::Instant;

use super::Cluster;
use super::error::request;
use crate::api::MachinePool;
use crate::api::annotations::BORROWED;
use crate::model::{CLUSTER_AUTOSCALER, Evidence};

#[derive(Clone, Debug)]
pub struct ConfigMapName {
    namespace: String,
    name: String,
}

impl FromStr for ConfigMapName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, name) = text.split_once('/').ok_or("expected NAMESPACE/NAME")?;
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for ConfigMapName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

pub struct AutoscalerStatus {
    api: Api<ConfigMap>,
    name: ConfigMapName,
    /// cluster-autoscaler deletes the ConfigMap when it stops. For this long, that is taken for a restart.
    grace: Duration,
    state: Mutex<State>,
    /// When the last read began. It is held during a read.
    reading: tokio::sync::Mutex<Option<Instant>>,
}

struct State {
    /// The groups, each with whether it has room to move; or why they are unknown.
    groups: Result<HashMap<String, bool>, String>,
    version: Option<String>,
    /// When the ConfigMap was last there, or else when this process started.
    last_seen: Instant,
    /// It has been absent since this process started, and that is no longer than a restart takes.
    awaited: bool,
    /// By UID, when a pool last had schedules or owed what one borrowed. The report is slow to show the bounds back.
    scheduled: HashMap<String, Instant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    /// Required, so that other text which happens to be YAML does not pass for an empty report.
    #[serde(rename = "time")]
    _time: String,
    autoscaler_status: Option<String>,
    #[serde(default)]
    node_groups: Vec<NodeGroup>,
}

#[derive(Deserialize)]
struct NodeGroup {
    name: String,
    health: Health,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Health {
    min_size: u32,
    max_size: u32,
}

impl AutoscalerStatus {
    pub fn new(cluster: &Cluster, name: ConfigMapName, grace: Duration) -> Self {
        let state = State {
            groups: Err(format!("ConfigMap {name} was not read yet")),
            version: None,
            last_seen: Instant::now(),
            awaited: false,
            scheduled: HashMap::new(),
        };
        Self {
            api: Api::namespaced(cluster.client.clone(), &name.namespace),
            name,
            grace,
            state: Mutex::new(state),
            reading: Default::default(),
        }
    }

    /// Reads the ConfigMap, and returns whether that changed anything. Those who ask together share one read.
    pub async fn refresh(&self) -> bool {
        let (name, asked) = (&self.name, Instant::now());
        let mut begun = self.reading.lock().await;
        if *begun > Some(asked) {
            return false;
        }
        *begun = Some(Instant::now());
        let found = request(format!("read ConfigMap {name}"), self.api.get_opt(&name.name)).await;
        let mut state = self.state.lock();
        let known_version = state.version.take();
        let is_recent = state.last_seen.elapsed() < self.grace;
        state.scheduled.retain(|_, at| at.elapsed() < self.grace);
        let was_awaited = std::mem::take(&mut state.awaited);
        let groups = match found {
            Err(error) => Err(error.to_string()),
            Ok(None) if is_recent && known_version.is_some() => {
                state.version = known_version;
                return false;
            }
            Ok(None) => {
                state.awaited = is_recent;
                Ok(HashMap::new())
            }
            Ok(Some(map)) => {
                (state.last_seen, state.version) = (Instant::now(), map.metadata.resource_version);
                if state.version == known_version {
                    return false;
                }
                let text = map.data.and_then(|mut data| data.remove("status")).unwrap_or_default();
                listed_groups(&text).map_err(|why| format!("ConfigMap {name} {why}"))
            }
        };
        std::mem::replace(&mut state.groups, groups) != state.groups || was_awaited != state.awaited
    }

    /// Like [`Self::evidence`], for a pool that may have a verdict on record. It is no hand-back if the operator and
    /// cluster-autoscaler restart together, or if a schedule leaves that no room to move.
    pub fn evidence_since(&self, pool: &MachinePool, aliases: &[String]) -> Evidence {
        let last = pool.status.as_ref().and_then(|status| status.autoscaler.as_ref());
        let was_owner = last.is_some_and(|last| last.name == CLUSTER_AUTOSCALER);
        let (uid, mut state) = (pool.metadata.uid.clone().unwrap_or_default(), self.state.lock());
        let is_scheduled = !pool.spec.schedules.is_empty();
        if was_owner
            && (is_scheduled || state.scheduled.contains_key(&uid) && pool.annotation(BORROWED).is_some())
        {
            state.scheduled.insert(uid.clone(), Instant::now());
        }
        let (awaited, needs_no_room) =
            (state.awaited, was_owner && (is_scheduled || state.scheduled.contains_key(&uid)));
        drop(state);
        match awaited && was_owner {
            true => Evidence::Unknown(format!("ConfigMap {} is absent, as during a restart", self.name)),
            false => self.find(aliases, needs_no_room),
        }
    }

    pub fn evidence(&self, aliases: &[String]) -> Evidence {
        self.find(aliases, false)
    }

    fn find(&self, aliases: &[String], needs_no_room: bool) -> Evidence {
        match &self.state.lock().groups {
            Ok(groups)
                if aliases
                    .iter()
                    .filter_map(|it| groups.get(&plain(it)))
                    .any(|&has_room| has_room || needs_no_room) =>
            {
                Evidence::found(CLUSTER_AUTOSCALER, format!("ConfigMap {} lists the group", self.name))
            }
            Ok(_) => Evidence::None,
            Err(why) => Evidence::Unknown(why.clone()),
        }
    }
}

fn listed_groups(text: &str) -> Result<HashMap<String, bool>, &'static str> {
    let report: Report = serde_saphyr::from_str(text)
        .map_err(|_| "is not in the format of cluster-autoscaler 1.30 or later")?;
    if report.autoscaler_status.as_deref() == Some("Initializing") {
        return Err("says that cluster-autoscaler is starting");
    }
    Ok(report
        .node_groups
        .iter()
        .map(|group| (plain(&group.name), group.health.min_size < group.health.max_size))
        .collect())
}

/// A name without its letter case, and a URL without the host and API version that lead to its project.
fn plain(name: &str) -> String {
    name.find("/projects/").map_or(name, |start| &name[start..]).to_ascii_lowercase()
}
