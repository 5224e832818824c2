//! What was released keeps working. Each folder of `tests/released` was captured from one release.

mod capture;
mod files;
mod names;
mod replay;
mod scenes;
mod stored;

use std::path::PathBuf;
use std::process::Command;

use machinepool_sim::{tool, workspace};

use self::files::{files_in, printed, read_values};
use self::stored::includes;
use crate::kinds;
use crate::rig::Rig;

/// Puts back a pool as that release left it in the middle of a drain, and sees the drain through after `upgrade`.
pub fn drain_across(rig: &Rig, release: &str, upgrade: impl FnOnce()) {
    let stored: Vec<stored::Stored> =
        read_values(&workspace().join(format!("tests/released/{release}/pools.jsonl")));
    replay::one(rig, stored.iter().find(|it| it.scene == stored::Scene::Draining).unwrap(), upgrade);
}

fn releases() -> Vec<PathBuf> {
    let all = files_in(&workspace().join("tests/released"));
    assert!(!all.is_empty());
    all
}

/// `make freeze` runs this on a release's binary and source, and keeps what it captures.
#[test]
fn no_name_is_gone_and_no_limit_is_tighter() {
    let scratch = tempfile::tempdir().unwrap();
    let (present, kinds) = match std::env::var_os("FREEZE_INTO") {
        Some(folder) => (PathBuf::from(folder), &kinds::ALL[..]),
        // Pools of one kind show every name.
        None => (scratch.path().to_owned(), &kinds::ALL[..1]),
    };
    let source = std::env::var_os("FREEZE_SOURCE").map_or(workspace().to_owned(), PathBuf::from);
    capture::all(&source, kinds, &present);
    for release in releases() {
        assert_eq!(names::broken(&release, &present), [""; 0], "{}", release.display());
    }
}

#[test]
fn stored_pools_carry_on_where_they_stood() {
    releases().iter().for_each(|release| replay::all(&read_values(&release.join("pools.jsonl"))));
}

#[test]
fn manifests_are_stored_as_they_were() {
    let rig = Rig::without_operator();
    for release in releases() {
        for capture::Accepted { manifest, stored } in read_values(&release.join("manifests.jsonl")) {
            let now = capture::dry_run(&rig, &manifest);
            assert!(includes(&now, &stored), "{stored} is now stored as {now}");
        }
    }
}

#[test]
fn the_chart_takes_the_values_that_it_took() {
    for release in releases() {
        let mut helm = Command::new(tool("helm").unwrap());
        helm.env_clear().current_dir(workspace());
        helm.args(["template", "charts/machinepool", "--set", "image.repository=example", "--values"]);
        printed(helm.arg(release.join("values.yaml")));
    }
}
