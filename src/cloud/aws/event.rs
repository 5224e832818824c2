//! What EventBridge says of a machine.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;

use crate::model::Warning;

/// The event gives no deadline.
const SPOT_NOTICE: Duration = Duration::from_mins(2);

/// Each instance's ID, with its warning. Anything that is not understood has none.
pub fn warnings(body: &str) -> Vec<(String, Warning)> {
    let event = serde_json::from_str(body).unwrap_or_default();
    let Some((ids, warning)) = read(&event) else { return Vec::new() };
    ids.into_iter().filter_map(Value::as_str).map(|id| (id.to_owned(), warning)).collect()
}

fn read(event: &Value) -> Option<(Vec<&Value>, Warning)> {
    let detail = &event["detail"];
    match (event["source"].as_str()?, event["detail-type"].as_str()?) {
        ("aws.ec2", "EC2 Spot Instance Interruption Warning") => {
            let end = event["time"].as_str()?.parse::<Timestamp>().ok()?.checked_add(SPOT_NOTICE).ok()?;
            Some((vec![&detail["instance-id"]], Warning::Spot(Some(end))))
        }
        ("aws.health", "AWS Health Event") if stops_machines(detail) => {
            let start = DateTimeParser::new().parse_timestamp(detail["startTime"].as_str()?).ok()?;
            let entities = detail["affectedEntities"].as_array()?.iter();
            Some((entities.map(|entity| &entity["entityValue"]).collect(), Warning::Maintenance(start)))
        }
        ("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action") => {
            Some((vec![&detail["EC2InstanceId"]], Warning::Held))
        }
        _ => None,
    }
}

fn stops_machines(detail: &Value) -> bool {
    detail["service"] == "EC2"
        && detail["eventTypeCategory"] == "scheduledChange"
        && detail["statusCode"] != "closed"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_end_that_is_coming_is_a_warning() {
        let at = "2026-06-03T10:02:00Z".parse().unwrap();
        let event = |source: &str, kind: &str, detail: Value| {
            json!({"source": source, "detail-type": kind, "time": "2026-06-03T10:00:00Z", "detail": detail})
                .to_string()
        };
        let ec2 = |kind| event("aws.ec2", kind, json!({"instance-id": "i-1"}));
        let health = |category: &str, status: &str| {
            let detail = json!({
                "service": "EC2", "eventTypeCategory": category, "statusCode": status,
                "startTime": "Wed, 3 Jun 2026 10:02:00 GMT", "affectedEntities": [{"entityValue": "i-1"}, {}],
            });
            event("aws.health", "AWS Health Event", detail)
        };
        let held = event(
            "aws.autoscaling",
            "EC2 Instance-terminate Lifecycle Action",
            json!({"EC2InstanceId": "i-1"}),
        );
        for (body, expected) in [
            (ec2("EC2 Spot Instance Interruption Warning"), Some(Warning::Spot(Some(at)))),
            (ec2("EC2 Instance Rebalance Recommendation"), None),
            (health("scheduledChange", "upcoming"), Some(Warning::Maintenance(at))),
            (health("scheduledChange", "closed"), None),
            (health("issue", "open"), None),
            (held, Some(Warning::Held)),
            (event("aws.ec2", "EC2 Spot Instance Interruption Warning", json!([1])), None),
            ("[".repeat(10_000), None),
        ] {
            assert_eq!(
                warnings(&body),
                Vec::from_iter(expected.map(|it| ("i-1".to_owned(), it))),
                "{body:.200}"
            );
        }
    }
}
