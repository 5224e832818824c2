//! Histories that are too rare for the random ones of an ordinary run to meet.

use super::cloud::Image::{Crashes, Good, NeverJoins};
use super::history::Event::{self, *};
use super::history::Tampering::*;
use super::history::Via::*;
use super::workloads::Allowance;
use super::workloads::Kind::{Budgeted, Homing, Plain, Slow};
use super::world::Mishap::*;
use super::world::Start;
use super::{AT_ONCE, KEEPING_TARGET, WITH_OPERATIONS, WITHOUT_BOUNDS, play_one};
use crate::api::annotations::{MANAGED_BY, PAUSED};
use crate::api::{Drain, Management, WhenNoRoom};

fn play(size: u32, history: &[(Event, u32)]) {
    // Whatever the pace of the events, so that no change to the planner's own pace makes one miss its moment.
    for pace in 1..=4 {
        for flavor in [AT_ONCE, WITH_OPERATIONS, WITHOUT_BOUNDS, KEEPING_TARGET] {
            let history = history.iter().map(|(event, ticks)| (event.clone(), ticks * pace)).collect();
            play_one(flavor, Start { size, kind: Plain, turns: 3, slots: 4 }, history, true);
        }
    }
}

fn scale(replicas: u32) -> Event {
    SetReplicas(Some(replicas), Scale)
}

#[test]
fn a_read_from_before_an_earlier_removal_is_not_acted_on() {
    play(0, &[(Drift(3), 4), (scale(0), 2), (scale(3), 4), (scale(1), 3), (LagReads(17), 2)]);
}

#[test]
fn a_refused_repeat_leaves_the_first_try_in_doubt() {
    play(0, &[(scale(2), 0), (Mishap(Crash, 3), 0), (LagReads(1), 3), (scale(1), 0), (Mishap(Crash, 1), 1)]);
}

#[test]
fn an_ignored_count_below_the_minimum_is_announced_once() {
    let (pause, apply) = (Annotate(PAUSED, Some("true")), SetReplicas(Some(4), ServerSideApply));
    play(4, &[(pause, 1), (SetBounds(Some(5), None), 0), (apply, 0), (Autoscaler(true), 0)]);
}

#[test]
fn a_read_from_before_a_growth_does_not_pass_for_the_end_of_a_removal() {
    play(0, &[(scale(4), 0), (Mishap(Crash, 7), 2), (scale(0), 2), (LagReads(5), 0), (scale(1), 1)]);
}

#[test]
fn a_pause_between_the_halves_of_a_removal_is_reported_as_a_pause() {
    let pause = Annotate(PAUSED, Some("true"));
    play(0, &[(LagReads(5), 0), (scale(3), 3), (scale(0), 4), (scale(3), 0), (pause, 0)]);
}

#[test]
fn a_read_from_before_a_growth_does_not_hide_that_a_removal_kept_the_target() {
    let (adopt, crash) = (SetReplicas(None, Scale), Mishap(Crash, 2));
    play(5, &[(adopt, 1), (scale(9), 2), (scale(0), 1), (LagReads(5), 0), (crash, 2), (scale(9), 0)]);
}

#[test]
fn a_read_from_before_a_bound_was_borrowed_does_not_pay_the_debt() {
    play(5, &[(scale(7), 2), (scale(5), 3), (LagReads(7), 2)]);
}

#[test]
fn an_eviction_whose_answer_was_lost_restarts_the_timeout_of_others_behind_its_budget() {
    let history = [(SetTimeout(Some(30)), 2), (scale(0), 12), (Wait(10), 0), (Mishap(LostReply, 1), 8)];
    play_one(AT_ONCE, Start { size: 7, kind: Budgeted, turns: 2, slots: 1 }, history.into(), true);
}

#[test]
fn a_deleted_pool_waits_to_see_whether_a_running_removal_fails() {
    let history = [(scale(2), 10), (DriftBounds(7, 0), 0), (DeletePool, 0)];
    play_one(WITH_OPERATIONS, Start { size: 7, kind: Plain, turns: 1, slots: 2 }, history.into(), true);
}

