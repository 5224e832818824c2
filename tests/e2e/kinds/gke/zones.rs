//! One total, over an instance group in each zone.

use machinepool_sim::{Fault, GroupSpec, LaunchFailure, Scope};
use serde_json::json;

use super::FIXTURE;
use crate::kinds::gce::assert_reads_are_shared;

#[test]
fn replicas_are_spread_over_the_pools_own_zones_and_never_rounded() {
    FIXTURE.run(|kind, rig| {
        let group = kind.group(rig, GroupSpec { zones: 2, ..GroupSpec::new("workers", 2) });
        let pool = rig.pool("workers", &group, json!({"replicas": 6}));
        pool.wait_size(&group, 6);
        assert_eq!(group.zone_targets(), [3, 3]);
        pool.scale(7);
        pool.wait_size(&group, 7);
        assert_eq!(group.zone_targets(), [4, 3]);
    });
}

#[test]
fn uneven_zones_are_summed_and_no_resize_lowers_one_below_its_machines() {
    FIXTURE.run(|kind, rig| {
        let group = kind.group(rig, GroupSpec::new("workers", 0));
        group.set_zone_targets(&[0, 1, 4]);
        let pool = rig.pool("workers", &group, json!({}));
        pool.wait_size(&group, 5);
        assert!(rig.cloud.writes().is_empty());

        group.fail_launches(Some(LaunchFailure::NoCapacity));
        pool.scale(8);
        pool.wait_reason("LaunchFailed");
        assert_eq!(group.zone_targets(), [2, 2, 4]);
        pool.scale(5);
        pool.wait_size(&group, 5);
        assert_eq!(group.zone_targets(), [0, 1, 4]);
        assert!(group.removals().is_empty());
    });
}

#[test]
fn a_resize_that_stops_after_one_zone_is_finished_and_is_not_drift() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 0);
        // A write has no pages, so this lets the first one through.
        rig.cloud.inject(Fault::EndlessPages, Scope::writes().times(1));
        rig.cloud.inject(Fault::Forbidden, Scope::writes());
        pool.scale(3);
        pool.wait_reason("PermissionDenied");
        assert_eq!(group.zone_targets(), [1, 0, 0]);
        rig.cloud.clear_faults();
        pool.wait_size(&group, 3);
        assert_eq!(group.zone_targets(), [1, 1, 1]);
        assert!(pool.events("Drifted").is_empty());
    });
}

#[test]
fn a_removal_that_stops_after_one_zone_takes_no_other_machine() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 6);
        rig.cloud.inject(Fault::LostReply, Scope::writes().times(1));
        pool.edit(json!({"replicas": 3, "scaleIn": {"drain": "Skip", "maxParallel": 3}}));
        pool.wait_size(&group, 3);
        assert_eq!((group.zone_targets(), group.removals().len()), (vec![1, 1, 1], 3));
        rig.assert_unharmed(&group);
    });
}

#[test]
fn a_pool_on_one_of_its_instance_groups_is_the_same_claim() {
    FIXTURE.run(|kind, rig| {
        let (group, _pool) = kind.adopted(rig, 0);
        let url = group.instance_group_urls().remove(1);
        let &[.., project, _, zone, _, name] = url.split('/').collect::<Vec<_>>().as_slice() else {
            panic!("{url}")
        };
        let block = json!({"project": project, "location": zone, "instanceGroup": name});
        rig.pool("zone", &group, json!({"gke": null, "gce": block, "replicas": 2}))
            .wait_reason("GroupAlreadyClaimed");
        assert!(rig.cloud.writes().is_empty());
    });
}

#[test]
fn twenty_pools_of_one_cluster_converge_and_then_share_their_reads() {
    FIXTURE.run(|kind, rig| {
        let spec = |index| GroupSpec { zones: 1, ..GroupSpec::new(&format!("workers-{index}"), 0) };
        let groups: Vec<_> = (0..20).map(|index| kind.group(rig, spec(index))).collect();
        let pools: Vec<_> = groups.iter().map(|it| rig.pool(it.name(), it, json!({"replicas": 1}))).collect();
        for (pool, group) in pools.iter().zip(&groups) {
            pool.wait_size(group, 1);
            pool.wait_capacity();
        }
        assert_reads_are_shared(rig, &groups, &["clusters.get"]);
    });
}
