//! Why groups lack machines, where that costs a call for each. The more groups are short, the longer an answer serves.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Depth;
use crate::model::{Fault, Group, LaunchFailure};

/// For each other group that is short. All of them together then cost a call in this time.
const SPACING: Duration = Duration::from_secs(2);
/// A launch that was just asked for has failed by then, if it will.
const FIRST_FAILURE: Duration = Duration::from_secs(20);
/// A group that is no longer read must not count for ever.
const ABANDONED: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Shortages(Mutex<HashMap<Vec<String>, Shortage>>);

struct Shortage {
    sizes: (u32, u32),
    failure: Option<LaunchFailure>,
    next_look: Instant,
}

impl Shortages {
    /// Fills in the group's launch failure, if it is short.
    pub async fn explain(
        &self,
        group: &mut Group,
        depth: Depth,
        look: impl Future<Output = Result<Option<LaunchFailure>, Fault>>,
    ) -> Result<(), Fault> {
        let (sizes, now) = ((group.filled(), group.target), Instant::now());
        let known = self.0.lock().remove(&group.ids).filter(|known| known.sizes == sizes);
        if sizes.0 >= sizes.1 {
            return Ok(());
        }
        let shortage = match known {
            Some(known) if depth != Depth::BeforeWrite && now < known.next_look => known,
            known => {
                let failure = look.await?;
                let mut others = self.0.lock();
                others.retain(|_, other| now < other.next_look + ABANDONED);
                // Groups that fell short together are not looked at together.
                let wait = SPACING.mul_f64(others.len() as f64 * (0.5 + fastrand::f64()));
                let is_early = known.is_none() && failure.is_none();
                Shortage {
                    sizes,
                    failure,
                    next_look: now + if is_early { wait.min(FIRST_FAILURE) } else { wait },
                }
            }
        };
        group.launch_failure.clone_from(&shortage.failure);
        self.0.lock().insert(group.ids.clone(), shortage);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// The looks in each of ten minutes, while that many short groups are read every ten seconds.
    async fn looks(groups: usize, depth: Depth) -> Vec<usize> {
        let (shortages, looks, mut minutes) = (Shortages::default(), Cell::new(0), Vec::new());
        for read in 1..=60 {
            for index in 0..groups {
                let mut group = Group { ids: vec![index.to_string()], target: 1, ..Group::default() };
                let look = async {
                    looks.set(looks.get() + 1);
                    Ok((read > 1).then(|| "no capacity".to_owned().into()))
                };
                shortages.explain(&mut group, depth, look).await.unwrap();
                assert!(read < 3 || group.launch_failure.is_some(), "no reason at read {read}");
            }
            minutes.extend((read % 6 == 0).then(|| looks.take()));
            tokio::time::advance(Duration::from_secs(10)).await;
        }
        minutes
    }

    #[tokio::test(start_paused = true)]
    async fn many_short_groups_cost_about_a_call_a_second_and_a_write_reuses_nothing() {
        fastrand::seed(1);
        assert_eq!(looks(1, Depth::Thorough).await, [6; 10]);
        assert_eq!(looks(200, Depth::BeforeWrite).await, [1200; 10]);
        let minutes = looks(200, Depth::Thorough).await;
        assert!(minutes[1..].iter().all(|&looks| looks <= 60), "{minutes:?}");
    }
}