#[test]
fn a_drain_that_falls_back_from_a_refused_removal_waits_for_a_turn() {
    let scaling = [(LagReads(7), 1), (scale(2), 4), (scale(4), 9), (scale(4), 8)];
    let history = [&scaling[..], &[(DriftBounds(8, 0), 6), (Mishap(Crash, 6), 2), (Drift(7), 2)]].concat();
    for flavor in [AT_ONCE, WITH_OPERATIONS] {
        play_one(flavor, Start { size: 9, kind: Homing, turns: 1, slots: 1 }, history.clone(), true);
    }
}

#[test]
fn a_replacement_is_called_off_once_nobody_would_refill_its_place() {
    let rolling = [(Autoscale, 3), (SetRollout(true, 0, 0), 3), (NewTemplate(Some(Good)), 6), (Outage(0), 3)];
    let history = [&rolling[..], &[(Annotate(MANAGED_BY, Some("false")), 0)]].concat();
    play_one(WITH_OPERATIONS, Start { size: 2, kind: Plain, turns: 1, slots: 2 }, history, true);
}

/// This is why even a plain growth is on record before it is sent.
#[test]
fn a_growth_that_a_crash_and_an_old_read_hide_is_not_undone_by_number() {
    for writes in 0..3 {
        play(
            2,
            &[(scale(3), 20), (LagReads(17), 0), (Mishap(Crash, writes), 0), (scale(6), 1), (scale(4), 2)],
        );
    }
}

#[test]
fn a_drain_that_begins_again_on_an_old_status_keeps_the_sign_of_an_earlier_removal() {
    let removing = [(scale(4), 3), (LagReads(10), 0), (Wait(130), 14), (scale(1), 12)];
    let history = [&removing[..], &[(Tamper(RollBack(11), true), 5), (SetBounds(Some(7), None), 3)]].concat();
    play_one(WITH_OPERATIONS, Start { size: 0, kind: Homing, turns: 2, slots: 4 }, history, true);
}

#[test]
fn a_choice_may_rest_on_a_read_from_before_the_template_went_back() {
    let grown = [(NewTemplate(Some(Crashes)), 5), (scale(6), 12), (Wait(40), 11)];
    let history = [&grown[..], &[(NewTemplate(None), 9), (scale(5), 5)]].concat();
    play_one(KEEPING_TARGET, Start { size: 3, kind: Plain, turns: 2, slots: 3 }, history, true);
}

#[test]
fn a_pool_that_has_given_up_its_group_leaves_the_marks_of_the_next_holder() {
    let rolling = [(SetRollout(true, 0, 0), 3), (NewTemplate(Some(Good)), 3), (Wait(156), 3)];
    let replaced = [
        (RefuseNodeWrites(true), 6),
        (SetTag("tier", Some("a")), 12),
        (Rename, 7),
        (RestoreFromBackup(true), 12),
    ];
    let observed = [(SetManagement(Management::Observe), 8), (SetTimeout(Some(10)), 11), (Drift(6), 3)];
    let history = [&rolling[..], &replaced, &observed].concat();
    play_one(AT_ONCE, Start { size: 1, kind: Plain, turns: 3, slots: 4 }, history, true);
}

#[test]
fn the_cordon_of_a_withdrawn_notice_takes_a_place_until_it_is_lifted() {
    let drained = [(Care(2), 3), (SpotNotice(3), 3), (Mishap(Crash, 2), 16), (RefuseEdits(true), 20)];
    let history = [&drained[..], &[(SetBounds(None, Some(7)), 2), (SetBounds(None, Some(0)), 13)]].concat();
    play_one(WITH_OPERATIONS, Start { size: 5, kind: Plain, turns: 3, slots: 4 }, history, true);
}

#[test]
fn a_refused_removal_does_not_keep_the_minimum_from_refilling_another_place() {
    let rolling = [(Autoscaler(true), 3), (SetRollout(true, 0, 2), 3), (NewTemplate(Some(Good)), 3)];
    for machine in 0..5 {
        let history = [&rolling[..], &[(RefuseMachine(machine), 0), (Wait(200), 0)]].concat();
        play_one(WITH_OPERATIONS, Start { size: 5, kind: Plain, turns: 3, slots: 3 }, history, true);
    }
}

