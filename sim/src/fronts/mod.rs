//! Each cloud's wire protocol, in front of the neutral core. To add one, give it a folder that
//! implements [`Front`], a [`Kind`], and a line in [`front`].

mod alibaba;
mod aws;
mod azure;
mod google;

use anyhow::Result;

pub use self::aws::aws_event;
use crate::cloud::{Cloud, MARKER};
pub(crate) use crate::cloud::{Front, Kind, Mount};

/// Whether a text holds a secret, a token or a private key of any cloud.
pub fn shows_a_credential(text: &str) -> bool {
    const JWT_CLAIMS: &str = ".eyJ";
    [MARKER, JWT_CLAIMS, &google::private_key_sample()].iter().any(|marker| text.contains(marker))
}

impl Cloud {
    pub async fn start() -> Result<Self> {
        Self::with_fronts(front).await
    }
}

fn front(kind: Kind) -> &'static dyn Front {
    match kind {
        Kind::Aws => &aws::AutoScaling,
        Kind::Eks => &aws::Eks,
        Kind::Aks => &azure::Aks,
        Kind::Gce => &google::Gce,
        Kind::Gke => &google::Gke,
        Kind::Alibaba => &alibaba::Ess,
    }
}
