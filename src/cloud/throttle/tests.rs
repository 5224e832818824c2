//! The throttle against a cloud with a fixed rate, on a paused clock.

use futures::future::join_all;

use super::*;
use crate::cloud::budget::Budget;

const SECOND: Duration = Duration::from_secs(1);
const GROWTH: Rank = Rank::Write(Urgency::Pressing);
const SHRINK: Rank = Rank::Write(Urgency::Ordinary);

fn running() -> Arc<Throttle> {
    let throttle = Arc::new(Throttle::default());
    let runner = throttle.clone();
    tokio::spawn(async move { runner.run().await });
    throttle
}

fn idle() -> Wake {
    Arc::new(|| ())
}

fn throttled() -> Fault {
    Fault::new(FaultKind::Throttled { retry_after: None }, "slow down")
}

async fn refuse_one(throttle: &Arc<Throttle>) {
    sleep(SECOND / 1000).await;
    throttle.pace(Rank::InPass, in_turn(async { Err::<(), _>(throttled()) })).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn an_endless_demand_uses_most_of_the_clouds_rate_and_leaves_room_for_an_autoscaler() {
    for limit in [2, 10, 50] {
        let (throttle, cloud, begun) = (running(), Budget::new(limit, SECOND / limit), Instant::now());
        let call = async || cloud.take_now().map_err(|_| throttled());
        let (mut ours, mut autoscalers) = (Vec::new(), Vec::new());
        let operator = async {
            while begun.elapsed() < SECOND * 600 {
                ours.push(throttle.pace(Rank::Background, in_turn(call())).await);
            }
        };
        let autoscaler = async {
            while begun.elapsed() < SECOND * 600 {
                sleep(SECOND * 10 / limit).await;
                autoscalers.push(call().await);
            }
        };
        tokio::join!(operator, autoscaler);
        let served = |answers: &[Result<(), Fault>]| answers.iter().flatten().count() as f64;
        let shares = [
            served(&ours) / f64::from(limit * 600),
            served(&ours) / ours.len() as f64,
            served(&autoscalers) / autoscalers.len() as f64,
        ];
        assert!(shares[0] > 0.7 && shares[1] > 0.9 && shares[2] > 0.9, "{shares:?} at {limit} a second");
    }
}

#[tokio::test(start_paused = true)]
async fn growth_goes_before_shrinks_and_background_reads_keep_a_share() {
    let (throttle, order) = (running(), Mutex::new(String::new()));
    refuse_one(&throttle).await;
    let calls = [(Rank::Background, 'b'); 3].into_iter().chain([(SHRINK, 's'); 4]).chain([(GROWTH, 'g'); 5]);
    let order = &order;
    let note = async |letter| {
        order.lock().push(letter);
        Ok(())
    };
    join_all(calls.map(|(rank, letter)| throttle.pace(rank, in_turn(note(letter))))).await;
    assert_eq!(*order.lock(), "gggggssbssbb");
}

#[tokio::test(start_paused = true)]
async fn one_refusal_voids_the_turns_before_it_and_delays_a_write_by_a_moment() {
    let (throttle, mut ticket) = (running(), Ticket::None);
    assert_eq!(throttle.ask(&mut ticket, GROWTH, &idle()), Ok(()));
    refuse_one(&throttle).await;
    let woken = Arc::new(Notify::new());
    let notify = woken.clone();
    let wake: Wake = Arc::new(move || notify.notify_one());
    assert_eq!(throttle.ask(&mut ticket, GROWTH, &wake), Err(throttled()));
    timeout(SECOND, woken.notified()).await.unwrap();
    assert_eq!(throttle.ask(&mut ticket, GROWTH, &idle()), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_turns_from_shrinking_to_growing_moves_up() {
    let (throttle, mut tickets) = (running(), [const { Ticket::None }; 20]);
    refuse_one(&throttle).await;
    tickets.iter_mut().for_each(|ticket| drop(throttle.ask(ticket, SHRINK, &idle())));
    throttle.ask(&mut tickets[19], GROWTH, &idle()).unwrap_err();
    sleep(SECOND).await;
    assert_eq!(throttle.ask(&mut tickets[19], GROWTH, &idle()), Ok(()));
    assert_eq!(throttle.ask(&mut tickets[0], SHRINK, &idle()), Err(throttled()));
}

/// A throttle with a minute's worth of tickets in its line.
async fn crowded(rank: Rank) -> (Arc<Throttle>, Vec<Ticket>) {
    let (throttle, mut tickets) = (running(), Vec::from([const { Ticket::None }; 500]));
    refuse_one(&throttle).await;
    tickets.iter_mut().for_each(|ticket| drop(throttle.ask(ticket, rank, &idle())));
    (throttle, tickets)
}

#[tokio::test(start_paused = true)]
async fn those_who_have_left_the_line_delay_nobody() {
    let (throttle, _) = crowded(GROWTH).await;
    let call = throttle.pace(SHRINK, in_turn(async { Ok(()) }));
    assert_eq!(timeout(SECOND, call).await, Ok(Ok(())));
}

#[tokio::test(start_paused = true)]
async fn following_operations_stops_no_poll() {
    let (throttle, _tickets) = crowded(Rank::Background).await;
    assert_eq!(throttle.backlog(), None);
}

#[tokio::test(start_paused = true)]
async fn a_look_up_with_little_patience_does_not_spend_it_in_the_line() {
    let (throttle, _tickets) = crowded(GROWTH).await;
    let look_up = within(SECOND, in_turn(async { Ok(()) }));
    assert_eq!(throttle.pace(Rank::Background, look_up).await, Ok(Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_crowd_of_reads_goes_a_few_at_a_time_and_holds_up_no_write() {
    let (throttle, begun) = (running(), Instant::now());
    let hang = async || {
        let sent = begun.elapsed();
        sleep(SECOND * 15).await;
        Ok(sent)
    };
    let ranks = [Rank::Background; READS_AT_ONCE * 3].into_iter().chain([Rank::InPass, Rank::Admitted]);
    let sent = join_all(ranks.map(|rank| throttle.pace(rank, in_turn(hang())))).await;
    assert_eq!(sent[sent.len() - 3..], [SLOW_READ * 3, SLOW_READ, Duration::ZERO].map(Ok));
}