#[test]
fn another_pools_status_does_not_make_a_process_forget_its_write() {
    let rolling =
        [(Autoscaler(true), 3), (SetRollout(true, 1, 0), 3), (NewTemplate(Some(Good)), 3), (Drift(8), 24)];
    let history =
        [&rolling[..], &[(Rename, 33), (LagReads(9), 11), (Tamper(RollBack(5), false), 4)]].concat();
    play_one(WITH_OPERATIONS, Start { size: 7, kind: Plain, turns: 2, slots: 2 }, history, true);
}

#[test]
fn a_count_comes_back_though_the_cloud_has_refilled_the_place_of_a_removal() {
    for seconds in 90..110 {
        let history =
            vec![(Wait(5), 3), (SetSchedule(None, Some(0), 4), 3), (Wait(seconds), 3), (Throttle(true), 11)];
        play_one(KEEPING_TARGET, Start { size: 8, kind: Plain, turns: 2, slots: 4 }, history, true);
    }
}

#[test]
fn a_drain_that_is_on_record_goes_on_when_the_spec_then_asks_to_wait_for_room() {
    let history =
        vec![(Mishap(Crash, 3), 4), (SetReplicas(Some(2), Edit), 1), (SetWhenNoRoom(WhenNoRoom::Wait), 1)];
    play_one(AT_ONCE, Start { size: 9, kind: Budgeted, turns: 3, slots: 1 }, history, true);
}

#[test]
fn a_refused_repair_is_not_tried_again_once_a_node_joins_that_could_be_the_machines() {
    let ill = [(Care(0), 3), (Wait(20), 3), (NewTemplate(Some(NeverJoins)), 3), (SetNodeReady(2, false), 3)];
    let refused =
        [(Wait(184), 3), (Wait(40), 31), (Wait(10), 3), (RefuseMachine(6), 8), (JoinAnonymously(true), 1)];
    play_one(
        WITH_OPERATIONS,
        Start { size: 7, kind: Budgeted, turns: 1, slots: 1 },
        [&ill[..], &refused].concat(),
        true,
    );
}

#[test]
fn a_repair_that_has_timed_out_is_not_saved_by_a_budget_that_opens() {
    let ill = [
        (Care(2), 6),
        (SetReplicas(Some(9), Scale), 39),
        (SetBounds(None, Some(6)), 12),
        (SetNodeReady(0, false), 7),
    ];
    let blocked = [(SetBudget(Allowance::Nothing), 12), (SetReplicas(Some(3), Scale), 9), (Wait(40), 32)];
    play_one(
        KEEPING_TARGET,
        Start { size: 4, kind: Budgeted, turns: 1, slots: 4 },
        [&ill[..], &blocked].concat(),
        true,
    );
}

#[test]
fn a_chosen_replacement_keeps_to_its_window_when_drains_are_then_skipped() {
    let rolling =
        [(SetRollout(true, 2, 0), 3), (SetWindow(1), 3), (NewTemplate(Some(Good)), 3), (Wait(77), 34)];
    let history = [&rolling[..], &[(SetReplicas(Some(2), Edit), 19), (SetDrain(Drain::Skip), 7)]].concat();
    play_one(WITHOUT_BOUNDS, Start { size: 6, kind: Plain, turns: 3, slots: 4 }, history, true);
}

#[test]
fn a_timeout_that_is_cut_just_as_a_budget_lets_a_pod_go_starts_again() {
    let night =
        [(SetReplicas(Some(4), Edit), 3), (Wait(5), 3), (SetSchedule(None, Some(0), 3), 3), (Wait(166), 3)];
    let queueing =
        [(SetTimeout(Some(120)), 8), (RestoreFromBackup(false), 15), (SetReplicas(Some(9), Edit), 19)];
    let history = [&night[..], &queueing, &[(SetConfirmAbove(6), 1), (SetTimeout(Some(10)), 4)]].concat();
    play_one(AT_ONCE, Start { size: 3, kind: Budgeted, turns: 3, slots: 3 }, history, true);
}

#[test]
fn a_note_that_could_not_be_struck_off_adds_no_machine() {
    let dip = [(SetReplicas(Some(7), Edit), 12), (SetReplicas(Some(3), Edit), 7), (scale(6), 10)];
    let history = [&dip[..], &[(RefuseEdits(true), 6), (SetReplicas(None, Edit), 3)]].concat();
    play_one(KEEPING_TARGET, Start { size: 4, kind: Slow, turns: 3, slots: 1 }, history, true);
}
