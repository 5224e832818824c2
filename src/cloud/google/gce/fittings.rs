//! Reads and changes a group's routes and disks.

use std::collections::BTreeSet;
use std::time::Duration;

use ipnet::Ipv4Net;
use tokio::sync::OnceCell;

use super::{disks, routes, vms};
use crate::api::block::gce::Gce;
use crate::cloud::Subject;
use crate::cloud::google::client::Client;
use crate::cloud::google::manager::Manager;
use crate::cloud::google::operation::Write;
use crate::cloud::throttle;
use crate::model::{Fault, Fitting, Group};

/// The read of a group's size waits for these.
const PATIENCE: Duration = Duration::from_secs(5);

/// The project's routes, listed once for all the groups of a round.
pub struct Listing {
    ranges: BTreeSet<Ipv4Net>,
    routes: OnceCell<Result<Vec<routes::Listed>, Fault>>,
}

/// What a write needs from the read.
#[derive(Default)]
pub struct Known {
    vms: vms::Vms,
    sources: disks::Sources,
}

impl Listing {
    pub fn new<'a>(subjects: impl Iterator<Item = &'a Subject>) -> Self {
        Self {
            ranges: subjects.flat_map(|subject| subject.pod_ranges.clone()).collect(),
            routes: OnceCell::new(),
        }
    }
}

async fn in_time<T>(read: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    throttle::within(PATIENCE, read).await.map_err(|_| Fault::unreachable("the listing took too long"))?
}

pub async fn look_up(
    client: &Client,
    listing: &Listing,
    block: &Gce,
    subject: &Subject,
    manager: &Manager,
    group: &mut Group,
) -> Known {
    let (has_routes, has_disks) =
        (!subject.pod_ranges.is_empty(), !block.disks.is_empty() || subject.owns_disks);
    if !has_routes && !has_disks {
        return Known::default();
    }
    let listed = async {
        if has_routes {
            Some(listing.routes.get_or_init(|| in_time(routes::list(client, &listing.ranges))).await)
        } else {
            None
        }
    };
    let own = async {
        match in_time(vms::read(client, &group.machines)).await {
            Ok(vms) => (in_time(disks::read(client, block, &group.machines, &vms)).await, Ok(vms)),
            Err(fault) => (Err(fault.clone()), Err(fault)),
        }
    };
    let (listed, (disks, vms)) = tokio::join!(listed, own);
    let view = |listed: &Result<Vec<_>, Fault>| {
        Ok(routes::view(listed.as_ref().map_err(Clone::clone)?, manager, vms.as_ref().map_err(Clone::clone)?))
    };
    group.routes = listed.map(view);
    let sources = disks.as_ref().map(|(_, sources)| sources.clone()).unwrap_or_default();
    group.disks = has_disks.then(|| disks.map(|(disks, _)| disks));
    Known { vms: vms.unwrap_or_default(), sources }
}

pub fn write(manager: &Manager, known: &Known, fitting: &Fitting) -> Result<Write, Fault> {
    match fitting {
        Fitting::Route(machine, range) => routes::insert(manager, &known.vms, machine, *range),
        Fitting::Unroute(name) => Ok(routes::delete(manager, name)),
        Fitting::Attach(machine, mount) => {
            disks::attach(&manager.link.project, &known.sources, machine, mount)
        }
        Fitting::Detach(machine, mount) => Ok(disks::detach(&manager.link.project, machine, mount)),
    }
}
