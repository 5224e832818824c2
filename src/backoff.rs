//! Delays that grow with each failure.

use std::time::Duration;

const FIRST: Duration = Duration::from_secs(1);

/// The wait after `failures` failures in a row: doubling up to `cap`, less up to a quarter at random,
/// so that those who failed together do not retry together.
pub fn delay(failures: u32, cap: Duration) -> Duration {
    let doubled = FIRST.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    doubled.min(cap).mul_f64(1.0 - fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_cap_with_jitter() {
        fastrand::seed(1);
        let cap = Duration::from_secs(300);
        for (failures, full) in [(1, 1.0), (2, 2.0), (5, 16.0), (10, 300.0), (u32::MAX, 300.0)] {
            let seconds = delay(failures, cap).as_secs_f64();
            assert!((full * 0.75..=full).contains(&seconds), "{failures} failures gave {seconds}");
        }
        assert_ne!(delay(5, cap), delay(5, cap));
    }
}
