use std::sync::{Arc, LazyLock};

use anyhow::anyhow;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::*;
use crate::model::{Group, Machine, Node, NodeId, Phase, Preference, ProviderId};

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Each letter is a machine, and a capital one is outdated.
fn look(second: u64, target: u32, machines: &str) -> Look {
    let machine = |letter: char| Machine {
        provider_id: ProviderId(format!("gce://project/zone/{letter}")),
        name: letter.to_string(),
        zone: String::new(),
        phase: Phase::Running,
        state: String::new(),
        protected: false,
        outlives_group: false,
        outdated: letter.is_uppercase(),
        incarnation: None,
    };
    let machines = machines.chars().map(machine).collect();
    Look {
        at: *START + Duration::from_secs(second),
        status: Default::default(),
        is_current: true,
        pool_is_gone: false,
        group: Some(Arc::new(Group { target, machines, template: Some("v1".into()), ..Group::default() })),
        nodes: Vec::new(),
    }
}

fn resizing(mut look: Look, mut write: Value) -> Look {
    (write["action"], write["summary"], write["since"]) =
        (json!("Resize"), json!(""), json!(Timestamp::UNIX_EPOCH));
    look.status.writes.push(serde_json::from_value(write).expect("a write"));
    look
}

fn after(before: Look, step: Step, looks: impl Into<Vec<Look>>) -> [Record; 2] {
    [(Step::Adopt, vec![before]), (step, looks.into())].map(|(step, looks)| Record {
        step,
        looks,
        outcome: Ok(()),
    })
}

fn growth(looks: impl Into<Vec<Look>>) -> [Record; 2] {
    after(look(0, 1, "A"), Step::Grow, looks)
}

fn failed(mut records: [Record; 2]) -> [Record; 2] {
    records[1].outcome = Err(anyhow!("interrupted"));
    records
}

fn held(evidence: &str) -> Option<Verdict> {
    Some(Verdict::Held(evidence.to_owned()))
}

fn wrong(evidence: &str) -> Option<Verdict> {
    Some(Verdict::Wrong(evidence.to_owned()))
}

#[test]
fn a_run_that_is_cut_short_proves_nothing() {
    let verdicts = judge(&failed(growth([look(1, 3, "Abc")])));
    assert!(verdicts.iter().all(|(_, verdict)| *verdict == Verdict::NotObserved), "{verdicts:?}");
}

#[test]
fn lag_counts_from_the_write_and_not_from_the_request() {
    let sent = |second| resizing(look(second, 1, "A"), json!({"target": 3}));
    let records = growth([look(1, 1, "A"), sent(50), sent(60), look(65, 3, "Abc")]);
    assert_eq!(reads_keep_up(&records), held("they were seen to lag by 10 s, and 30 s is allowed"));
}

#[test]
fn a_slow_operation_is_no_lag() {
    let recorded = resizing(look(1, 1, "A"), json!({"target": 3}));
    let running = resizing(look(200, 1, "A"), json!({"target": 3, "operation": "op"}));
    let records = growth([recorded, running, look(205, 3, "Abc")]);
    assert_eq!(reads_keep_up(&records), held("they were seen to lag by 0 s, and 30 s is allowed"));
}

#[test]
fn a_read_that_goes_back_too_late_breaks_the_guess() {
    let records = growth([look(1, 3, "A"), look(41, 1, "A"), look(45, 3, "Abc")]);
    assert_eq!(reads_keep_up(&records), wrong("they were seen to lag by 40 s, and 30 s is allowed"));
}

#[test]
fn only_new_machines_have_to_be_current() {
    assert_eq!(new_machines_are_current(&growth([look(1, 3, "Abc")])), held("they are from v1"));
    assert_eq!(new_machines_are_current(&growth([look(1, 3, "AbC")])), wrong("C seems not to be from v1"));
}

#[test]
fn a_removal_that_the_operator_had_to_mend_breaks_the_guess() {
    let verdict =
        |middle| removal_lowers_target(&after(look(0, 2, "ab"), Step::Shrink, [middle, look(61, 1, "a")]));
    assert_eq!(verdict(look(1, 1, "a")), held("no machine came in 60 s"));
    assert_eq!(verdict(resizing(look(1, 1, "a"), json!({"max": 1}))), held("no machine came in 60 s"));
    assert_eq!(verdict(look(1, 2, "ac")), wrong("c took the machine's place"));
    let lowering = resizing(look(1, 2, "a"), json!({"target": 1}));
    assert_eq!(verdict(lowering), wrong("the operator had to lower the target itself"));
}

#[test]
fn a_refusal_breaks_a_guess_and_a_lack_of_stock_does_not() {
    let verdict = |reason| {
        let refused = resizing(look(1, 1, "A"), json!({"error": {"reason": reason, "message": "no"}}));
        is_taken(&failed(growth([refused]))[1])
    };
    assert_eq!(verdict("CloudRefused"), wrong("no"));
    assert_eq!(verdict("LaunchFailed"), None);
}

#[test]
fn a_node_that_spells_its_machine_otherwise_breaks_the_guess() {
    let node = Node {
        id: NodeId { name: "b".into(), uid: String::new() },
        provider_id: ProviderId("k3s://b".into()),
        created: Timestamp::UNIX_EPOCH,
        addresses: Vec::new(),
        ready: true,
        ready_changed: Timestamp::UNIX_EPOCH,
        cordoned: false,
        deleted: false,
        preference: Preference::None,
        marking: None,
        hint: None,
        conditions: Vec::new(),
        zone: String::new(),
        warning: None,
        taints: Vec::new(),
        wants_replacing: false,
        pod_range: None,
        fittings: Default::default(),
        version: String::new(),
        label: None,
    };
    let records = failed(growth([Look { nodes: vec![Arc::new(node)], ..look(1, 3, "Abc") }]));
    assert_eq!(provider_ids_match(&records), wrong("gce://project/zone/b is k3s://b on Node b"));
}
