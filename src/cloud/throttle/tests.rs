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

fn throttled() -> Fault {
    Fault::new(FaultKind::Throttled { retry_after: None }, "slow down")
}

async fn refuse_one(throttle: &Arc<Throttle>) {
    sleep(SECOND / 1000).await;
    throttle.pace(Rank::InPass, in_turn(async { Err::<(), _>(throttled()) })).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn an_endless_demand_settles_just_under_the_clouds_rate() {
    for limit in [2, 10, 50] {
        let (throttle, cloud, begun) = (running(), Budget::new(limit, SECOND / limit), Instant::now());
        let (mut served, mut refused) = (0, 0);
        while begun.elapsed() < SECOND * 600 {
            let call = in_turn(async { cloud.take_now().map_err(|_| throttled()) });
            *if throttle.pace(Rank::Background, call).await.is_ok() { &mut served } else { &mut refused } +=
                1;
        }
        let share = f64::from(served) / f64::from(limit * 600);
        assert!((0.7..0.97).contains(&share), "{share} of {limit} a second");
        assert!(refused * 8 < served, "{refused} refused and {served} served, at {limit} a second");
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
    assert_eq!(throttle.ask(&mut ticket, GROWTH, || ()), Ok(()));
    refuse_one(&throttle).await;
    let (wake, woken) = oneshot::channel();
    assert_eq!(throttle.ask(&mut ticket, GROWTH, || _ = wake.send(())), Err(throttled()));
    timeout(SECOND / 2, woken).await.unwrap().unwrap();
    assert_eq!(throttle.ask(&mut ticket, GROWTH, || ()), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_turns_from_shrinking_to_growing_moves_up() {
    let (throttle, mut tickets) = (running(), [const { Ticket::None }; 20]);
    refuse_one(&throttle).await;
    tickets.iter_mut().for_each(|ticket| drop(throttle.ask(ticket, SHRINK, || ())));
    throttle.ask(&mut tickets[19], GROWTH, || ()).unwrap_err();
    sleep(SECOND / 2).await;
    assert_eq!(throttle.ask(&mut tickets[19], GROWTH, || ()), Ok(()));
    assert_eq!(throttle.ask(&mut tickets[0], SHRINK, || ()), Err(throttled()));
}
