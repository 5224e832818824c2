//! The requests that make each change to an instance group.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::json;

use super::{Found, balancers, definition, fittings};
use crate::api::block::gce::Gce;
use crate::cloud::google::client::Api;
use crate::cloud::google::manager::Manager;
use crate::cloud::google::operation::Write;
use crate::cloud::hook;
use crate::cloud::nulls::without_nulls;
use crate::model::{Change, Fault, Group, Resize};

pub fn change(block: &Gce, group: &Group, change: &Change) -> Result<Vec<Write>, Fault> {
    let found: &Found = group.native.get()?;
    let manager = &found.manager;
    Ok(match change {
        Change::Resize(resize) => {
            let size = resize.target.and_then(|target| manager.resize(target));
            set_bounds(manager, resize).into_iter().chain(size).collect()
        }
        Change::Remove(machines) => Vec::from_iter(manager.remove(machines)),
        Change::Tag { set, remove } => vec![label(manager, set, remove)?],
        Change::Redefine(fields) => vec![definition::redefine(block, manager, fields)?],
        Change::Prepare(_) | Change::Upgrade(_) => return Err(Fault::no_upgrades()),
        Change::Attach(name) => Vec::from_iter(balancers::attach(block, found, name)?),
        Change::Detach(name) => Vec::from_iter(balancers::detach(found, name)?),
        Change::Fit(fitting) => vec![fittings::write(manager, &found.fittings, fitting)?],
        Change::Delete => {
            // An autoscaler has no use without its group, and the group cannot go before it.
            let autoscaler =
                manager.status.autoscaler.iter().map(|it| Write::delete("autoscalers.delete", it));
            autoscaler.chain([Write::delete("instanceGroupManagers.delete", &manager.link)]).collect()
        }
        Change::Hook(_) | Change::Heartbeat(_) | Change::Release(_) => return Err(hook::unsupported()),
        Change::EnableAutoscaler(_) | Change::DisableAutoscaler => {
            return Err(Fault::refused("the operator does not switch an instance group's autoscaler"));
        }
    })
}

fn set_bounds(manager: &Manager, &Resize { min, max, .. }: &Resize) -> Option<Write> {
    let link = manager.status.autoscaler.as_ref().filter(|_| min.or(max).is_some())?;
    let body =
        json!({"name": link.name, "autoscalingPolicy": {"minNumReplicas": min, "maxNumReplicas": max}});
    let write =
        Write::new("autoscalers.patch", Api::Compute, &link.location, Method::PATCH, &link.collection_path());
    Some(write.query("autoscaler", &link.name).body(without_nulls(body)))
}

/// An instance group has no labels of its own, only those that it gives its machines.
fn label(manager: &Manager, set: &BTreeMap<String, String>, remove: &[String]) -> Result<Write, Fault> {
    let Manager { link, update_policy: policy, .. } = manager;
    if policy.r#type == "PROACTIVE" && !matches!(policy.minimal_action.as_str(), "NONE" | "REFRESH") {
        return Err(Fault::refused(
            "The group's update policy would restart or replace its machines to label them. \
             Make it OPPORTUNISTIC, or set its minimalAction to REFRESH",
        ));
    }
    let set = set.iter().map(|(key, value)| (key, Some(value)));
    let labels: BTreeMap<_, _> = set.chain(remove.iter().map(|key| (key, None))).collect();
    let body =
        json!({"fingerprint": manager.fingerprint, "allInstancesConfig": {"properties": {"labels": labels}}});
    Ok(Write::new("instanceGroupManagers.patch", Api::Compute, &link.location, Method::PATCH, &link.path())
        .body(body))
}
