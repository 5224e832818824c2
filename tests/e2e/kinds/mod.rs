//! What is particular to each kind of group: its data for the contract suite, and its own tests.

pub mod aks;
pub mod alibaba;
pub mod aws;
pub mod eks;
pub mod gce;
pub mod gke;

pub const ALL: [crate::contract::Fixture; 6] =
    [aws::FIXTURE, eks::FIXTURE, aks::FIXTURE, gce::FIXTURE, gke::FIXTURE, alibaba::FIXTURE];
