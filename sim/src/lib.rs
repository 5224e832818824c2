//! A local Kubernetes control plane and simulated clouds, for the tests and the demo.
//!
//! [`ControlPlane`] runs the real etcd and kube-apiserver. [`Cloud`] holds groups of machines and serves
//! them over each cloud's own wire protocol, and its [`Kubelet`] turns those machines into Nodes.
//! Everything listens on loopback.

mod api_proxy;
mod cloud;
mod control_plane;
mod fronts;
mod kubelet;
mod process;
mod reference;
mod sandbox;
mod tools;

pub use api_proxy::ApiProxy;
pub use cloud::{
    Call, Cause, Cloud, Ending, Fault, Group, GroupSpec, Key, Kind, LaunchFailure, Machine, MachineState,
    Notice, Outcome, Removal, Scope,
};
pub use control_plane::ControlPlane;
pub use fronts::{aws_event, shows_a_credential};
pub use kubelet::{Disruption, HOLD_ANNOTATION, Kubelet};
pub use process::{Process, free_port};
pub use reference::reference_pages;
pub use sandbox::Sandbox;
pub use tools::{tool, workspace};
