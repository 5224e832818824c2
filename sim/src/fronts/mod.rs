//! Each cloud's wire protocol, in front of the neutral core. To add one, give it a folder that
//! implements [`Front`], and a line in `kinds!`.

mod alibaba;
mod aws;
mod azure;
mod google;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::{Router, response::Response};
use serde_json::Value;
use tokio::task::JoinSet;

use crate::cloud::{Call, Core, Fault, GroupState, Identity, Key, MARKER};

/// Whether a text holds a secret, a token or a private key of any cloud.
pub fn shows_a_credential(text: &str) -> bool {
    const JWT_CLAIMS: &str = ".eyJ";
    [MARKER, JWT_CLAIMS, &google::private_key_sample()].iter().any(|marker| text.contains(marker))
}

macro_rules! kinds {
    ($($kind:ident => $front:path,)+) => {
        /// A kind of group, named like its block in a pool's spec.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind,)+
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)+];

            pub(crate) fn front(self) -> &'static dyn Front {
                match self {
                    $(Self::$kind => &$front,)+
                }
            }
        }
    };
}

kinds! {
    Aws => aws::AutoScaling,
    Eks => aws::Eks,
    Aks => azure::Aks,
    Gce => google::Gce,
    Gke => google::Gke,
    Alibaba => alibaba::Ess,
}

impl Kind {
    /// The name of its block in a pool's spec.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// What a front adds to a cloud.
pub(crate) struct Mount {
    /// Merged with those of the other fronts, on the cloud's one listener.
    pub routes: Router,
    /// Endpoints and explicit credentials, in the variables that the cloud's clients read.
    pub env: BTreeMap<String, String>,
}

pub(crate) trait Front: Sync {
    /// Called once for each cloud, which listens at `url`. Handlers answer through [`Core::serve`].
    /// A front that needs a listener of its own runs it in `tasks`.
    fn mount(&self, core: &Arc<Core>, url: &str, key: &Key, tasks: &mut JoinSet<()>) -> Result<Mount>;

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String>;

    fn spec_block(&self, group: &GroupState) -> Value;

    fn default_region(&self) -> &'static str;

    fn zone(&self, region: &str, index: u8) -> String;

    /// Names a machine that is being launched. No two Nodes of any cloud may share a name.
    fn name_machine(&self, group: &mut GroupState, zone: &str) -> Identity;

    /// The cloud's own error for throttling, bad or expired credentials, a missing permission or a
    /// server error. The core plays the other faults.
    fn spell(&self, fault: Fault, call: &Call) -> Response;

    fn has_clusters(&self) -> bool {
        false
    }

    /// Whether a group is made of one smaller group for each zone.
    fn has_target_per_zone(&self) -> bool {
        false
    }

    /// Moves long-running operations along, on every tick of the clock.
    fn advance(&self, _group: &mut GroupState, _now: Instant) {}
}
