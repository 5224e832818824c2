//! Replacing machines.

use std::time::Duration;

use machinepool_sim::GroupSpec;
use serde_json::json;

use super::Fixture;
use crate::rig::Rig;

pub fn machines_are_replaced_for_each_cause(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec { max: 2, ..GroupSpec::new("workers", 2) });
    let pool = rig.pool("workers", &group, json!({"rollout": {"outdated": "Replace", "minReady": "0s"}}));
    pool.wait_up_to_date(&group, 0);
    rig.pod_on_each(&group);
    let (old, versions) = (group.machines(), rig.pool_versions(&pool));

    (kind.renew)(&group);
    pool.wait_up_to_date(&group, 2);
    assert!(group.machines().iter().all(|machine| old.iter().all(|old| old.id != machine.id)));

    group.set_bounds(0, 2);
    group.set_autoscaler(true);
    pool.wait_event("HandedOff");
    let [asked, expired] = group.machines().try_into().unwrap();
    group.backdate(&expired, Duration::from_hours(3));
    rig.ask_to_replace(&asked.node_name);
    pool.edit(json!({"rollout": {"maxAge": "2h"}}));
    pool.wait_up_to_date(&group, 4);

    let removed: Vec<_> = group.removals().into_iter().skip(2).map(|removal| removal.machine.id).collect();
    assert_eq!(removed, [asked.id, expired.id]);
    rig.until_eq(|| (group.target(), group.bounds()), (2, (0, 2)));
    for version in versions.try_iter() {
        assert_eq!(version["spec"]["replicas"], 2, "{version}");
        assert!(version["status"]["readyReplicas"].as_u64() >= Some(2), "{version}");
    }
    rig.assert_unharmed(&group);
}
