//! Installing the operator and keeping it running: the chart, failover, monitoring, GitOps and the runbook.

mod chart;
mod failover;
mod gitops;
mod install;
mod monitoring;
mod runbook;
mod tools;
