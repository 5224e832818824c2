//! The poller's timing, on a paused clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;

use super::account::Account;
use super::*;
use crate::model::{FaultKind, Lookup, Request, Urgency};

const POLL: Duration = Duration::from_secs(60);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Script {
    /// How many groups each round asked for.
    rounds: Vec<usize>,
    target: u32,
    fault: Option<Fault>,
    delay: Duration,
}

#[derive(Clone, Default)]
struct Scripted(Arc<Mutex<Script>>);

#[async_trait]
impl Cloud for Scripted {
    async fn describe(&self, queries: Vec<Query>) {
        let read = async {
            let (reading, delay) = {
                let mut script = self.0.lock();
                script.rounds.push(queries.len());
                let group = Lookup::Found(Arc::new(Group { target: script.target, ..Group::default() }));
                (script.fault.clone().map_or(Ok(group), Err), script.delay)
            };
            sleep(delay).await;
            reading
        };
        let reading = throttle::in_turn(read).await;
        queries.into_iter().for_each(|query| query.answer(reading.clone()));
    }

    async fn create(&self, _: &Block, creation: &Creation) -> Result<Option<Operation>, Fault> {
        self.0.lock().target = creation.target;
        Ok(None)
    }

    async fn change(&self, _: &Block, _: &Group, _: &Change) -> Result<Option<Operation>, Fault> {
        Err(Fault::refused("not scripted"))
    }

    async fn progress(&self, _: &Block, _: &Operation) -> Result<Progress, Fault> {
        Err(Fault::refused("not scripted"))
    }

    async fn shape(&self, _: &str) -> Result<Shape, Fault> {
        Err(Fault::refused("not scripted"))
    }

    async fn particulars(
        &self,
        _: &Block,
        _: &Group,
        _: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
        Err(Fault::refused("not scripted"))
    }

    async fn discover(&self, _: &Search) -> Result<Vec<Block>, Fault> {
        Err(Fault::refused("not scripted"))
    }

    fn may_hold(&self, _: &Block, _: &ProviderId) -> bool {
        true
    }
}

struct Rig {
    cloud: Scripted,
    account: Arc<Account>,
    watches: Vec<Watch>,
    wakes: Arc<AtomicU32>,
}

impl Rig {
    async fn watching(groups: usize) -> Self {
        let (cloud, wakes) = (Scripted::default(), Arc::new(AtomicU32::new(0)));
        let account = Account::start(Box::new(cloud.clone()), POLL);
        let block: Block =
            serde_json::from_value(json!({"aws": {"region": "us-east-1", "autoScalingGroup": "a"}})).unwrap();
        let subject = Subject::from(block);
        let counter = wakes.clone();
        let wake: Wake = Arc::new(move || _ = counter.fetch_add(1, Ordering::Relaxed));
        let watches =
            (0..groups).map(|_| Watch::new(account.clone(), subject.clone(), None, wake.clone())).collect();
        sleep(SECOND).await;
        Self { cloud, account, watches, wakes }
    }

    fn rounds(&self) -> Vec<usize> {
        std::mem::take(&mut self.cloud.0.lock().rounds)
    }

    fn target(&self) -> Option<u32> {
        match self.watches[0].latest()? {
            Ok(Lookup::Found(group)) => Some(group.target),
            _ => None,
        }
    }
}

fn resize_to(target: u32) -> Request {
    let bounds = crate::model::Bounds { min: 0, max: target };
    Request::Create(Creation { target, bounds, autoscaled: false, tags: Default::default() })
}

#[tokio::test(start_paused = true)]
async fn groups_at_rest_share_one_round_for_each_poll_and_wake_nobody() {
    let rig = Rig::watching(100).await;
    sleep(POLL * 3).await;
    assert_eq!(rig.rounds(), [100; 4]);
    assert_eq!(rig.wakes.load(Ordering::Relaxed), 100);
}

