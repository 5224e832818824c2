//! Makes up histories.

use proptest::prelude::*;

use super::cloud::{INVALID_TAG, Image, LONGEST_LAG};
use super::history::{Event, Tampering, Via};
use super::workloads::{Allowance, Kind};
use super::world::{Mishap, Start};
use crate::api::annotations::{MANAGED_BY, PAUSED};
use crate::api::{Autoscaling, DeletionPolicy, Drain, Management, Stage, WhenNoRoom};

const MOST_MACHINES: u32 = 9;

/// A start, and events, each with the number of ticks that follow it.
pub fn any() -> impl Strategy<Value = (Start, Vec<(Event, u32)>)> {
    let start = (0..=MOST_MACHINES, kind(), 1..=3usize, 1..=4usize);
    let start = start.prop_map(|(size, kind, turns, slots)| Start { size, kind, turns, slots });
    let events = (opening(), prop::collection::vec((event(), 0..14u32), 1..24));
    (start, events.prop_map(|(opening, rest)| opening.into_iter().map(|it| (it, 3)).chain(rest).collect()))
}

/// States that take several particular events to reach.
fn opening() -> impl Strategy<Value = Vec<Event>> {
    use Event::*;
    let pods = (0..MOST_MACHINES as usize).map(|node| AddPod(node, Kind::Vetoed));
    let openings = vec![
        pods.chain([SetTimeout(Some(30))]).collect(),
        vec![JoinAnonymously(true), SetReplicas(Some(MOST_MACHINES), Via::Scale), Wait(50)],
        vec![SetDeletionPolicy(DeletionPolicy::Delete), Define(true)],
    ];
    let owner =
        prop::sample::select(vec![Wait(0), Autoscale, Autoscaler(true), SetReplicas(Some(4), Via::Edit)]);
    let rolling = (owner.clone(), rollout(), image(), 0..260u64);
    let rolling = rolling
        .prop_map(|(owner, rollout, image, wait)| vec![owner, rollout, NewTemplate(Some(image)), Wait(wait)]);
    let ailing = (0..4, ailment(), ailment(), 0..200u64)
        .prop_map(|(most, one, other, wait)| vec![Care(most), Wait(20), one, other, Wait(wait)]);
    let windowed = (1..4i64, 0..200u64).prop_map(|(minutes, wait)| {
        vec![SetRollout(true, 2, 0), SetWindow(minutes), NewTemplate(Some(Image::Good)), Wait(wait)]
    });
    let sleeping = (owner, schedule(), 0..200u64)
        .prop_map(|(owner, schedule, wait)| vec![owner, Wait(5), schedule, Wait(wait)]);
    prop_oneof![6 => Just(Vec::new()), 2 => sleeping, 1 => windowed, 2 => prop::sample::select(openings), 4 => rolling, 2 => ailing]
}

fn ailment() -> impl Strategy<Value = Event> {
    use Event::*;
    let (machine, mostly) = (|| 0..MOST_MACHINES as usize / 2, || prop::bool::weighted(0.7));
    prop_oneof![
        3 => (machine(), prop::bool::weighted(0.2)).prop_map(|(node, ready)| SetNodeReady(node, ready)),
        2 => (prop::option::weighted(0.7, 0..2u32), mostly()).prop_map(|(zone, is_cut)| Partition(zone, is_cut)),
        2 => (machine(), mostly()).prop_map(|(node, on)| Symptom(node, on)),
        2 => machine().prop_map(SpotNotice),
        1 => prop::sample::select(vec![Jump(600), NewTemplate(Some(Image::NeverJoins))]),
    ]
}

fn schedule() -> impl Strategy<Value = Event> {
    let bounds = [
        (None, Some(0)),
        (None, Some(0)),
        (None, Some(2)),
        (Some(7), None),
        (Some(3), Some(5)),
        (None, None),
    ];
    (prop::sample::select(bounds.to_vec()), 1..5i64)
        .prop_map(|((min, max), minutes)| Event::SetSchedule(min, max, minutes))
}

fn rollout() -> impl Strategy<Value = Event> {
    let unavailable = prop::sample::select(&[0, 0, 0, 1, 2][..]);
    (prop::bool::weighted(0.9), 0..=3, unavailable)
        .prop_map(|(replaces, surge, unavailable)| Event::SetRollout(replaces, surge, unavailable))
}

fn image() -> impl Strategy<Value = Image> {
    prop::sample::select(&[Image::Good, Image::Good, Image::Good, Image::NeverJoins, Image::Crashes][..])
}

fn kind() -> impl Strategy<Value = Kind> {
    use Kind::*;
    prop::sample::select(&[Plain, Plain, Plain, Budgeted, Budgeted, Slow, Vetoed, Homing, Webhooked][..])
}

