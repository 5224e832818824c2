//! The rules that are the same on every cloud, tried on Auto Scaling groups.

mod blocked_drains;
mod chaos;
mod claims;
mod deletion;
mod draining;
mod evictions;
mod following;
mod holds;
mod hooks;
mod interruptions;
mod kubectl;
mod obstacles;
mod on_nodes;
mod process;
mod reporting;
mod rollouts;
mod schedules;
mod schema;
mod secrets;
mod shrinking;
mod stored_status;
