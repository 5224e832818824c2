//! The operator's binary, against a real API server and simulated clouds.

#![expect(clippy::unwrap_used, reason = "a failure in a helper should fail its test")]

mod contract;
mod kinds;
mod rig;
