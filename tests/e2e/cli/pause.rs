use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::run;
use crate::rig::{PAUSED, Rig};

#[test]
fn a_pause_holds_a_change_back_until_the_resume() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    run(&rig, "pause workers").exits(0).prints("/workers paused");
    let stored = pool.get();
    let mut entries = stored["metadata"]["managedFields"].as_array().unwrap().iter();
    let owner = entries.find(|entry| entry["fieldsV1"].to_string().contains(PAUSED)).unwrap();
    assert_eq!(owner["manager"], "machinepool-cli");

    rig.apply(rig.manifest("workers", &group, json!({"replicas": 2})));
    run(&rig, "status workers -w --timeout 90s").exits(1).says("cannot go on (Paused)");
    assert_eq!(group.target(), 1);
    run(&rig, "resume workers").exits(0).prints("/workers resumed");
    run(&rig, "status workers -w --timeout 90s").exits(0);
    assert_eq!(group.target(), 2);
}

#[test]
fn pools_are_picked_by_name_by_selector_or_all_together() {
    let rig = Rig::without_operator();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 0));
    let pools = ["a", "b"].map(|name| rig.pool(name, &group, json!({})));
    pools[0].patch(json!({"metadata": {"labels": {"team": "data"}}}));
    let paused = || pools.each_ref().map(|pool| pool.annotation(PAUSED).is_some());

    run(&rig, "pause").exits(2);
    run(&rig, "pause a typo").exits(1).says("there is no pool typo");
    run(&rig, "pause -l team=web").exits(1).says("matches");
    assert_eq!(paused(), [false, false]);
    run(&rig, "pause -l team=data").exits(0);
    assert_eq!(paused(), [true, false]);
    run(&rig, "pause --all").exits(0).prints("/a was paused already");
    assert_eq!(paused(), [true, true]);

    let mut manifest = rig.manifest("b", &group, json!({}));
    manifest["metadata"]["annotations"] = json!({PAUSED: "true"});
    rig.apply(manifest);
    run(&rig, "resume --all").exits(0).says("gitops will pause");
    assert_eq!(paused(), [false, false]);
}
