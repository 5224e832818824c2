//! Google's errors, as Compute Engine and GKE each spell them.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::{Value, json};

use crate::cloud::{Call, ErrorCode, Fault};
use crate::fronts::Kind;

pub(super) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub(super) struct Error {
    pub status: u16,
    pub reason: &'static str,
    pub message: String,
    /// The request is accepted, and its operation ends with this error.
    pub is_late: bool,
}

impl Error {
    pub(super) fn new(status: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { status, reason, message: message.into(), is_late: false }
    }

    pub(super) fn late(self) -> Self {
        Self { is_late: true, ..self }
    }

    pub(super) fn invalid(field: &str, value: &str, why: &str) -> Self {
        Self::new(400, "invalid", format!("Invalid value for field '{field}': '{value}'. {why}"))
    }

    pub(super) fn not_found(resource: &str) -> Self {
        Self::new(404, "notFound", format!("The resource '{resource}' was not found"))
    }

    pub(super) fn exists(resource: &str) -> Self {
        Self::new(409, "alreadyExists", format!("The resource '{resource}' already exists"))
    }

    pub(super) fn in_use(resource: &str, user: &str) -> Self {
        let message = format!("The resource '{resource}' is already being used by '{user}'");
        Self::new(400, "resourceInUseByAnotherResource", message)
    }

    pub(super) fn unauthenticated() -> Self {
        Self::new(401, "authError", "Request had invalid authentication credentials.")
    }

    pub(super) fn forbidden(permission: &str) -> Self {
        Self::new(403, "forbidden", format!("Required '{permission}' permission for this resource"))
    }

    pub(super) fn for_fault(fault: Fault, call: &Call) -> Self {
        match fault {
            Fault::Throttle { .. } => {
                let status = if call.kind == Kind::Gke { 429 } else { 403 };
                Self::new(status, "rateLimitExceeded", "Quota exceeded for the limit of requests per minute")
            }
            Fault::BadCredentials => Self::unauthenticated(),
            Fault::ExpiredCredentials => Self::new(401, "authError", "The access token has expired."),
            Fault::Forbidden => Self::forbidden(call.permission.as_ref().unwrap_or(&call.operation)),
            _ => Self::new(503, "backendError", "The service is currently unavailable."),
        }
    }

    /// The name and the number of its `google.rpc.Code`.
    pub(super) fn canonical(&self) -> (&'static str, u8) {
        match (self.status, self.reason) {
            (_, "failedPrecondition") | (412, _) => ("FAILED_PRECONDITION", 9),
            (_, "aborted") => ("ABORTED", 10),
            (401, _) => ("UNAUTHENTICATED", 16),
            (403, _) => ("PERMISSION_DENIED", 7),
            (404, _) => ("NOT_FOUND", 5),
            (409, _) => ("ALREADY_EXISTS", 6),
            (429, _) => ("RESOURCE_EXHAUSTED", 8),
            (500.., _) => ("UNAVAILABLE", 14),
            _ => ("INVALID_ARGUMENT", 3),
        }
    }

    pub(super) fn body(&self, api: Kind) -> Value {
        let domain = if self.reason == "rateLimitExceeded" { "usageLimits" } else { "global" };
        let errors = [json!({"message": self.message, "domain": domain, "reason": self.reason})];
        let mut error = json!({"code": self.status, "message": self.message, "errors": errors});
        // Compute Engine's own errors have no status; those of the gateway before it do.
        if api == Kind::Gke || ["authError", "rateLimitExceeded"].contains(&self.reason) {
            error["status"] = self.canonical().0.into();
        }
        json!({"error": error})
    }

    pub(super) fn respond(&self, api: Kind) -> Response {
        let status = StatusCode::from_u16(self.status).expect("our statuses are valid");
        (status, Extension(ErrorCode(self.reason.to_owned())), Json(self.body(api))).into_response()
    }
}
