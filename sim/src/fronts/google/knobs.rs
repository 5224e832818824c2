//! What tests can do to GCE and GKE groups alone.

use std::collections::BTreeSet;

use serde_json::Value;

use super::compute::{self, Fittings, Mig};
use super::names::Place;
use super::native;
use super::state::{Manager, NodePool, Quirks};
use crate::cloud::{Cause, Cloud, Group, Kind, Machine, MachineState};

impl Group {
    fn edit_google<T: Clone + Default + Send + Sync + 'static>(&self, change: impl FnOnce(&mut T)) {
        self.edit(|group| change(group.native.get_or_insert_default()));
    }

    /// The URLs of its managed instance groups: one on GCE, and one for each zone on GKE.
    pub fn instance_group_urls(&self) -> Vec<String> {
        self.read(|group| Mig::all(group).iter().map(Mig::link).collect())
    }

    /// The name of the template for a GCE group's new machines.
    pub fn instance_template(&self) -> String {
        self.read(compute::template_name)
    }

    /// Someone else gives a GCE group or a node pool a new template. Its machines keep the old one.
    pub fn renew_instance_template(&self) {
        self.edit(|group| match group.key.kind {
            Kind::Gke => group.native.get_or_insert_default::<NodePool>().revision += 1,
            _ => {
                let link = Place::Global.link(&group.key.account, "instanceTemplates", "workers-v2");
                group.native.get_or_insert_default::<Manager>().template = Some(link);
            }
        });
    }

    /// Stops a Spot machine, which its group then fails to recreate for lack of stock.
    pub fn preempt(&self, machine: &Machine) {
        self.edit_google(|manager: &mut Manager| manager.preempted.extend([machine.id.clone()]));
    }

    /// Makes the node pool's cluster an Autopilot one.
    pub fn use_autopilot(&self) {
        self.edit_google(|pool: &mut NodePool| pool.is_autopilot = true);
    }

    /// Makes it a gVisor node pool, to which GKE adds a label and a taint.
    pub fn use_sandbox(&self) {
        self.edit_google(|pool: &mut NodePool| pool.is_sandboxed = true);
    }

    /// The targets of a node pool's zones, in the order of its locations.
    pub fn zone_targets(&self) -> Vec<u32> {
        self.read(|group| group.parts.iter().map(|part| part.target).collect())
    }

    pub fn set_zone_targets(&self, targets: &[u32]) {
        self.edit(|group| group.parts.iter_mut().zip(targets).for_each(|(part, &to)| part.target = to));
    }

    /// Switches a node pool's autoscaler on, with bounds that hold for each zone.
    pub fn autoscale_per_zone(&self, min: u32, max: u32) {
        self.edit(|group| {
            let zones = group.parts.len() as u32;
            (group.knobs.autoscaler, group.min, group.max) = (true, min * zones, max * zones);
            group.native.get_or_insert_default::<NodePool>().has_bounds_per_zone = true;
        });
    }

    /// Gives a GCE group an autoscaler in mode `ON`, `ONLY_SCALE_OUT`, `ONLY_UP` or `OFF`.
    pub fn set_autoscaler_mode(&self, mode: &str) {
        self.edit(|group| compute::set_autoscaler_mode(group, Some(mode)));
    }

    /// Whether `listManagedInstances` pages. By default it ignores every page size.
    pub fn paginate_managed_instances(&self, on: bool) {
        self.edit_google(|manager: &mut Manager| manager.is_paginated = on);
    }

    /// Gives a GCE group the update policy that rolls every edit out to its machines.
    pub fn update_proactively(&self) {
        let policy = [("type", "PROACTIVE"), ("minimalAction", "REPLACE")];
        let policy = policy.map(|(field, value)| (field.to_owned(), value.into()));
        self.edit_google(|manager: &mut Manager| manager.update_policy.extend(policy));
    }

    /// Starts a blue-green upgrade: new instance groups fill up beside the old ones.
    pub fn start_blue_green_upgrade(&self) {
        self.edit(|group| {
            let blue = group.machines.iter_mut().filter(|machine| machine.counts()).map(|machine| {
                machine.state = MachineState::Standby;
                machine.id.clone()
            });
            let blue = blue.collect();
            let pool = group.native.get_or_insert_default::<NodePool>();
            (pool.blue, pool.generation) = (blue, pool.generation + 1);
        });
    }

    /// Retires the old machines. Their instance groups go with the last of them.
    pub fn finish_blue_green_upgrade(&self) {
        self.edit(|group| {
            native::<NodePool>(group).blue.iter().for_each(|id| group.remove(id, Cause::Replaced))
        });
    }

    /// Keeps the group's Google operations `RUNNING`, although they have taken effect.
    pub fn hold_google_operations(&self, on: bool) {
        self.edit_google(|quirks: &mut Quirks| quirks.hold_operations = on);
    }

    /// The next write is accepted, has no effect, and ends `DONE` with an error.
    pub fn fail_next_google_operation(&self) {
        self.edit_google(|quirks: &mut Quirks| quirks.fail_next_operation = true);
    }

    /// While the group is busy, Compute Engine fails the operation and GKE answers 429, in place of a 400.
    pub fn use_other_busy_error(&self, on: bool) {
        self.edit_google(|quirks: &mut Quirks| quirks.other_busy_error = on);
    }

    /// A zonal group or a node pool refuses a resize under its autoscaler, as a regional group always does.
    pub fn refuse_resize_under_autoscaler(&self, on: bool) {
        self.edit_google(|quirks: &mut Quirks| quirks.autoscaler_blocks_resize = on);
    }

    /// Whether `targetSize` includes the surge of an upgrade.
    pub fn count_surge_in_target_size(&self, on: bool) {
        self.edit_google(|quirks: &mut Quirks| quirks.surge_in_target_size = on);
    }
}

impl Cloud {
    fn edit_fittings<T>(&self, change: impl FnOnce(&mut Fittings) -> T) -> T {
        change(self.core.lock().native.get_or_insert_default())
    }

    /// The range of each route, with the name of its next hop.
    pub fn gce_routes(&self) -> BTreeSet<(String, String)> {
        let last = |value: &Value| {
            value.as_str().unwrap_or_default().rsplit("instances/").next().unwrap_or_default().to_owned()
        };
        self.edit_fittings(|it| {
            it.routes
                .values()
                .map(|route| (last(&route["destRange"]), last(&route["nextHopInstance"])))
                .collect()
        })
    }

    pub fn limit_gce_routes(&self, quota: Option<usize>) {
        self.edit_fittings(|it| it.route_quota = quota);
    }

    pub fn set_gce_network(&self, can_forward: bool, is_shared_vpc: bool) {
        self.edit_fittings(|it| (it.cannot_forward, it.is_shared_vpc) = (!can_forward, is_shared_vpc));
    }

    /// In a zone, or in the first two zones of a region.
    pub fn add_gce_disk(&self, name: &str, location: &str, most_readers: usize) {
        self.edit_fittings(|it| it.disks.insert((name.to_owned(), location.to_owned()), most_readers));
    }

    /// The device name and the mode of each disk that is attached to it.
    pub fn gce_disks(&self, machine: &Machine) -> Vec<String> {
        let attached = self.edit_fittings(|it| it.attached.get(&machine.id).cloned().unwrap_or_default());
        attached
            .iter()
            .map(|disk| format!("{} {}", disk["deviceName"], disk["mode"]).replace('"', ""))
            .collect()
    }
}
