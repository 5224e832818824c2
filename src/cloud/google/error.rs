//! Google's errors, from a reply or from an operation, classed by what happens next.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Fault, FaultKind};

/// An error that some calls expect, and that is then an answer.
#[derive(Clone, Copy)]
pub enum Expected {
    NotFound,
    AlreadyExists,
}

/// Compute Engine and GKE each fill in some of these fields, and others in an operation.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Error {
    message: String,
    /// A word, or a number that says nothing more than the other fields.
    code: Value,
    status: String,
    reason: String,
    errors: Vec<Error>,
}

impl Error {
    pub fn is(&self, expected: Expected) -> bool {
        self.has_code(match expected {
            Expected::NotFound => "notfound",
            Expected::AlreadyExists => "alreadyexists",
        })
    }

    /// Of a GKE operation, whose code is gRPC's. It says that one was aborted when someone has cancelled it.
    pub fn is_cancellation(&self) -> bool {
        self.code == 1 || self.message.to_lowercase().starts_with("operation was aborted")
    }

    /// `otherwise` is the class by the HTTP status, which misleads: a 403 can be throttling, and a 400 a wait.
    pub fn fault(&self, otherwise: FaultKind) -> Fault {
        let words = self.words();
        let says = |phrase| words.to_lowercase().contains(phrase);
        if says("incompatible operation") || says("too many operations") || says("wait and try again") {
            // GKE's own words name an operation, which is another each time.
            return Fault::new(FaultKind::Busy, "the cluster is running another operation");
        }
        let kind = if self.has_code("ratelimitexceeded") && !matches!(otherwise, FaultKind::Throttled { .. })
        {
            FaultKind::Throttled { retry_after: None }
        } else if self.has_code("notready") {
            FaultKind::Busy
        } else if ["quotaexceeded", "poolexhausted", "insufficientcapacity"]
            .iter()
            .any(|it| self.has_code(it))
            || says("insufficient") && says("quota")
            || says("stockout")
        {
            FaultKind::Capacity
        } else {
            otherwise
        };
        Fault::new(kind, words)
    }

    /// Google's explanation, without the reference number that ends that of an internal error.
    pub fn words(&self) -> String {
        match (self.message.split(" (Code: ").next().unwrap_or_default(), self.errors.first()) {
            ("", Some(first)) => first.words(),
            ("", None) => "no reason was given".to_owned(),
            (message, _) => message.to_owned(),
        }
    }

    /// A reply's `resourceNotReady` is an operation's `RESOURCE_NOT_READY`.
    fn has_code(&self, part: &str) -> bool {
        let codes = [self.code.as_str().unwrap_or_default(), &self.status, &self.reason];
        codes.iter().any(|code| code.replace('_', "").to_lowercase().contains(part))
            || self.errors.iter().any(|error| error.has_code(part))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fault(error: Value) -> Fault {
        Error::deserialize(error).unwrap().fault(FaultKind::Permission)
    }

    #[test]
    fn a_spent_quota_is_not_a_missing_permission() {
        for error in [
            json!({"code": 403, "errors": [{"reason": "quotaExceeded"}]}),
            json!({"errors": [{"code": "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS"}]}),
            json!({"status": "PERMISSION_DENIED", "message": "Insufficient regional quota to satisfy request"}),
        ] {
            assert_eq!(fault(error).kind, FaultKind::Capacity);
        }
    }

    #[test]
    fn a_busy_cluster_is_one_steady_wait_in_either_spelling() {
        let [one, other] = [
            json!({"code": 400, "message": "Cluster is running incompatible operation operation-17."}),
            json!({"code": 429, "message": "Too many operations", "errors": [{"reason": "rateLimitExceeded"}]}),
        ]
        .map(fault);
        assert_eq!((one.kind, one), (FaultKind::Busy, other));
    }

    #[test]
    fn a_message_loses_its_reference_number() {
        assert_eq!(fault(json!({"message": "Internal error. (Code: '5f3a')"})).message, "Internal error.");
    }
}
