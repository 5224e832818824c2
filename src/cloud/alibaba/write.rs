//! Changes a scaling group.

use serde::de::IgnoredAny;

use super::activity::Started;
use super::client::Client;
use super::groups::{self, ScalingGroup};
use super::params::Params;
use super::service::Service;
use super::tags::{self, Tag};
use super::{Spec, definition, hook};
use crate::model::{Change, Fault, Group, Operation, Resize, Upgrade};

/// The most machines that one adjustment may add. The planner asks again for the rest.
const LARGEST_ADJUSTMENT: u32 = 1000;

type Answer = Result<Option<Operation>, Fault>;

pub async fn change(client: &Client, spec: &Spec, group: &Group, change: &Change) -> Answer {
    let described: &ScalingGroup = group.native.get()?;
    let (id, has_desired) = (&described.id, described.desired_capacity().is_some());
    // Without `Force`, a load balancer would gain or lose only the machines that come later.
    let balancer = |name, force| {
        groups::only(id).with_list("LoadBalancers", [name]).with(force, true).with("Async", true)
    };
    match change {
        Change::Resize(sizes) if has_desired => modify(client, id, sizes.clone()).await.map(|()| None),
        Change::Resize(sizes) => resize_without_desired_capacity(client, id, group, sizes.clone()).await,
        Change::Remove(machines) => {
            let params = groups::only(id)
                .with_list("InstanceIds", machines.iter().map(|machine| &machine.name))
                .with("RemovePolicy", "release")
                .with_optional("DecreaseDesiredCapacity", has_desired.then_some(true));
            start(client, "RemoveInstances", params).await
        }
        Change::Tag { set, remove } => {
            // Removals go first, to make room under the limit of tags on a group.
            tags::remove(client, id, &remove.iter().map(String::as_str).collect::<Vec<_>>()).await?;
            tags::set(client, id, &set.iter().map(Tag::from).collect::<Vec<_>>()).await.map(|()| None)
        }
        Change::Redefine(fields) | Change::Upgrade(Upgrade { fields, .. }) => {
            definition::mend(client, definition::of(spec)?, described, fields).await.map(|()| None)
        }
        Change::Fit(_) => Err(Fault::no_fittings()),
        Change::Prepare(_) => Err(Fault::no_upgrades()),
        Change::Attach(name) => start(client, "AttachLoadBalancers", balancer(name, "ForceAttach")).await,
        Change::Detach(name) => start(client, "DetachLoadBalancers", balancer(name, "ForceDetach")).await,
        Change::Hook(true) => hook::make(client, id).await.map(|()| None),
        Change::Hook(false) => hook::delete(client, id).await.map(|()| None),
        Change::Heartbeat(machines) => hook::heartbeat(client, id, machines).await.map(|()| None),
        Change::Release(machines) => hook::release(client, id, machines).await.map(|()| None),
        Change::Delete => {
            let params = groups::only(id).with("ForceDelete", false);
            let gone = "InvalidScalingGroupId.NotFound";
            client.write_unless::<IgnoredAny>("DeleteScalingGroup", params, gone).await.map(|_| None)
        }
        Change::EnableAutoscaler(_) | Change::DisableAutoscaler => {
            Err(Fault::refused("ESS has no autoscaler to switch"))
        }
    }
}

async fn start(client: &Client, action: &'static str, params: Params) -> Answer {
    client.call(Service::Ess, action, params).await.map(Started::operation)
}

async fn modify(client: &Client, id: &str, sizes: Resize) -> Result<(), Fault> {
    if sizes == Resize::default() {
        return Ok(());
    }
    let params = groups::only(id)
        .with_optional("DesiredCapacity", sizes.target)
        .with_optional("MinSize", sizes.min)
        .with_optional("MaxSize", sizes.max);
    client.write("ModifyScalingGroup", params).await
}

/// Sending a desired capacity would switch that feature on, so such a group grows by a one-off adjustment.
async fn resize_without_desired_capacity(client: &Client, id: &str, group: &Group, sizes: Resize) -> Answer {
    // ESS fills the group to its minimum by itself, and an adjustment downward would have it pick machines.
    let min = sizes.min.or(group.bounds.map(|bounds| bounds.min)).unwrap_or(0);
    let Some(target) = sizes.target.filter(|&target| target > min.max(group.filled())) else {
        return modify(client, id, Resize { target: None, ..sizes }).await.map(|()| None);
    };
    // An adjustment stops at the maximum, and a raised minimum would start an activity that is in its way.
    let (before, after) = match sizes.min {
        Some(min) if min > group.target => (None, Some(min)),
        min => (min, None),
    };
    modify(client, id, Resize { target: None, min: before, max: sizes.max, ..Resize::default() }).await?;
    let target = target.min(group.filled() + LARGEST_ADJUSTMENT);
    let params = groups::only(id).with("AdjustmentType", "TotalCapacity").with("AdjustmentValue", target);
    let started = client.write_unless("ScaleWithAdjustment", params, "IncorrectCapacity.NoChange").await?;
    // The size has moved, so this is no failure of the resize. The planner asks for the minimum again.
    if let Err(fault) = modify(client, id, Resize { min: after, ..Resize::default() }).await {
        tracing::warn!(%fault, "cannot raise the minimum yet");
    }
    Ok(started.and_then(Started::operation))
}
