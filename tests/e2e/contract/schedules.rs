//! Sleeping at night.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::Fixture;
use crate::rig::{Rig, night_until};

pub fn a_night_ends_as_the_evening_did(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec { min: 1, max: 4, ..GroupSpec::new("workers", 2) });
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_size(&group, 2);
    rig.pod_on_each(&group);
    let (bounds, night) = (group.bounds(), json!({"schedules": [night_until(120)]}));
    pool.edit(night.clone());
    pool.wait_size(&group, 0);
    assert_eq!((pool.spec("replicas"), pool.status("schedule")["name"].take()), (json!(2), json!("night")));
    rig.operator.start();
    pool.edit(json!({"schedules": null}));
    pool.wait_size(&group, 2);
    rig.until_eq(|| (group.bounds(), pool.annotation("machinepool.dev/borrowed")), (bounds, None));

    group.set_bounds(1, 4);
    group.set_autoscaler(true);
    pool.wait_event("HandedOff");
    pool.edit(night);
    let lowest = u32::from(matches!(kind.kind, Kind::Eks | Kind::Gke));
    rig.until_eq(|| group.bounds().1, lowest);
    pool.wait_size(&group, lowest);
    pool.edit(json!({"schedules": null}));
    rig.until_eq(|| (group.bounds(), pool.annotation("machinepool.dev/borrowed")), ((1, 4), None));
    rig.assert_unharmed(&group);
}
