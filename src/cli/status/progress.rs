//! How far a rollout has got, in words and as a bar.

use std::fmt;
use std::io::{IsTerminal, Write};

use serde::Serialize;

use crate::api::{Stage, Status};

const WIDTH: u64 = 30;

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    done: u64,
    in_flight: u64,
    left: u64,
}

impl Progress {
    /// A machine is in flight from the launch of its replacement.
    pub fn of(status: &Status) -> Option<Self> {
        let rollout = status.rollout.as_ref().filter(|it| it.replaced > 0 || it.remaining > 0)?;
        let draining =
            status.departures.iter().filter(|it| !it.called_off && it.stage < Stage::Terminating).count();
        let remaining = u64::from(rollout.remaining);
        let in_flight = (draining as u64).max(status.surge_replicas.unwrap_or(0).into()).min(remaining);
        Some(Self { done: rollout.replaced.into(), in_flight, left: remaining - in_flight })
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} done, {} in flight, {} left", self.done, self.in_flight, self.left)
    }
}

/// The last line on a terminal, for all the rollouts that are watched. It is gone once this is dropped.
pub struct Bar {
    is_shown: bool,
    is_drawn: bool,
}

impl Bar {
    pub fn new() -> Self {
        Self { is_shown: std::io::stderr().is_terminal(), is_drawn: false }
    }

    pub fn is_shown(&self) -> bool {
        self.is_shown
    }

    pub fn draw(&mut self, rollouts: &[Progress]) {
        let sum = |part: fn(&Progress) -> u64| rollouts.iter().map(part).sum();
        let all =
            Progress { done: sum(|it| it.done), in_flight: sum(|it| it.in_flight), left: sum(|it| it.left) };
        let total = all.done + all.in_flight + all.left;
        if self.is_shown && total > 0 {
            let cell = |place: u64| match place * total / WIDTH {
                machine if machine < all.done => '█',
                machine if machine < all.done + all.in_flight => '▒',
                _ => '·',
            };
            let _nowhere_to_say_so =
                write!(std::io::stderr(), "{}  {all}", String::from_iter((0..WIDTH).map(cell)));
            self.is_drawn = true;
        }
    }

    pub fn erase(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            let _nowhere_to_say_so = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.erase();
    }
}
