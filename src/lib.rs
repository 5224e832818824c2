//! A Kubernetes operator that keeps cloud node groups at the size you ask for, and drains before it
//! shrinks. The product is the `machinepool` binary; `docs/architecture.md` maps the modules.

mod api;
mod backoff;
mod cli;
mod cloud;
mod cluster;
mod controller;
mod metrics;
mod model;
mod plan;
mod turns;

pub use cli::main;
