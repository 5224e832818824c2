//! Classes AWS's errors.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_autoscaling::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sts::operation::assume_role::AssumeRoleError;
use aws_sdk_sts::operation::assume_role_with_web_identity::AssumeRoleWithWebIdentityError;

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
    call(super::CLOUD, operation, async { request.await.map_err(|error| classify(&error)) }).await
}

/// Like [`send`], but the error with this `code` is an answer: nothing.
pub async fn send_unless<T, E>(
    code: &str,
    operation: &'static str,
    request: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<Option<T>, Fault>
where
    E: ProvideErrorMetadata + Error + 'static,
{
    let request = Box::pin(request);
    let excused = async {
        match request.await {
            Err(error) if error.code() == Some(code) => Ok(None),
            answer => answer.map(Some),
        }
    };
    send(operation, excused).await
}

fn classify<E: ProvideErrorMetadata + Error + 'static>(error: &SdkError<E>) -> Fault {
    if let Some(code) = error.code() {
        let is_server_error =
            error.raw_response().is_some_and(|response| response.status().is_server_error());
        return refusal(code, error.message(), is_server_error);
    }
    if let Some(cause) = cause::<SdkError<AssumeRoleError>>(error) {
        let fault = classify(cause);
        Fault::new(fault.kind, format!("AssumeRole: {fault}"))
    } else if let Some(cause) = cause::<SdkError<AssumeRoleWithWebIdentityError>>(error) {
        of_web_identity(classify(cause))
    } else if cause::<CredentialsError>(error).is_some() {
        Fault::credentials(format!("no credentials: {}", root_cause(error)))
    } else if error.raw_response().is_some() {
        Fault::unreachable("the reply could not be read")
    } else {
        Fault::unreachable(root_cause(error))
    }
}

fn cause<C: Error + 'static>(error: &dyn Error) -> Option<&C> {
    std::iter::successors(error.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
}

/// No policy of the operator's can allow this call: it is how the operator comes by an identity at all.
fn of_web_identity(fault: Fault) -> Fault {
    let message = format!("AssumeRoleWithWebIdentity: {}", fault.message.trim_end_matches('.'));
    if fault.is_transient() {
        return Fault::new(fault.kind, message);
    }
    Fault::credentials(format!(
        "{message}. The role's trust policy must name the cluster's OIDC provider and the operator's ServiceAccount"
    ))
}

pub fn refusal(code: &str, message: Option<&str>, is_server_error: bool) -> Fault {
    // Its message quotes the key ID, which may be a secret in the wrong place.
    let message = message.filter(|_| !code.starts_with("IncompleteSignature"));
    Fault::new(kind(code, is_server_error), format!("{code}: {}", steady(message.unwrap_or_default())))
}

/// AWS's words without what differs from one try to the next: times, request IDs, and the lines in which
/// a signature error quotes the request, session token included.
pub fn steady(message: &str) -> &str {
    let mut tails = vec!["\n", " (Service:", " Encoded authorization failure"];
    if message.starts_with("Signature") || message.starts_with("Token expired") {
        tails.push(":");
    }
    tails.iter().fold(message, |message, tail| message.split_once(*tail).map_or(message, |(head, _)| head))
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
        "Throttling" | "RequestThrottled" | "RequestLimitExceeded" | "TooManyRequests" => {
            FaultKind::Throttled { retry_after: None }
        }
        // ResourceContention comes as a 500, and is a clear no all the same.
        "ScalingActivityInProgress" | "ResourceContention" | "ResourceInUse" => FaultKind::Busy,
        // It comes as a 400, and says that STS could not reach the cluster's OIDC provider.
        "IDPCommunicationError" => FaultKind::Unreachable,
        _ if is_server_error => FaultKind::Unreachable,
        _ => FaultKind::Refused,
    }
}

#[cfg(test)]
mod tests {
    use super::steady;

    #[test]
    fn what_varies_between_tries_is_left_out() {
        for (message, kept) in [
            ("Signature expired: 20260101T000000Z is now earlier than 20260101T001500Z", "Signature expired"),
            ("Token expired: current date/time 1767225600 must be before 1767222000", "Token expired"),
            ("No capacity. (Service: AmazonEC2; Request ID: 7f)", "No capacity."),
            ("It does not match.\n\nx-amz-security-token:secret", "It does not match."),
            ("Desired capacity: 20 is too high", "Desired capacity: 20 is too high"),
        ] {
            assert_eq!(steady(message), kept);
        }
    }
}
