//! Times that come round: those with other bounds, and those in which machines may be replaced.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [differing_ends()]))]
pub struct Window {
    /// When it begins, as a CronJob's schedule: minute, hour, day, month and weekday.
    #[schemars(length(max = 128), extend("x-kubernetes-validations" = cron_rule()))]
    pub start: String,
    /// When it ends, likewise. Where the two coincide, the end wins.
    #[schemars(length(max = 128), extend("x-kubernetes-validations" = cron_rule()))]
    pub end: String,
    /// A name such as Europe/Berlin. Unset means UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [differing_ends(), {
    "rule": "has(self.minReplicas) || has(self.maxReplicas)",
    "message": "set minReplicas, maxReplicas or both",
}, {
    "rule": "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",
    "message": "minReplicas is above maxReplicas",
}]))]
pub struct Schedule {
    /// What status calls it.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    #[serde(flatten)]
    pub window: Window,
    /// Stands in for the spec's minReplicas meanwhile, and wins over its maxReplicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 10_000))]
    pub min_replicas: Option<u32>,
    /// Stands in for the spec's maxReplicas meanwhile, and wins over its minReplicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 10_000))]
    pub max_replicas: Option<u32>,
}

/// Its name, and what it does.
impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} holds the pool ", self.name)?;
        match (self.min_replicas, self.max_replicas) {
            (Some(min), Some(max)) if min < max => write!(formatter, "between {min} and {max}"),
            (Some(_), Some(count)) | (None, Some(count @ 0)) => write!(formatter, "at {count}"),
            (None, Some(max)) => write!(formatter, "at {max} or fewer"),
            (min, None) => write!(formatter, "at {} or more", min.unwrap_or(0)),
        }
    }
}

fn differing_ends() -> Value {
    json!({"rule": "self.start != self.end", "message": "start and end are the same, so it would never begin"})
}

/// Other dialects' seconds, years, `L`, `W` and `#` are refused, as in a CronJob.
fn cron_rule() -> Value {
    let value = "([0-9]{1,2}|[A-Za-z]{3})";
    let item = format!("{value}(-{value})?(/[0-9]{{1,2}})?");
    let field = format!("([*?](/[0-9]{{1,2}})?|{item}(,{item})*)");
    let form =
        format!("^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|{field}( +{field}){{4}}) *$");
    json!([{
        "rule": format!("self.matches('{form}')"),
        "message": "use five cron fields, such as \"0 20 * * MON-FRI\"; the zone goes in timeZone",
    }])
}
