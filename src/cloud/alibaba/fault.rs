//! Alibaba's errors. They are classed by code, since their HTTP statuses say little: throttling is a 400,
//! and an unknown key a 404.

use std::time::Duration;

use serde::Deserialize;

use crate::cloud::http::Reply;
use crate::model::{Fault, FaultKind};

pub struct Refusal {
    pub code: String,
    message: String,
    kind: FaultKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Body {
    code: String,
    #[serde(default)]
    message: String,
}

impl Refusal {
    /// Nothing for a success.
    pub fn of(reply: &Reply) -> Option<Self> {
        if reply.status.is_success() {
            return None;
        }
        let plain = |_| Body { code: format!("HTTP {}", reply.status.as_u16()), message: String::new() };
        let Body { code, message } = reply.json().unwrap_or_else(plain);
        let kind = match code.split('.').next().unwrap_or_default() {
            "Throttling" => {
                let millis = reply.header("x-acs-retry-after").and_then(|millis| millis.parse().ok());
                FaultKind::Throttled { retry_after: millis.map(Duration::from_millis) }
            }
            "IncompleteSignature"
            | "InvalidAccessKeyId"
            | "InvalidSecurityToken"
            | "InvalidTimeStamp"
            | "MissingSecurityToken"
            | "SignatureDoesNotMatch" => FaultKind::Credentials,
            "Forbidden" | "NoPermission" => FaultKind::Permission,
            "IncorrectScalingGroupStatus" | "ScalingActivityInProgress" => FaultKind::Busy,
            _ => reply.fault_kind(),
        };
        Some(Self { code, message, kind })
    }

    /// Only the code is kept of a complaint about credentials: its message may quote the whole request.
    pub fn fault(self) -> Fault {
        match self.kind {
            FaultKind::Credentials => Fault::credentials(self.code),
            kind => Fault::new(kind, words(&self.code, &self.message)),
        }
    }

    /// For a request for credentials, where every clear no is about them.
    pub fn of_credentials(self) -> Fault {
        let fault = Fault::new(self.kind, self.code);
        if fault.is_transient() { fault } else { Fault::credentials(fault.message) }
    }
}

/// A listing that a read can do without. Only throttling is a fault.
pub fn unless_throttled<T>(listing: &Result<T, Fault>) -> Result<Option<&T>, Fault> {
    match listing {
        Err(fault) if fault.is_throttling() => Err(fault.clone()),
        _ => Ok(listing.as_ref().ok()),
    }
}

/// A code and its message, less the request ID that some messages end with.
pub fn words(code: &str, message: &str) -> String {
    let lowercase = message.to_ascii_lowercase();
    let end = ["requestid", "request id"].into_iter().filter_map(|label| lowercase.find(label)).min();
    let message = message[..end.unwrap_or(message.len())].trim_end_matches([' ', ',', '(', '[']);
    [code, message].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use reqwest::StatusCode;
    use serde_json::json;

    use super::*;

    fn fault(code: &str, message: &str) -> Fault {
        let body = json!({"Code": code, "Message": message, "RequestId": "1"}).to_string().into();
        let headers = [("x-acs-retry-after".parse().unwrap(), 1500.into())].into_iter().collect();
        Refusal::of(&Reply { status: StatusCode::BAD_REQUEST, headers, body }).unwrap().fault()
    }

    #[test]
    fn a_quoted_request_is_not_repeated() {
        let fault = fault("SignatureDoesNotMatch", "server CanonicalRequest is [x-acs-security-token:CAIS]");
        assert_eq!(fault, Fault::credentials("SignatureDoesNotMatch"));
    }

    #[test]
    fn a_request_id_is_left_out() {
        assert_eq!(fault("Denied", "Not now. (RequestId: 7C41)"), Fault::refused("Denied: Not now."));
    }

    #[test]
    fn the_pause_after_throttling_is_in_milliseconds() {
        let retry_after = Some(Duration::from_millis(1500));
        assert_eq!(fault("Throttling.User", "").kind, FaultKind::Throttled { retry_after });
    }
}
