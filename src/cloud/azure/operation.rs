//! Long-running operations. The handle is the link that ARM gave for polling, unchanged.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::arm::Arm;
use super::fault::{self, Error};
use super::limits::{Limit, Patience};
use crate::cloud::http::Reply;
use crate::model::{Fault, FaultKind, Operation, Progress};

/// A subscription may poll twice a second in all, and AKS does not say how often is enough.
const SLOWEST_PACE: Duration = Duration::from_secs(30);

/// What an `Azure-AsyncOperation` link answers. A `Location` link answers with the resource instead.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    start_time: Option<String>,
    status: Option<String>,
    error: Option<Error>,
}

/// The operation that a write began. Even a 200 may have one.
pub fn begun(reply: Reply) -> Result<Option<Operation>, Fault> {
    let reply = fault::check(reply)?;
    let link = reply.header("azure-asyncoperation").or(reply.header("location"));
    Ok(link.map(|link| Operation(link.to_owned())))
}

pub async fn progress(arm: &Arm, operation: &Operation) -> Result<Progress, Fault> {
    let url = arm.endpoint.link(&operation.0)?;
    if !is_operation(&url, &arm.subscription) {
        return Err(Fault::refused("the link is not to an AKS operation in this subscription"));
    }
    arm.admit(Limit::Operations, Patience::Fails).await?;
    arm.get("OperationStatus_Get", url, Patience::Fails, |reply| read(&reply, Timestamp::now())).await
}

fn is_operation(url: &Url, subscription: &str) -> bool {
    let path = url.path().to_ascii_lowercase();
    path.starts_with(&format!("/subscriptions/{subscription}/"))
        && path.contains("/providers/microsoft.containerservice/")
        && path.rsplit('/').nth(1).is_some_and(|collection| collection.starts_with("operation"))
}

fn read(reply: &Reply, now: Timestamp) -> Result<Progress, Fault> {
    let running = |pace| Progress::Running { retry_after: reply.retry_after().or(Some(pace)) };
    match reply.status {
        StatusCode::ACCEPTED => return Ok(running(SLOWEST_PACE)),
        StatusCode::NOT_FOUND => return Ok(Progress::Done),
        StatusCode::FORBIDDEN => {
            let Fault { kind, message } = fault::of_reply(reply);
            return Err(Fault::new(
                kind,
                format!("this takes the role on the cluster's resource group: {message}"),
            ));
        }
        status if !status.is_success() => return failure(reply).map(Progress::Failed),
        _ if reply.body.is_empty() => return Ok(Progress::Done),
        _ => {}
    }
    let Report { start_time, status, error } = reply.json_without_nulls()?;
    Ok(match status.map(|status| status.to_ascii_lowercase()).as_deref() {
        None | Some("succeeded") => Progress::Done,
        Some(end @ ("failed" | "canceled")) => {
            let plain = || Fault::refused(format!("the operation ended as {end}"));
            let fault = error.map_or_else(plain, |error| error.fault(FaultKind::Refused));
            if end == "canceled" { Progress::Cancelled(fault) } else { Progress::Failed(fault) }
        }
        Some(_) => running(
            Progress::pace(start_time.and_then(|time| time.parse().ok()), now).unwrap_or(SLOWEST_PACE),
        ),
    })
}

/// A `Location` link answers with the operation's own error, which has to be told from that of the poll.
fn failure(reply: &Reply) -> Result<Fault, Fault> {
    let is_of_operation = |error: &Error| match reply.status.as_u16() {
        400 | 409 | 412 => true,
        500 => error.code != "InternalServerError",
        _ => false,
    };
    let error = Error::in_reply(reply).filter(is_of_operation);
    error.map(|error| error.fault(FaultKind::Refused)).ok_or_else(|| fault::of_reply(reply))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn reply(status: StatusCode, body: Value) -> Reply {
        Reply { status, headers: Default::default(), body: body.to_string().into_bytes() }
    }

    #[test]
    fn a_long_operation_is_polled_ever_less_often_whatever_it_calls_its_state() {
        let start = Timestamp::UNIX_EPOCH;
        let reply = reply(StatusCode::OK, json!({"status": "ReconcilingSomething", "startTime": start}));
        let next = |&second: &u64| match read(&reply, start + Duration::from_secs(second)) {
            Ok(Progress::Running { retry_after }) => {
                Some(second + retry_after.unwrap_or_default().as_secs().max(1))
            }
            _ => None,
        };
        let polls: Vec<_> = std::iter::successors(Some(0), next).take(9).collect();
        assert_eq!(polls, [0, 1, 2, 4, 8, 16, 32, 62, 92]);
    }

    #[test]
    fn a_poll_that_is_forbidden_says_where_the_role_is_lacking() {
        let reply = reply(StatusCode::FORBIDDEN, json!({"error": {"code": "AuthorizationFailed"}}));
        let fault = read(&reply, Timestamp::UNIX_EPOCH).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Permission);
        assert!(fault.message.contains("the cluster's resource group"), "{fault}");
    }

    #[test]
    fn only_a_link_to_an_operation_of_this_subscription_is_followed() {
        let is_followed = |path: &str| is_operation(&format!("https://arm.test{path}").parse().unwrap(), "s");
        let aks = "providers/Microsoft.ContainerService";
        assert!(is_followed(&format!("/subscriptions/S/{aks}/locations/eastus/operationresults/1")));
        assert!(!is_followed(&format!("/subscriptions/other/{aks}/locations/eastus/operations/1")));
        assert!(!is_followed(&format!("/subscriptions/s/{aks}/locations/eastus/operations/../../x")));
        assert!(!is_followed("/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/1"));
    }
}