fn event() -> impl Strategy<Value = Event> {
    use Event::*;
    use prop::option::{of, weighted};
    use prop::sample::{select, subsequence};
    let (count, machine, flag) = (|| 0..=MOST_MACHINES, || 0..MOST_MACHINES as usize, prop::bool::ANY);
    let via = select(&[Via::Scale, Via::Edit, Via::ServerSideApply][..]);
    let mishap = select(&[self::Mishap::Crash, self::Mishap::LostReply, self::Mishap::LostRequest][..]);
    let stage = select(&[Stage::Draining, Stage::Removing, Stage::Terminating][..]);
    let tampering = prop_oneof![
        stage.prop_map(Tampering::Forge),
        (0..12usize).prop_map(Tampering::RollBack),
        Just(Tampering::Postdate)
    ];
    let switch = select(vec![
        Throttle as fn(bool) -> Event,
        FailSecret,
        SilenceWatch,
        RefuseNodeWrites,
        RefuseEdits,
        FailClusterReads,
        Undecodable,
    ]);
    prop_oneof![
        28 => (weighted(0.9, count()), via).prop_map(|(replicas, via)| SetReplicas(replicas, via)),
        4 => (of(count()), of(count())).prop_map(|(min, max)| SetBounds(min, max)),
        2 => select(&[Autoscaling::Detect, Autoscaling::Enabled, Autoscaling::Disabled][..]).prop_map(SetAutoscaling),
        1 => select(&[Management::Manage, Management::Observe][..]).prop_map(SetManagement),
        3 => select(&[DeletionPolicy::Retain, DeletionPolicy::Delete, DeletionPolicy::Delete][..]).prop_map(SetDeletionPolicy),
        1 => select(&[Drain::Evict, Drain::Skip][..]).prop_map(SetDrain),
        5 => weighted(0.9, select(&[10, 30, 120][..])).prop_map(SetTimeout),
        2 => select(&[WhenNoRoom::Proceed, WhenNoRoom::Wait, WhenNoRoom::Wait][..]).prop_map(SetWhenNoRoom),
        1 => (0..9).prop_map(SetConfirmAbove),
        3 => (select(&[PAUSED, MANAGED_BY][..]), of(select(&["true", "false"][..]))).prop_map(|(key, value)| Annotate(key, value)),
        2 => (select(&["team", "tier", INVALID_TAG][..]), of(select(&["a", "b"][..]))).prop_map(|(key, value)| SetTag(key, value)),
        2 => subsequence(&["front", "back"][..], 0..=2).prop_map(SetLoadBalancers),
        3 => prop::bool::weighted(0.8).prop_map(Define),
        3 => select(vec![LoseGroup, Strip, HideOperations]),
        3 => weighted(0.7, image()).prop_map(NewTemplate),
        1 => rollout(),
        1 => schedule(),
        2 => ailment(),
        1 => (machine(), prop::bool::weighted(0.8)).prop_map(|(node, on)| ReplaceNode(node, on)),
        1 => prop_oneof![Just(ReplaceOlder), Just(Autoscale), machine().prop_map(Backdate), (0..3usize).prop_map(Quota)],
        5 => select(vec![Confirm, Confirm, DeletePool, Rename]),
        1 => of(count()).prop_map(AddPool),
        1 => flag.prop_map(RestoreFromBackup),
        3 => (tampering, flag).prop_map(|(how, restarts)| Tamper(how, restarts)),
        2 => flag.prop_map(Autoscaler),
        7 => count().prop_map(Drift),
        1 => (count(), count()).prop_map(|(min, max)| DriftBounds(min, max)),
        2 => machine().prop_map(LoseMachine),
        2 => flag.prop_map(FailLaunches),
        5 => (machine(), kind()).prop_map(|(node, kind)| AddPod(node, kind)),
        2 => select(&[Allowance::All, Allowance::OneAtATime, Allowance::Nothing][..]).prop_map(SetBudget),
        2 => (machine(), prop::bool::weighted(0.3)).prop_map(|(node, ready)| SetNodeReady(node, ready)),
        2 => prop::bool::weighted(0.8).prop_map(JoinAnonymously),
        9 => select(&[10, 40, 40, 130][..]).prop_map(Wait),
        9 => (mishap, 0..12u32).prop_map(|(mishap, after)| Mishap(mishap, after)),
        1 => select(&[0, 300, 90_000][..]).prop_map(Outage),
        8 => (switch, flag).prop_map(|(switch, on)| switch(on)),
        5 => (0..=LONGEST_LAG.as_secs()).prop_map(LagReads),
        2 => machine().prop_map(RefuseMachine),
    ]
}
