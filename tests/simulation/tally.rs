//! How often each fault really struck, and each check had something to judge. One that never does proves nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;

macro_rules! cases {
    ($($case:ident),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Case { $($case),+ }
        const ALL: &[Case] = &[$(Case::$case),+];
    };
}

cases! {
    Crash, LostReply, LostRequest, Throttled, SecretFailed, StaleRead, OldCache, SilentWatch, NodeWriteRefused,
    EditRefused, ClusterReadFailed, MachineRefused, OperationHidden, StatusTampered, PassSkippedAsUndecodable,
    BudgetRefused, WebhookMovedPod, PodCameBack, OldPods, WaitedForTurn,

    TargetChecked, TargetExcused, CancelledByNumber, EndedEmpty, EndedOnTimeout, LastPlaceTaken, LastTurnTaken,
    RoomChecked, EvictedBesideVeto, CordonLifted, NodeDeleted, GroupMade, GroupDeleted, ShrinkHeld, DoubtHeld,
    OutdatedChosen, GrewWhileStuck, BoundGivenBack, ReadyAtRest, StalledAtRest, IdleAtRest, Surged, ServingChecked, CanaryProven, RolloutFailed, SurgeGivenBack, CountKept, AutoscalerActed, NewNodeKept, RepairChecked, RepairBraked, Interrupted,
    Scheduled, WindowChecked, CountBack,
}

thread_local! {
    static COUNTS: RefCell<BTreeMap<Case, u64>> = RefCell::default();
}

pub fn note(case: Case) {
    COUNTS.with_borrow_mut(|counts| *counts.entry(case).or_default() += 1);
}

/// Returns `happens`.
pub fn note_if(happens: bool, case: Case) -> bool {
    if happens {
        note(case);
    }
    happens
}

pub fn assert_all_met(has_bounds: bool, has_operations: bool) {
    let counts = COUNTS.take();
    println!("{counts:?}");
    let applies = |case: &&Case| match case {
        Case::BoundGivenBack => has_bounds,
        Case::OperationHidden => has_operations,
        _ => true,
    };
    let unmet: Vec<_> = ALL.iter().filter(applies).filter(|case| !counts.contains_key(case)).collect();
    assert!(unmet.is_empty(), "no history met {unmet:?}");
}
