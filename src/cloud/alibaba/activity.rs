//! Scaling activities, in which ESS does its work and records what came of it.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::client::Client;
use super::fault::words;
use super::groups::{self, ScalingGroup};
use super::listing::{self, Listed};
use super::params::Params;
use crate::model::{Fault, FaultKind, LaunchFailure, Operation, Progress};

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

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Activity {
    scaling_activity_id: String,
    description: String,
    status_code: String,
    status_message: String,
    error_code: String,
    error_message: String,
    /// One that succeeds in part has its causes only here.
    error_messages: Vec<Cause>,
    end_time: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Cause {
    code: String,
    message: String,
}

impl Activity {
    fn failure(&self) -> Option<Fault> {
        let ending = match self.status_code.as_str() {
            "Warning" => "succeeded only in part",
            "Failed" => "failed",
            "Rejected" => "was rejected",
            _ => return None,
        };
        let (code, message) = match self.error_messages.first() {
            Some(cause) if self.error_code.is_empty() => (&cause.code, &cause.message),
            _ => (&self.error_code, &self.error_message),
        };
        let message = [message, &self.status_message].into_iter().find(|it| !it.is_empty());
        let why = words(code, message.map_or("ESS gave no reason", String::as_str));
        let lacks_capacity = ["Quota", "NoStock"].iter().any(|word| code.contains(word));
        let kind = if lacks_capacity { FaultKind::Capacity } else { FaultKind::Refused };
        Some(Fault::new(kind, format!("the scaling activity {ending}: {why}")))
    }

    fn launch_failure(&self, now: Timestamp) -> Option<LaunchFailure> {
        // ESS cuts off the seconds. Rounded down, it could seem to precede the growth that it is about.
        let at = self
            .end_time
            .parse::<Timestamp>()
            .and_then(|at| at.checked_add(SignedDuration::from_secs(59)))
            .ok();
        let is_old = at.is_some_and(|at| now.duration_since(at) > FAILURE_IS_CURRENT);
        let fault = self.failure().filter(|_| !is_old && !self.description.starts_with("Remove"))?;
        Some(LaunchFailure { message: fault.message, at, needs_resending: false })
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

/// The IDs of a group's activities that have not ended.
pub async fn running(client: &Client, group: &str) -> Result<Vec<String>, Fault> {
    let running: Vec<Activity> =
        listing::all(client, groups::only(group).with("StatusCode", "InProgress")).await?;
    Ok(running.into_iter().map(|activity| activity.scaling_activity_id).collect())
}

/// It costs a call for each group. Only throttling is a fault.
pub async fn launch_failure(client: &Client, group: &ScalingGroup) -> Result<Option<LaunchFailure>, Fault> {
    if let Some(why) = group.suspension("ScaleOut") {
        return Ok(Some(why.into()));
    }
    match listing::page::<Activity>(client, groups::only(&group.id), 1, 1).await {
        Ok(page) => Ok(page.items.first().and_then(|latest| latest.launch_failure(Timestamp::now()))),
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
            from_value::<Activity>(activity).unwrap().launch_failure(Timestamp::UNIX_EPOCH)
        };
        assert!(failure(r#"Add "1" ECS instance"#).is_some());
        assert_eq!(failure(r#"Remove "1" ECS instance"#), None);
    }

    #[test]
    fn a_failure_is_dated_to_the_end_of_its_minute_and_forgotten_after_an_hour() {
        let activity: Activity =
            from_value(json!({"StatusCode": "Failed", "EndTime": "2020-09-10T09:54Z"})).unwrap();
        let at = |time: &str| format!("2020-09-10T{time}Z").parse::<Timestamp>().unwrap();
        assert_eq!(activity.launch_failure(at("10:00:00")).unwrap().at, Some(at("09:54:59")));
        assert_eq!(activity.launch_failure(at("11:00:00")), None);
    }

    #[test]
    fn a_launch_that_succeeds_in_part_names_its_cause() {
        let activity =
            json!({"StatusCode": "Warning", "ErrorMessages": [{"Code": "OperationDenied.NoStock"}]});
        let failure = from_value::<Activity>(activity).unwrap().launch_failure(Timestamp::UNIX_EPOCH);
        assert!(failure.unwrap().message.contains("OperationDenied.NoStock"));
    }
}
