//! Long-running operations. The handle is the link that ARM gave for polling, unchanged.

use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::arm::Arm;
use super::fault::{self, Error};
use super::limits::{Limit, Patience};
use crate::cloud::http::Reply;
use crate::model::{Fault, FaultKind, Operation, Progress};

/// What an `Azure-AsyncOperation` link answers. A `Location` link answers with the resource instead.
#[derive(Deserialize)]
struct Report {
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
    arm.get("OperationStatus_Get", url, Patience::Fails, read).await
}

fn is_operation(url: &Url, subscription: &str) -> bool {
    let path = url.path().to_ascii_lowercase();
    path.starts_with(&format!("/subscriptions/{subscription}/"))
        && path.contains("/providers/microsoft.containerservice/")
        && path.rsplit('/').nth(1).is_some_and(|collection| collection.starts_with("operation"))
}

fn read(reply: Reply) -> Result<Progress, Fault> {
    let running = Progress::Running { retry_after: reply.retry_after() };
    match reply.status {
        StatusCode::ACCEPTED => return Ok(running),
        StatusCode::NOT_FOUND => return Ok(Progress::Done),
        status if !status.is_success() => return failure(&reply).map(Progress::Failed),
        _ if reply.body.is_empty() => return Ok(Progress::Done),
        _ => {}
    }
    let Report { status, error } = reply.json()?;
    Ok(match status.map(|status| status.to_ascii_lowercase()).as_deref() {
        None | Some("succeeded") => Progress::Done,
        Some(end @ ("failed" | "canceled")) => Progress::Failed(match error {
            Some(error) => error.fault(FaultKind::Refused),
            None => Fault::refused(format!("the operation ended as {end}")),
        }),
        Some(_) => running,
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
    use super::*;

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
