//! Updates: EKS's long-running operations.

use aws_sdk_eks::types::{Update, UpdateStatus, UpdateType};
use jiff::Timestamp;

use super::read::NOT_FOUND;
use crate::api::block::eks::Eks;
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::{send_unless, steady};
use crate::cloud::aws::timestamp;
use crate::model::{Fault, Operation, Progress};

const LONGEST_ID: usize = 64;

pub async fn progress(client: &Client, block: &Eks, Operation(id): &Operation) -> Result<Progress, Fault> {
    if !(1..=LONGEST_ID).contains(&id.len()) || !id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
    {
        return Err(Fault::refused("the operation in status is not the ID of an EKS update"));
    }
    let request = client.services().await.eks.describe_update();
    let request = request.name(&block.cluster).nodegroup_name(&block.node_group).update_id(id);
    let update = send_unless(NOT_FOUND, "DescribeUpdate", request.send()).await?.and_then(|it| it.update);
    let progress = update.as_ref().map_or(Progress::Done, progress_of);
    let is_upgrade = update.as_ref().is_some_and(|it| it.r#type == Some(UpdateType::VersionUpdate));
    match progress {
        Progress::Running { .. } if is_upgrade => {}
        // It may have been sent before a restart.
        Progress::Running { .. } => client.own_updates.begin(block),
        Progress::Done | Progress::Failed(_) | Progress::Cancelled(_) => client.own_updates.end(block),
    }
    Ok(progress)
}

pub(super) fn progress_of(update: &Update) -> Progress {
    match update.status() {
        Some(UpdateStatus::InProgress) => {
            let started = update.created_at().and_then(timestamp);
            Progress::Running { retry_after: Progress::pace(started, Timestamp::now()) }
        }
        Some(status @ (UpdateStatus::Failed | UpdateStatus::Cancelled)) => {
            let errors = update.errors().iter().map(|error| {
                let code = error.error_code().map_or("Error", |code| code.as_str());
                format!("; {code}: {}", steady(error.error_message().unwrap_or_default()))
            });
            let fault = Fault::refused(format!("EKS's update is {status}{}", errors.collect::<String>()));
            if *status == UpdateStatus::Cancelled {
                Progress::Cancelled(fault)
            } else {
                Progress::Failed(fault)
            }
        }
        _ => Progress::Done,
    }
}
