//! Long-running operations. A write takes effect at once, and its operation ends a little later.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::Error;
use super::names::{self, Place};
use super::native;
use super::state::Quirks;
use crate::cloud::{Ending, GroupKey, Life, World};
use crate::fronts::Kind;

const DURATION: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(super) struct Operation {
    pub kind: &'static str,
    pub groups: Vec<GroupKey>,
    pub name: String,
    pub api: Kind,
    pub account: String,
    pub place: Place,
    pub target: String,
    pub request_id: Option<String>,
    pub error: Option<Error>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}

impl Operation {
    /// One that GKE runs by itself on a node pool, for as long as a test says.
    pub(super) fn maintenance(kind: &'static str, key: &GroupKey, serial: u64, started: Timestamp) -> Self {
        Self {
            kind,
            groups: vec![key.clone()],
            name: format!("operation-{serial}"),
            api: Kind::Gke,
            account: key.account.clone(),
            place: Place::located(&key.region),
            target: names::pool_link(key),
            request_id: None,
            error: None,
            started,
            ended: None,
        }
    }

    pub(super) fn settle(&mut self, world: &World) {
        let is_deletion = ["delete", "DELETE_NODE_POOL"].contains(&self.kind);
        let mut groups = self.groups.iter().filter_map(|key| world.groups.get(key));
        let upgraded = groups.clone().find(|_| self.kind == "UPGRADE_NODES" && self.ended.is_none());
        match upgraded.map(|group| (group.runs_upgrade(), group.upgrade.ending.clone())) {
            Some((true, _)) => return,
            Some((_, Some(Ending::Failed(message)))) => {
                self.error = Some(Error::new(400, "failedPrecondition", message))
            }
            Some((_, Some(Ending::Cancelled))) => {
                self.error = Some(Error::new(409, "aborted", "Operation was aborted: cancelled."))
            }
            _ => {}
        }
        if self.ended.is_none()
            && Timestamp::now() >= self.started + DURATION
            && !groups
                .any(|it| native::<Quirks>(it).hold_operations || is_deletion && it.life == Life::Deleting)
        {
            self.ended = Some(Timestamp::now());
        }
    }

    pub(super) fn view(&self) -> Value {
        let mut view = json!({
            "name": self.name,
            "operationType": self.kind,
            "status": if self.ended.is_some() { "DONE" } else { "RUNNING" },
            "targetLink": self.target,
            "startTime": self.started,
            "endTime": self.ended,
        });
        let error = self.error.as_ref().filter(|_| self.ended.is_some());
        if self.api == Kind::Gke {
            let path = format!("operations/{}", self.name);
            view["selfLink"] = names::container_link(&self.account, self.place.name(), &path).into();
            view["location"] = self.place.name().into();
            view["error"] = error.map(|it| json!({"code": it.canonical().1, "message": it.message})).into();
        } else {
            view["clientOperationId"] = self.request_id.clone().into();
            view["insertTime"] = json!(self.started);
            view["progress"] = json!(if self.ended.is_some() { 100 } else { 0 });
            view["httpErrorStatusCode"] = error.map(|error| error.status).into();
            view["error"] =
                error.map(|it| json!({"errors": [{"code": shout(it.reason), "message": it.message}]})).into();
            view = names::resource(&self.account, &self.place, "operations", &self.name, view);
        }
        view
    }
}

/// `resourceNotReady` as an operation spells it: `RESOURCE_NOT_READY`.
fn shout(reason: &str) -> String {
    let spaced = reason.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it]));
    spaced.collect::<String>().to_uppercase()
}
