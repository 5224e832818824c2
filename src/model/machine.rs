//! A member of a group.

use std::fmt;

/// A machine's ID, as Kubernetes knows it in `spec.providerID`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderId(pub String);

/// A provider ID without what varies between those who write it: letter case, and the scheme.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MachineKey(String);

impl MachineKey {
    pub fn of(provider_id: &str) -> Self {
        let path = provider_id.split_once("://").map_or(provider_id, |(_scheme, path)| path);
        Self(path.to_ascii_lowercase())
    }
}

impl ProviderId {
    pub fn key(&self) -> MachineKey {
        MachineKey::of(&self.0)
    }
}

impl fmt::Display for ProviderId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub provider_id: ProviderId,
    /// What the cloud calls it, in messages and when it is removed.
    pub name: String,
    /// Empty where the cloud gives none.
    pub zone: String,
    pub phase: Phase,
    /// The phase in the cloud's own words.
    pub state: String,
    /// The cloud was told not to pick this machine when scaling in.
    pub protected: bool,
    /// Leaving the group does not end this machine.
    pub outlives_group: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Joining,
    Running,
    /// Unhealthy or stopped. It may still be running pods.
    Failed,
    /// Set aside by someone. It is a member, but does not count toward the target.
    Parked,
    Leaving,
}

impl Machine {
    pub fn is_member(&self) -> bool {
        self.phase != Phase::Leaving
    }

    /// Whether it fills one place of the group's target.
    pub fn counts(&self) -> bool {
        !matches!(self.phase, Phase::Leaving | Phase::Parked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_machine_share_a_key() {
        assert_eq!(MachineKey::of("alicloud://cn-beijing.i-1"), MachineKey::of("cn-beijing.i-1"));
        assert_eq!(
            MachineKey::of("azure:///groups/MC_Prod/vms/0"),
            MachineKey::of("azure:///groups/mc_prod/vms/0")
        );
    }

    #[test]
    fn machines_that_share_a_last_segment_do_not() {
        assert_ne!(MachineKey::of("azure:///sets/a/vms/0"), MachineKey::of("azure:///sets/b/vms/0"));
    }
}
