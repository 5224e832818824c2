//! Scaling activities, in which ESS does its work and records what came of it.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::client::Client;
use super::fault::words;
use super::groups::{self, ScalingGroup};
use super::listing::{self, Listed};
use super::params::Params;
use crate::model::{Fault, FaultKind, Operation, Progress};

/// An older failure is not the reason why machines are lacking now.
const FAILURE_IS_CURRENT: SignedDuration = SignedDuration::from_hours(1);

/// The reply to a write that may start an activity.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Started {
    scaling_activity_id: Option<String>,
}

impl Started {
    pub fn operation(self) -> Option<Operation> {
        self.scaling_activity_id.filter(|id| !id.is_empty()).map(Operation)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Activity {
    scaling_activity_id: String,
    #[serde(default)]
    description: String,
    status_code: String,
    status_message: Option<String>,
    error_code: Option<String>,
    error_message: Option<String>,
    end_time: Option<String>,
}

impl Activity {
    fn failure(&self) -> Option<Fault> {
        let ending = match self.status_code.as_str() {
            "Warning" => "succeeded only in part",
            "Failed" => "failed",
            "Rejected" => "was rejected",
            _ => return None,
        };
        let code = self.error_code.as_deref().unwrap_or_default();
        let message =
            [&self.error_message, &self.status_message].into_iter().flatten().find(|it| !it.is_empty());
        let why = words(code, message.map_or("ESS gave no reason", String::as_str));
        let lacks_capacity = ["Quota", "NoStock"].iter().any(|word| code.contains(word));
        let kind = if lacks_capacity { FaultKind::Capacity } else { FaultKind::Refused };
        Some(Fault::new(kind, format!("the scaling activity {ending}: {why}")))
    }

    fn launch_failure(&self) -> Option<String> {
        let is_removal = self.description.starts_with("Remove");
        self.failure().filter(|_| !is_removal && !self.is_old()).map(|fault| fault.message)
    }

    fn is_old(&self) -> bool {
        let ended = self.end_time.as_deref().and_then(|time| time.parse::<Timestamp>().ok());
        ended.is_some_and(|ended| Timestamp::now().duration_since(ended) > FAILURE_IS_CURRENT)
    }
}

impl Listed for Activity {
    const ACTION: &str = "DescribeScalingActivities";
    const ITEMS: &str = "/ScalingActivities";

    fn id(&self) -> &str {
        &self.scaling_activity_id
    }
}

pub async fn progress(client: &Client, Operation(id): &Operation) -> Result<Progress, Fault> {
    if id.len() > 64 || !id.starts_with("asa-") {
        return Err(Fault::refused("the operation in status is not a scaling activity"));
    }
    let filter = Params::default().with_list("ScalingActivityIds", [id]);
    Ok(match listing::all::<Activity>(client, filter).await?.pop() {
        Some(activity) if activity.status_code == "InProgress" => Progress::Running { retry_after: None },
        activity => activity.and_then(|it| it.failure()).map_or(Progress::Done, Progress::Failed),
    })
}

/// It costs a call for each group. Only throttling is a fault.
pub async fn launch_failure(client: &Client, group: &ScalingGroup) -> Result<Option<String>, Fault> {
    if group.suspended_processes.iter().any(|process| process == "ScaleOut") {
        let why = "its ScaleOut process is suspended. Resume that in ESS; the operator does not.";
        return Ok(Some(why.into()));
    }
    match listing::page::<Activity>(client, groups::only(&group.id), 1, 1).await {
        Ok(page) => Ok(page.items.first().and_then(Activity::launch_failure)),
        Err(fault) if fault.is_throttling() => Err(fault),
        Err(fault) => {
            tracing::warn!(%fault, group = group.id, "cannot tell why machines are lacking");
            Ok(None)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_failed_removal_is_no_failed_launch() {
        let failure = |description| {
            let activity =
                json!({"ScalingActivityId": "asa-1", "StatusCode": "Failed", "Description": description});
            from_value::<Activity>(activity).unwrap().launch_failure()
        };
        assert!(failure(r#"Add "1" ECS instance"#).is_some());
        assert_eq!(failure(r#"Remove "1" ECS instance"#), None);
    }

    #[test]
    fn the_age_of_an_activity_is_read_from_a_time_without_seconds() {
        let activity =
            json!({"ScalingActivityId": "asa-1", "StatusCode": "Failed", "EndTime": "2020-09-10T09:54Z"});
        assert!(from_value::<Activity>(activity).unwrap().is_old());
    }
}
