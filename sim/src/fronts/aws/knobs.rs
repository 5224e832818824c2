//! What tests can do to AWS and EKS groups alone.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::autoscaling::{self, Asg};
use super::eks::NodeGroup;
use super::sts;
use crate::cloud::{Activity, Change, Cloud, Group, LaunchFailure, Machine, MachineState, serial};

impl Cloud {
    /// What the file in `AWS_WEB_IDENTITY_TOKEN_FILE` holds, to assume this role.
    pub fn aws_web_identity_token(&self, role: &str) -> String {
        sts::web_identity_token(role)
    }
}

impl Group {
    fn edit_asg(&self, change: impl FnOnce(&mut Asg)) {
        self.edit(|group| change(group.native.get_or_insert_default()));
    }

    /// The group's own name on AWS, and that of the backing group on EKS.
    pub fn auto_scaling_group(&self) -> String {
        self.read(autoscaling::name)
    }

    /// The tags that its Auto Scaling group gives to new machines.
    pub fn tags_at_launch(&self) -> BTreeMap<String, String> {
        let (mut tags, asg) = self.read(|group| (autoscaling::tags(group), autoscaling::asg(group)));
        tags.retain(|key, _| !asg.unpropagated.contains(key));
        tags
    }

    pub fn stop_propagating(&self, key: &str) {
        self.edit_asg(|asg| asg.unpropagated.extend([key.to_owned()]));
    }

    pub fn set_instance_type(&self, name: &str) {
        self.edit_asg(|asg| asg.instance_type = Some(name.to_owned()));
    }

    /// Moves `$Latest` on by one.
    pub fn add_template_version(&self) {
        self.edit_asg(|asg| asg.later_versions += 1);
    }

    pub fn set_default_template_version(&self, version: u32) {
        self.edit_asg(|asg| asg.default_version = Some(version));
    }

    /// Points its Auto Scaling group at a version of the template, as another tool would.
    pub fn launch_asg_from_version(&self, version: &str) {
        self.edit_asg(|asg| version.clone_into(&mut asg.template.version));
    }

    /// Stays in the seconds between a raised target and the first sign of a launch.
    pub fn delay_asg_launches(&self, on: bool) {
        self.edit(|group| group.knobs.no_launches = on);
    }

    /// Makes a launch that failed this long ago the latest activity.
    pub fn add_failed_asg_launch(&self, age: Duration) {
        let change = Change::LaunchFailed(LaunchFailure::NoCapacity);
        self.edit(|group| {
            group.activities.push(Activity { serial: serial(), at: Timestamp::now() - age, change })
        });
    }

    /// Keeps terminated machines as `Terminating:Retained`.
    pub fn retain_terminated(&self, on: bool) {
        self.edit_asg(|asg| asg.retains = on);
        self.hold_terminations(on);
    }

    /// Puts a node group on a Capacity Block that EKS empties at this time. If that is past, it has done so.
    pub fn end_capacity_block_at(&self, at: Timestamp) {
        self.edit(|group| {
            group.native.get_or_insert_default::<Asg>().capacity_block_ends = Some(at);
            if at <= Timestamp::now() {
                group.set_target(0);
            }
        });
    }

    /// It replaces no machine.
    pub fn set_asg_refresh(&self, status: &'static str) {
        self.edit_asg(|asg| asg.refresh = Some(status));
    }

    pub fn set_scheduled_action(&self, on: bool) {
        self.edit_asg(|asg| asg.scheduled_action = on);
    }

    pub fn set_disabled_policy(&self, on: bool) {
        self.edit_asg(|asg| asg.disabled_policy = on);
    }

    /// Replaces the list of suspended processes. `Launch` and `Terminate` take effect.
    pub fn suspend_processes(&self, processes: &[&str]) {
        self.edit(|group| {
            group.knobs.no_launches = processes.contains(&"Launch");
            group.knobs.no_scale_in = processes.contains(&"Terminate");
            group.native.get_or_insert_default::<Asg>().suspended =
                processes.iter().map(|&it| it.into()).collect();
        });
    }

    /// Makes each machine count for `weight`, and scales the target and the bounds so that none moves.
    pub fn set_weight(&self, weight: u32) {
        self.edit(|group| {
            let before = group.knobs.weight.replace(weight).unwrap_or(1);
            let scale = |count: u32| count / before * weight;
            (group.min, group.max) = (scale(group.min), scale(group.max));
            group.set_target(scale(group.target()));
        });
    }

    /// `units`, `vcpu` or `memory-mib`.
    pub fn set_desired_capacity_type(&self, unit: &str) {
        self.edit_asg(|asg| asg.capacity_type = Some(unit.to_owned()));
    }

    /// Hands the group to another service, after which it refuses our writes.
    pub fn set_operator(&self, principal: Option<&str>) {
        self.edit_asg(|asg| asg.operator = principal.map(str::to_owned));
    }

    /// Lists this many `Warmed:Stopped` instances, which are not machines of the group.
    pub fn set_warm_pool(&self, size: usize) {
        self.edit_asg(|asg| asg.warm.resize_with(size, || format!("i-0{:016x}", serial())));
    }

    /// Puts a machine on standby, and lowers the target so that nothing replaces it.
    pub fn enter_standby(&self, machine: &Machine) {
        self.edit(|group| {
            group.lower_target_for(&machine.id);
            for member in group.machines.iter_mut().filter(|member| member.id == machine.id) {
                member.state = MachineState::Standby;
            }
        });
    }

    /// EKS keeps reporting the present `desiredSize`, whatever happens to the backing group.
    pub fn lag_desired_size(&self, on: bool) {
        self.edit(|group| {
            group.native.get_or_insert_default::<NodeGroup>().lagging_size = on.then_some(group.target())
        });
    }

    /// An update of the bounds alone puts the lagging `desiredSize` on the backing group.
    pub fn reapply_desired_size(&self, on: bool) {
        self.edit(|group| group.native.get_or_insert_default::<NodeGroup>().reapplies_size = on);
    }

    /// EKS accepts updates, and they then fail with this message.
    pub fn fail_updates(&self, message: Option<&str>) {
        let message = message.map(str::to_owned);
        self.edit(|group| group.native.get_or_insert_default::<NodeGroup>().update_error = message);
    }

    /// Shows this status, whatever the node group is doing.
    pub fn set_node_group_status(&self, status: &'static str) {
        self.edit(|group| group.native.get_or_insert_default::<NodeGroup>().status = Some(status));
    }

    /// As if someone had deleted the Auto Scaling group behind an EKS node group.
    pub fn lose_backing_group(&self, on: bool) {
        self.edit_asg(|asg| asg.lost = on);
    }

    /// Replaces the health issues of an EKS node group, each a code and a message.
    pub fn set_health_issues(&self, issues: &[(&str, &str)]) {
        let issues = issues.iter().map(|&(code, message)| (code.to_owned(), message.to_owned())).collect();
        self.edit(|group| group.native.get_or_insert_default::<NodeGroup>().issues = issues);
    }
}
