//! Amazon Web Services: Auto Scaling, EC2, IAM and STS over the Query protocol, and EKS over REST.

mod autoscaling;
mod ec2;
mod eks;
mod error;
mod iam;
mod id;
mod knobs;
mod query;
mod signature;
mod sqs;
mod sts;
mod xml;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::post;
use serde_json::{Value, json};
use tokio::task::JoinSet;

pub(super) use eks::Eks;
use error::Error;
use query::Params;
pub use sqs::aws_event;

use super::{Front, Kind, Mount};
use crate::cloud::{Call, Core, Fault, GroupState, Identity, Key, Machine, Notice, World, serial};

const REGION: &str = "us-east-1";

pub(super) struct AutoScaling;

impl Front for AutoScaling {
    fn mount(&self, core: &Arc<Core>, url: &str, key: &Key, _: &mut JoinSet<()>) -> Result<Mount> {
        let mut env = self.secret_data(key);
        let settings = [
            ("AWS_ENDPOINT_URL", url),
            ("AWS_REGION", REGION),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ];
        env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(Mount { routes: Router::new().route("/", post(handle)).with_state(core.clone()), env })
    }

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String> {
        [("AWS_ACCESS_KEY_ID".into(), key.id.clone()), ("AWS_SECRET_ACCESS_KEY".into(), key.secret.clone())]
            .into()
    }

    fn spec_block(&self, group: &GroupState) -> Value {
        json!({"aws": {"region": group.key.region, "autoScalingGroup": group.key.name}})
    }

    fn default_region(&self) -> &'static str {
        REGION
    }

    fn zone(&self, region: &str, index: u8) -> String {
        format!("{region}{}", char::from(b'a' + index))
    }

    fn name_machine(&self, group: &mut GroupState, zone: &str) -> Identity {
        // As in EC2, the order of IDs says nothing about age.
        let id = format!("i-0{:06x}{:010x}", fastrand::u32(..1 << 24), serial());
        autoscaling::note_launch(group, &id);
        Identity { provider_id: format!("aws:///{zone}/{id}"), node_name: format!("{id}.ec2.internal"), id }
    }

    fn announce(&self, world: &mut World, machine: &Machine, notice: Notice) {
        sqs::announce(world, machine, notice);
    }

    fn spell(&self, fault: Fault, call: &Call) -> Response {
        match call.permission.as_ref().and_then(|permission| permission.split(':').next()) {
            Some("ec2") => Error::for_ec2(fault, call).into_ec2_xml(),
            Some("sqs") => Error::for_query(fault, call).into_json(),
            _ => Error::for_query(fault, call).into_xml(),
        }
    }
}

/// Auto Scaling, EC2, IAM and STS share an address, and differ in the service that the signature names.
async fn handle(State(core): State<Arc<Core>>, request: Parts, body: Bytes) -> Response {
    let target = request.headers.get("x-amz-target").and_then(|target| target.to_str().ok());
    if let Some(action) = target.and_then(|target| target.strip_prefix("AmazonSQS.")) {
        return sqs::handle(&core, action, &request, &body).await;
    }
    let params = Params::parse(&body);
    let action = params.get("Action").unwrap_or_default();
    let mut call = Call { params: params.all(), ..Call::new(Kind::Aws, action) };
    let caller = signature::verify(&core, &request, &body);
    if let Ok(caller) = &caller {
        call.account = Some(caller.account.clone());
        call.permission = (action != "GetCallerIdentity").then(|| format!("{}:{action}", caller.service));
        call.groups = autoscaling::groups_named(&core.lock(), caller, &params);
    }
    call.is_write = !["Describe", "Get", "Assume", "Simulate"].iter().any(|verb| action.starts_with(verb));
    core.serve(call, |exchange| {
        // The token is the proof, so this request is not signed.
        if action == "AssumeRoleWithWebIdentity" {
            let answer = sts::assume_role_with_web_identity(exchange.world, &params);
            return answer.map_or_else(Error::into_xml, |result| xml::reply(action, &result));
        }
        if let Some(caller) = caller.as_ref().ok().filter(|caller| caller.service == "ec2") {
            return ec2::answer(exchange, caller, action, &params);
        }
        let answer = caller.map_err(Error::unsigned_query).and_then(|caller| {
            match (caller.service.as_str(), params.get("Version")) {
                ("autoscaling", Some("2011-01-01")) => {
                    autoscaling::answer(exchange, &caller, action, &params)
                }
                ("iam", Some("2010-05-08")) => iam::answer(exchange.world, &caller, action, &params),
                ("sts", Some("2011-06-15")) => sts::answer(exchange.world, &caller, action, &params),
                _ => Err(Error::invalid_action(action)),
            }
        });
        answer.map_or_else(Error::into_xml, |result| xml::reply(action, &result))
    })
    .await
}
