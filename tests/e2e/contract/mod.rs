//! What every kind of pool must do, through the real client code and over HTTP.
//!
//! A kind runs the suite with `contract!(FIXTURE)`. No case may ask which kind it is running for.

pub mod definitions;
pub mod faults;
pub mod life;
pub mod repair;
pub mod rolling;
pub mod schedules;
pub mod sizing;
pub mod strangers;

use machinepool_sim::{Group, GroupSpec, Kind};
use serde_json::{Value, json};

use crate::rig::{Pool, Rig};

/// The little that a case has to be told about a kind.
pub struct Fixture {
    pub kind: Kind,
    /// Sets up a new group for quick polling.
    pub prepare: fn(&Group),
    /// The cloud has bounds only while its own autoscaler is on.
    pub bounds_need_autoscaler: bool,
    /// A `definition` that makes the group, with machines of 2 CPUs and 8 GiB.
    pub definition: fn(&Group) -> Value,
    /// Merge patches for that definition: one that the cloud can follow, and one that it cannot.
    pub mendable_edit: fn() -> Value,
    pub refused_edit: fn() -> Value,
    /// Has the group launch something new, as another tool would.
    pub renew: fn(&Group),
    pub invalid_tag: &'static str,
    /// The cloud replaces every machine for a tag, so only an empty group is tagged.
    pub tags_replace_machines: bool,
    /// One of two load balancers that exist, if the kind can have any.
    pub balancer: Option<fn(usize) -> Balancer>,
    /// The permissions in a policy that ships in `config/permissions/`: `manage` or `read-only`.
    pub policy: fn(&str) -> Vec<String>,
    /// Checks the calls of a whole case against the cloud's own description of its API, if it has one.
    pub audit: fn(&Rig),
}

pub struct Balancer {
    /// Its entry in `loadBalancers`.
    pub entry: Value,
    /// The simulator's name for it.
    pub id: String,
}

impl Fixture {
    pub fn run(&self, case: fn(&Self, &Rig)) {
        self.run_in(Rig::start(), case);
    }

    /// Runs a case, and then checks that no credential shows and that the shipped policies allow every call.
    pub fn run_in(&self, rig: Rig, case: fn(&Self, &Rig)) {
        case(self, &rig);
        rig.assert_no_credential_shows();
        let (manage, read_only) = ((self.policy)("manage"), (self.policy)("read-only"));
        for call in rig.cloud.calls() {
            let Some(permission) = &call.permission else { continue };
            for needed in call.further_permissions.iter().chain([&permission.as_str()]) {
                assert!(manage.iter().any(|allowed| allowed == needed), "the manage policy lacks {needed}");
            }
            assert_eq!(
                read_only.contains(permission),
                !call.is_write,
                "the read-only policy on {permission}"
            );
        }
        (self.audit)(&rig);
    }

    pub fn group(&self, rig: &Rig, spec: GroupSpec) -> Group {
        let group = rig.group(self.kind, spec);
        (self.prepare)(&group);
        group
    }

    /// A group, and a Ready pool that asks for the same size.
    pub fn adopted<'r>(&self, rig: &'r Rig, size: u32) -> (Group, Pool<'r>) {
        let group = self.group(rig, GroupSpec::new("workers", size));
        let pool = rig.pool("workers", &group, json!({"replicas": size}));
        pool.wait_size(&group, size);
        (group, pool)
    }

    /// A patch for the spec that sets fields of the cloud block.
    pub fn in_block(&self, fields: Value) -> Value {
        json!({self.kind.name(): fields})
    }
}

macro_rules! contract {
    ($fixture:ident) => {
        $crate::contract::contract!($fixture:
            sizing::adopting_changes_nothing_and_then_nothing_is_written,
            sizing::grows_and_then_shrinks_by_name_after_a_drain,
            sizing::goes_to_zero_and_back,
            sizing::drift_is_put_back,
            sizing::follows_an_autoscaler_and_takes_the_count_back,
            sizing::the_annotation_hands_the_count_off,
            sizing::bounds_hold_under_an_autoscaler,
            sizing::lists_every_machine_across_pages,
            sizing::an_upgrades_surge_is_listed_and_not_corrected,
            faults::throttling_is_waited_out,
            faults::a_busy_cloud_is_waited_for,
            faults::a_failed_launch_is_reported_and_can_be_given_up,
            faults::a_missing_group_loses_no_id,
            faults::bad_credentials_and_permissions_are_told_apart,
            faults::a_lost_reply_removes_no_second_machine,
            faults::a_tag_does_not_undo_a_growth_that_reads_do_not_show_yet,
            faults::a_secret_is_used_and_can_be_rotated,
            rolling::machines_are_replaced_for_each_cause,
            repair::a_dead_node_is_replaced_once_the_brake_lifts,
            schedules::a_night_ends_as_the_evening_did,
            life::makes_a_missing_group_and_keeps_its_definition,
            definitions::the_production_sample_is_made_edited_in_place_and_copied_by_import,
            life::tags_are_kept_and_others_left_alone,
            life::load_balancers_are_attached_and_only_ours_detached,
            life::capacity_is_known_at_zero,
            life::a_whole_life_survives_a_crash_after_each_write,
        );
    };
    ($fixture:ident: $($module:ident::$case:ident,)+) => {
        mod contract_suite {
            $(#[test]
            fn $case() {
                super::$fixture.run($crate::contract::$module::$case);
            })+

            #[test]
            fn no_machine_goes_undrained_for_what_its_node_calls_it() {
                let case = $crate::contract::strangers::no_machine_goes_undrained_for_what_its_node_calls_it;
                super::$fixture.run_in($crate::rig::Rig::among_strangers(), case);
            }
        }
    };
}
pub(crate) use contract;
