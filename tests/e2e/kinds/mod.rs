//! What is particular to each kind of group: its data for the contract suite, and its own tests.

pub mod aws;
