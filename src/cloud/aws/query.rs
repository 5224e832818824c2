//! The Query protocol, for services that are called without an SDK: a signed form in, XML out.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningInstructions, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::Client;
use super::fault::refusal;
use crate::cloud::call::{in_time, root_cause};
use crate::cloud::http::{self, Endpoint, Reply};
use crate::model::Fault;

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

pub struct Service<'a> {
    pub name: &'static str,
    pub version: &'static str,
    pub host: String,
    /// The one that requests are signed for.
    pub region: &'a str,
}

pub async fn ask<T: DeserializeOwned>(
    client: &Client,
    service: &Service<'_>,
    action: &'static str,
    params: &[(&str, &str)],
) -> Result<T, Fault> {
    let (config, public) = (&client.services().await.config, format!("https://{}", service.host));
    let variable = format!("AWS_ENDPOINT_URL_{}", service.name.to_uppercase());
    let endpoint = Endpoint::from_env(&variable, config.endpoint_url().unwrap_or(&public))?;

    let credentials = in_time("credentials", async {
        let provider = config.credentials_provider().ok_or_else(|| Fault::credentials("no credentials"))?;
        // Whether they are good is for the read of the group to tell. Here it is worth another try soon.
        client.session.credentials(&provider).await.map_err(|error| Fault::unreachable(root_cause(&error)))
    });
    let (url, body) = (endpoint.url([""]), form(service, action, params));
    let signature = signature(credentials.await?, service, &url, &body)
        .ok_or_else(|| Fault::credentials(format!("{action}: the request cannot be signed")))?;
    let request = endpoint.request(Method::POST, url).body(body);
    let request =
        signature.headers().chain([FORM]).fold(request, |request, (name, value)| request.header(name, value));
    http::send(super::CLOUD, action, request, read).await
}

fn form(service: &Service, action: &str, params: &[(&str, &str)]) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    form.extend_pairs([("Action", action), ("Version", service.version)]).extend_pairs(params).finish()
}

fn signature(
    credentials: Credentials,
    service: &Service,
    url: &Url,
    body: &str,
) -> Option<SigningInstructions> {
    let identity = credentials.into();
    let params = SigningParams::builder().identity(&identity).region(service.region).name(service.name);
    let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build().ok()?;
    let body = SignableBody::Bytes(body.as_bytes());
    let request = SignableRequest::new("POST", url.as_str(), [FORM].into_iter(), body).ok()?;
    Some(sign(request, &params.into()).ok()?.into_parts().0)
}

/// EC2 puts its error inside `Errors`, and IAM does not.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Failure {
    errors: Option<Box<Failure>>,
    error: Option<Error>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Error {
    code: String,
    message: Option<String>,
}

fn read<T: DeserializeOwned>(reply: Reply) -> Result<T, Fault> {
    let xml = reply.body.as_slice();
    if reply.status.is_success() {
        return quick_xml::de::from_reader(xml)
            .map_err(|_| Fault::unreachable("the reply could not be read"));
    }
    Err(
        match quick_xml::de::from_reader(xml)
            .ok()
            .and_then(|it: Failure| it.error.or_else(|| it.errors?.error))
        {
            Some(error) => refusal(&error.code, error.message.as_deref(), reply.status.is_server_error()),
            None => Fault::new(reply.fault_kind(), reply.status.to_string()),
        },
    )
}
