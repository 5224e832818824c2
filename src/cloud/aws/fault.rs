//! Classes AWS's errors.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_autoscaling::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sts::operation::assume_role::AssumeRoleError;

use crate::cloud::call::{call, root_cause};
use crate::model::{Fault, FaultKind};

pub async fn send<T, E>(
    operation: &'static str,
    request: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<T, Fault>
where
    E: ProvideErrorMetadata + Error + 'static,
{
    // The SDK's futures are many kilobytes each.
    let request = Box::pin(request);
    call(operation, async { request.await.map_err(|error| classify(&error)) }).await
}

fn classify<E: ProvideErrorMetadata + Error + 'static>(error: &SdkError<E>) -> Fault {
    if let Some(code) = error.code() {
        let is_server_error =
            error.raw_response().is_some_and(|response| response.status().is_server_error());
        return Fault::new(kind(code, is_server_error), words(code, error.message()));
    }
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    let lacks_credentials = causes.clone().any(|cause| cause.is::<CredentialsError>());
    match causes.find_map(|cause| cause.downcast_ref::<SdkError<AssumeRoleError>>()) {
        Some(refusal) => {
            let fault = classify(refusal);
            Fault::new(fault.kind, format!("AssumeRole: {fault}"))
        }
        None if lacks_credentials => Fault::credentials(format!("no credentials: {}", root_cause(error))),
        None if error.raw_response().is_some() => Fault::unreachable("the reply could not be read"),
        None => Fault::unreachable(root_cause(error)),
    }
}

/// Only the first line: a signature error goes on to quote the request, session token included.
fn words(code: &str, message: Option<&str>) -> String {
    format!("{code}: {}", message.and_then(|message| message.lines().next()).unwrap_or_default())
}

fn kind(code: &str, is_server_error: bool) -> FaultKind {
    match code.trim_end_matches("Exception") {
        "InvalidClientTokenId"
        | "SignatureDoesNotMatch"
        | "IncompleteSignature"
        | "InvalidSignature"
        | "ExpiredToken"
        | "RequestExpired"
        | "UnrecognizedClient"
        | "MissingAuthenticationToken"
        | "AuthFailure" => FaultKind::Credentials,
        "AccessDenied" | "UnauthorizedOperation" | "OptInRequired" => FaultKind::Permission,
        "Throttling" | "RequestLimitExceeded" | "TooManyRequests" => {
            FaultKind::Throttled { retry_after: None }
        }
        // ResourceContention comes as a 500, and is a clear no all the same.
        "ScalingActivityInProgress" | "ResourceContention" | "ResourceInUse" => FaultKind::Busy,
        "LimitExceeded" | "ResourceLimitExceeded" => FaultKind::Capacity,
        _ if is_server_error => FaultKind::Unreachable,
        _ => FaultKind::Refused,
    }
}