#[tokio::test(start_paused = true)]
async fn only_a_moving_group_is_read_more_often() {
    let rig = Rig::watching(100).await;
    rig.rounds();
    rig.watches[0].set_moving(true);
    sleep(SECOND * 10).await;
    assert_eq!(rig.rounds(), [1; 5]);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_began_before_a_write_is_dropped() {
    let mut rig = Rig::watching(1).await;
    rig.cloud.0.lock().delay = SECOND * 2;
    rig.watches[0].look_soon();
    sleep(SECOND).await;
    rig.watches[0].send(&resize_to(5), Urgency::Pressing).await.unwrap();
    sleep(SECOND * 3 / 2).await;
    assert_eq!(rig.target(), None);
    sleep(SECOND).await;
    assert_eq!(rig.target(), Some(5));
}

#[tokio::test(start_paused = true)]
async fn retry_after_pauses_reads_and_writes_of_the_account() {
    let mut rig = Rig::watching(2).await;
    let throttled = Fault::new(FaultKind::Throttled { retry_after: Some(POLL * 2) }, "slow down");
    rig.cloud.0.lock().fault = Some(throttled.clone());
    assert_eq!(rig.watches[1].read_now(Company::Shared).await, Err(throttled.clone()));
    rig.cloud.0.lock().fault = None;
    rig.rounds();

    sleep(POLL * 2 - SECOND).await;
    assert_eq!(rig.watches[0].send(&resize_to(5), Urgency::Pressing).await, Err(throttled));
    assert_eq!(rig.rounds(), [0; 0]);
    sleep(SECOND * 2).await;
    assert_eq!(rig.rounds(), [2]);
}

#[tokio::test(start_paused = true)]
async fn an_old_read_is_not_passed_off_as_the_present_while_the_account_is_throttled() {
    let rig = Rig::watching(2).await;
    let throttled = Fault::new(FaultKind::Throttled { retry_after: Some(POLL * 10) }, "slow down");
    rig.cloud.0.lock().fault = Some(throttled.clone());
    assert!(rig.watches[1].read_now(Company::Shared).await.is_err());
    sleep(POLL * 3).await;
    assert_eq!(rig.target(), Some(0));
    sleep(POLL * 2).await;
    assert_eq!(rig.watches[0].latest(), Some(Err(throttled)));
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_has_written_does_not_wait_long_for_a_shared_read() {
    let mut rig = Rig::watching(1).await;
    rig.cloud.0.lock().delay = POLL;
    rig.watches[0].send(&resize_to(5), Urgency::Pressing).await.unwrap();
    assert!(!rig.watches[0].is_overdue(false));
    sleep(SECOND * 3).await;
    assert!(rig.watches[0].is_overdue(false));
}

#[tokio::test(start_paused = true)]
async fn one_lost_call_is_not_reported_and_an_outage_is() {
    let rig = Rig::watching(1).await;
    rig.cloud.0.lock().fault = Some(Fault::unreachable("no route"));
    sleep(POLL - SECOND / 2).await;
    assert_eq!(rig.target(), Some(0));
    sleep(SECOND * 10).await;
    assert_eq!(rig.watches[0].latest(), Some(Err(Fault::unreachable("no route"))));
}

#[tokio::test(start_paused = true)]
async fn nodes_of_other_groups_cause_ever_fewer_searches() {
    let rig = Rig::watching(10).await;
    for _ in 0..600 {
        rig.account.poller.look_for(&ProviderId("aws:///zone/stranger".into()));
        sleep(SECOND).await;
    }
    let rounds = rig.rounds().len();
    assert!(rounds < 30, "{rounds} rounds");
}

#[tokio::test(start_paused = true)]
async fn a_moving_group_that_stands_still_is_read_ever_less_often_until_it_changes() {
    let rig = Rig::watching(1).await;
    rig.watches[0].set_moving(true);
    sleep(POLL).await;
    rig.rounds();
    sleep(POLL).await;
    assert_eq!(rig.rounds().len(), 5);
    rig.cloud.0.lock().target = 1;
    sleep(POLL / 2).await;
    assert!(rig.rounds().len() > 5);
}

#[tokio::test(start_paused = true)]
async fn pools_that_move_together_share_their_fresh_reads_and_a_lone_one_does_not_wait() {
    let rig = Rig::watching(200).await;
    rig.rounds();
    let begun = tokio::time::Instant::now();
    rig.watches[0].read_now(Company::Shared).await.unwrap();
    assert_eq!((begun.elapsed(), rig.rounds()), (Duration::ZERO, vec![1]));
    let read = async |(index, watch): (u32, &Watch)| {
        sleep(SECOND * index / 200).await;
        watch.read_now(Company::Shared).await.unwrap();
    };
    futures::future::join_all((0..).zip(&rig.watches).map(read)).await;
    let rounds = rig.rounds();
    assert!(rounds.len() <= 8, "{rounds:?}");
}

#[tokio::test(start_paused = true)]
async fn while_calls_are_scarce_only_an_urgent_pool_has_a_read_of_its_own() {
    let mut rig = Rig::watching(100).await;
    rig.watches[0].send(&resize_to(5), Urgency::Pressing).await.unwrap();
    rig.cloud.0.lock().fault = Some(Fault::new(FaultKind::Throttled { retry_after: None }, "slow down"));
    rig.watches[1].read_now(Company::Alone).await.unwrap_err();
    rig.cloud.0.lock().fault = None;
    rig.cloud.0.lock().delay = POLL;
    rig.watches[1..].iter_mut().for_each(|watch| drop(watch.ticket(Urgency::Pressing)));
    sleep(SECOND * 3).await;
    assert_eq!([false, true].map(|is_urgent| rig.watches[0].is_overdue(is_urgent)), [false, true]);
}
