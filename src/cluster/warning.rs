//! What AKS and GKE write on a Node before they take its machine away.

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::slim::{Condition, SlimNode};
use crate::model::Warning;

const AKS_CONDITION: &str = "VMEventScheduled";
const GKE_TIME_LABEL: &str = "cloud.google.com/scheduled-maintenance-time";
const GKE_LAST_TAINT: &str = "cloud.google.com/impending-node-termination";

/// `created` stands in for a time that has come, and is not given.
pub fn of(node: &SlimNode, created: Timestamp) -> Option<Warning> {
    let aks = node.status.conditions.iter().find(|it| it.r#type == AKS_CONDITION && it.status == "True");
    aks.and_then(|condition| of_aks(condition, created))
        .or_else(|| of_gke(node, created).map(Warning::Maintenance))
}

/// The kind and the time are only in the message. A freeze is a pause of seconds, and `Terminate` is AKS's own
/// scale-in, which it drains for.
fn of_aks(condition: &Condition, created: Timestamp) -> Option<Warning> {
    let (heading, rest) = condition.message.split_once(':')?;
    let time =
        rest.split('.').next().and_then(|time| DateTimeParser::new().parse_timestamp(time.trim()).ok());
    let announced = condition.last_transition_time.as_ref().map_or(created, |time| time.0);
    match heading.split_whitespace().next()? {
        "Preempt" => Some(Warning::Spot(time)),
        "Reboot" | "Redeploy" => Some(Warning::Maintenance(time.unwrap_or(announced))),
        _ => None,
    }
}

fn of_gke(node: &SlimNode, created: Timestamp) -> Option<Timestamp> {
    let taint = node.spec.taints.iter().find(|taint| taint.key == GKE_LAST_TAINT);
    let begun = taint.map(|taint| taint.time_added.as_ref().map_or(created, |time| time.0));
    begun.or_else(|| Timestamp::from_second(node.label(GKE_TIME_LABEL)?.parse().ok()?).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn only_what_stops_a_machine_is_a_warning() {
        let (at, past) = ("2025-02-26T10:13:13Z".parse::<Timestamp>().unwrap(), Timestamp::UNIX_EPOCH);
        let aks = |status: &str, message: &str| json!({"status": {"conditions": [{"type": AKS_CONDITION, "status": status, "message": message}]}});
        let scheduled =
            |kind| aks("True", &format!("{kind} Scheduled: Wed, 26 Feb 2025 10:13:13 GMT. See: the docs."));
        let label = |time: Value| json!({"metadata": {"labels": {GKE_TIME_LABEL: time}}});
        for (node, expected) in [
            (scheduled("Preempt"), Some(Warning::Spot(Some(at)))),
            (scheduled("Redeploy"), Some(Warning::Maintenance(at))),
            (scheduled("Reboot"), Some(Warning::Maintenance(at))),
            (scheduled("Freeze"), None),
            (scheduled("Terminate"), None),
            (aks("True", "Preempt Started: ."), Some(Warning::Spot(None))),
            (aks("True", "Reboot Started: ."), Some(Warning::Maintenance(past))),
            (aks("False", "Preempt Scheduled: ."), None),
            (label(at.as_second().to_string().into()), Some(Warning::Maintenance(at))),
            (label("soon".into()), None),
            (
                json!({"spec": {"taints": [{"key": GKE_LAST_TAINT, "effect": "NoSchedule"}]}}),
                Some(Warning::Maintenance(past)),
            ),
        ] {
            assert_eq!(of(&from_value(node.clone()).unwrap(), past), expected, "{node}");
        }
    }
}
