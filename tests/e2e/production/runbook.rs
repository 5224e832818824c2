//! The pages whose commands are run as they stand.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::tools::{follow_recipe, follow_recipes, read};
use crate::rig::{Pool, Rig};

#[test]
fn the_page_names_every_reason() {
    let (source, page) = (read("src/api/reason.rs"), read("docs/troubleshooting.md"));
    let variants = source.split_once("pub enum Reason {").unwrap().1.split_once('}').unwrap().0;
    let reasons: Vec<_> = variants.lines().filter_map(|line| line.trim().strip_suffix(',')).collect();
    assert!(reasons.contains(&"InSync"));
    let missing: Vec<_> =
        reasons.iter().filter(|reason| !page.contains(&format!("| `{reason}` |"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_night_goes_as_the_runbook_says_with_a_stated_count() {
    night(false);
}

#[test]
fn a_night_goes_as_the_runbook_says_under_an_autoscaler() {
    night(true);
}

fn night(autoscaled: bool) {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    pool.edit(json!({"minReplicas": 1, "maxReplicas": 3}));
    group.set_autoscaler(autoscaled);
    pool.wait("its owner", |pool| pool["status"]["autoscaler"].is_object() == autoscaled);
    let follow = |heading| {
        follow_recipe(
            &rig,
            "troubleshooting",
            heading,
            &[
                ("POOL", "workers"),
                ("MIN", "4"),
                ("MAX", "6"),
                ("USUAL_MIN", "1"),
                ("UNTIL", "2999-01-01T00:00:00Z"),
            ],
        )
    };

    follow("Add capacity now");
    pool.wait_size(&group, 4);

    follow("Stop everything");
    pool.wait("a pause", |_| pool.condition("Paused")["status"] == "True");
    group.set_bounds(0, 6);
    pool.wait_reason("Paused");
    pool.assert_at_rest(&group);
    assert_eq!(group.bounds(), (0, 6));

    follow("Go on again");
    rig.until_eq(|| group.bounds(), (4, 6));

    follow("Give the count back");
    rig.until_eq(|| group.bounds(), (1, 6));
    group.set_target(5);
    pool.wait_size(&group, 5);
    pool.assert_at_rest(&group);
    assert!(group.removals().is_empty());
}

#[test]
fn a_new_template_is_rolled_out_as_the_how_to_says() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    pool.edit(json!({"rollout": {"minReady": "0s"}}));
    group.launch_asg_from_version("2");
    for heading in ["1. See what is outdated", "2. See what would happen", "3. Switch it on, and wait"] {
        follow_recipe(&rig, "rollouts", heading, &[("POOL", "workers")]);
    }
    assert_eq!((group.removals().len(), pool.status("upToDateReplicas")), (1, json!(1)));
    let removals = r#"removals_total{cause="Outdated"}"#;
    assert_eq!([removals, "drain_duration_seconds_count"].map(|it| rig.operator.metric(it)), [Some(1.0); 2]);
}

#[test]
fn nights_and_a_patch_window_are_set_up_as_the_how_to_says() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let variables = [
        ("POOL", "workers"),
        ("REGION", "us-east-1"),
        ("GROUP", "workers"),
        ("UNTIL", "2999-01-01T00:00:00Z"),
    ];
    let recipes = ["1. Write the manifest", "2. See the week, and try a moment", "3. Apply it", "Work late"];
    follow_recipes(&rig, "schedules", &recipes, &variables);
    let pool = Pool::named(&rig, "workers");
    pool.wait_size(&group, 1);
    assert_eq!(pool.spec("rollout")["windows"][0]["timeZone"], "Europe/Berlin");
}
