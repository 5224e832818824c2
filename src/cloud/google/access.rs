//! Who we are in Google Cloud, and what we may do in a project.

use std::path::PathBuf;

use async_trait::async_trait;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::Client;
use super::credentials::KEY_FILE;
use super::role;
use crate::cloud::access::{Grant, Needs, Permission};
use crate::cloud::http::{self, Endpoint};
use crate::cloud::{Access, Secret, setting};
use crate::model::Fault;

/// What is asked of the project says nothing about these.
const OFTEN_IN_OTHER_PROJECTS: [&str; 2] = ["compute.images.", "compute.subnetworks."];

/// The file of the application default credentials. Without one, they come from the metadata server.
fn default_file() -> Option<PathBuf> {
    let gclouds =
        std::env::home_dir().map(|it| it.join(".config/gcloud/application_default_credentials.json"));
    setting("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or(gclouds.filter(|file| file.exists()))
}

pub fn ambient_source() -> String {
    default_file().map_or("the metadata server".to_owned(), |file| format!("the file {}", file.display()))
}

/// The fields of a credentials file that name somebody. None is a secret.
#[derive(Default, Deserialize)]
struct Names {
    client_email: Option<String>,
    service_account_impersonation_url: Option<String>,
    audience: Option<String>,
}

fn owner(file: &str) -> String {
    let names: Names = serde_json::from_str(file).unwrap_or_default();
    let url = names.service_account_impersonation_url.as_deref();
    let impersonated = url.and_then(|url| Some(url.rsplit_once('/')?.1.split_once(':')?.0.to_owned()));
    let federated = names.audience.map(|provider| format!("a subject of {provider}"));
    impersonated.or(names.client_email).or(federated).unwrap_or("a user".to_owned())
}

async fn hosts_account() -> Result<String, Fault> {
    let host = setting("GCE_METADATA_HOST").unwrap_or("metadata.google.internal".to_owned());
    let server = Endpoint::new(&format!("http://{host}"), "GCE_METADATA_HOST")?;
    let url = server.url("computeMetadata/v1/instance/service-accounts/default/email".split('/'));
    let request = server.request(Method::GET, url).header("metadata-flavor", "Google");
    http::send(super::CLOUD, "Getting the account's name", request, |reply| match reply.status.is_success() {
        true => Ok(String::from_utf8_lossy(&reply.body).trim().to_owned()),
        false => Err(Fault::new(reply.fault_kind(), reply.status.to_string())),
    })
    .await
}

/// Those among `permissions` that we have on the whole project.
async fn granted(client: &Client, permissions: &[&str]) -> Result<Vec<String>, Fault> {
    #[derive(Deserialize)]
    struct Granted {
        #[serde(default)]
        permissions: Vec<String>,
    }
    let api = Endpoint::from_env(
        "MACHINEPOOL_GOOGLE_RESOURCE_MANAGER_ENDPOINT",
        "https://cloudresourcemanager.googleapis.com",
    )?;
    let url = api.url(["v1", "projects", &format!("{}:testIamPermissions", client.project)]);
    let request = api.request(Method::POST, url).json(&json!({"permissions": permissions}));
    client.send("projects.testIamPermissions", request).await.map(|Granted { permissions }| permissions)
}

#[async_trait]
impl Access for Client {
    async fn identity(&self, secret: Option<&Secret>) -> Result<String, Fault> {
        self.identity.headers().await?;
        Ok(match (secret, default_file()) {
            (Some(secret), _) => owner(secret.require(KEY_FILE)?),
            (None, Some(file)) => owner(&std::fs::read_to_string(file).unwrap_or_default()),
            (None, None) => {
                hosts_account().await.unwrap_or_else(|fault| format!("the host's account ({fault})"))
            }
        })
    }

    async fn permissions(&self, needs: &Needs<'_>) -> Result<Vec<Permission>, Fault> {
        let needed = role::needed(needs);
        let granted = granted(self, &needed).await;
        let grant = |name: &str| match &granted {
            _ if OFTEN_IN_OTHER_PROJECTS.iter().any(|prefix| name.starts_with(prefix)) => Grant::Untested(
                "they are judged on the template's image and subnet, in any project".to_owned(),
            ),
            Ok(granted) => {
                Grant::on(&format!("project {}", self.project), granted.iter().any(|it| it == name))
            }
            Err(fault) => Grant::of_failed_test("the Cloud Resource Manager API", fault),
        };
        Ok(needed.into_iter().map(|name| Permission { name: name.to_owned(), grant: grant(name) }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_federated_file_belongs_to_the_account_that_it_impersonates() {
        let url =
            "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/a@b.c:generateAccessToken";
        let owners = [None, Some(url)].map(|url| {
            owner(&json!({"audience": "//pool", "service_account_impersonation_url": url}).to_string())
        });
        assert_eq!(owners, ["a subject of //pool", "a@b.c"]);
    }
}
