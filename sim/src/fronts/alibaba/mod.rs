//! Alibaba Cloud: Auto Scaling (ESS), and as much of ECS, VPC, SLB and STS as goes with it. They share
//! one listener, and a request's API version says which it is for.

mod ecs;
mod error;
mod ess;
mod fixtures;
mod knobs;
mod network;
mod paging;
mod rpc;
mod signature;
mod sts;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::{Router, response::Response, routing::get};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use error::Error;
use rpc::{Params, Request};
use signature::Gate;

use super::{Front, Kind, Mount};
use crate::cloud::{Call, Core, Fault, GroupState, Identity, Key, serial};

pub(super) struct Ess;

impl Front for Ess {
    fn mount(&self, core: &Arc<Core>, _: &str, key: &Key, tasks: &mut JoinSet<()>) -> Result<Mount> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let mut env = self.secret_data(key);
        env.insert("MACHINEPOOL_ALIBABA_ENDPOINT".into(), format!("http://{}", listener.local_addr()?));
        env.insert("ALIBABA_CLOUD_ECS_METADATA_DISABLED".into(), "true".into());

        let routes = Router::new().route("/", get(handle).post(handle));
        let routes = routes.with_state((core.clone(), Arc::default()));
        let (serving, dropped) = oneshot::channel::<()>();
        let server = axum::serve(TcpListener::from_std(listener)?, routes).with_graceful_shutdown(async {
            dropped.await.ok();
        });
        tokio::spawn(server.into_future());
        let (core, mut changes) = (core.clone(), core.on_change());
        tasks.spawn(async move {
            // The listener and its idle connections close when the cloud drops this task.
            let _serving = serving;
            while changes.changed().await.is_ok() {
                ecs::keep_attached_running(&mut core.lock());
            }
        });
        Ok(Mount { routes: Router::new(), env })
    }

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String> {
        BTreeMap::from([
            ("ALIBABA_CLOUD_ACCESS_KEY_ID".into(), key.id.clone()),
            ("ALIBABA_CLOUD_ACCESS_KEY_SECRET".into(), key.secret.clone()),
        ])
    }

    fn spec_block(&self, group: &GroupState) -> Value {
        let name = if ess::scaling(group).named_by_id { ess::id(group) } else { group.key.name.clone() };
        json!({"alibaba": {"region": group.key.region, "scalingGroup": name}})
    }

    fn default_region(&self) -> &'static str {
        "cn-hangzhou"
    }

    fn zone(&self, region: &str, index: u8) -> String {
        // `cn-hangzhou-a`, but `eu-central-1a`.
        let dash = if region.ends_with(|last: char| last.is_ascii_digit()) { "" } else { "-" };
        format!("{region}{dash}{}", char::from(b'a' + index))
    }

    fn name_machine(&self, group: &mut GroupState, _: &str) -> Identity {
        // The order of IDs says nothing about age.
        let id = format!("i-bp1{:07x}{:010x}", fastrand::u32(..1 << 28), serial());
        ess::note_launch(group, &id);
        let provider_id = provider_id(&group.key.region, &id, ess::scaling(group).alicloud_scheme);
        Identity { provider_id, node_name: format!("{}.{id}", group.key.region), id }
    }

    fn spell(&self, fault: Fault, call: &Call) -> Response {
        Error::spell(fault, call)
    }

    fn advance(&self, group: &mut GroupState, _: Instant) {
        ess::advance(group);
    }
}

fn provider_id(region: &str, id: &str, with_scheme: bool) -> String {
    format!("{}{region}.{id}", if with_scheme { "alicloud://" } else { "" })
}

async fn handle(State((core, gate)): State<(Arc<Core>, Arc<Gate>)>, head: Parts, body: Bytes) -> Response {
    let params = Params::parse(&head, &body);
    let named = |header, param| rpc::header(&head, header).or(params.get(param)).unwrap_or_default();
    let action = named("x-acs-action", "Action");
    let service = match named("x-acs-version", "Version") {
        "2022-02-22" => Some("ess"),
        "2014-05-26" => Some("ecs"),
        "2016-04-28" => Some("vpc"),
        "2014-05-15" => Some("slb"),
        "2015-04-01" => Some("sts"),
        _ => None,
    };
    let mut call = Call { params: params.all(), ..Call::new(Kind::Alibaba, action) };
    call.is_write = !["Describe", "List", "Get", "Assume"].iter().any(|verb| action.starts_with(verb));
    // Neither of the STS actions needs a permission.
    call.permission = service.filter(|&it| it != "sts").map(|service| format!("{service}:{action}"));

    if (service, action) == (Some("sts"), "AssumeRoleWithOIDC") {
        call.account = sts::trusting_account(&core.lock(), &params).ok();
        let assumed = core.serve(call, |it| rpc::reply(sts::assume_role(it.world, &gate, &head, &params)));
        return assumed.await;
    }
    let caller = gate.admit(&core, &head, &body);
    let request = caller.map(|caller| Request { caller, action, params: &params });
    if let Ok(request) = &request {
        call.account = Some(request.caller.account.clone());
        call.groups = ess::groups_named(&core.lock(), request);
    }
    core.serve(call, |exchange| {
        rpc::reply(request.and_then(|request| match (service, action) {
            (Some("ess"), _) => ess::answer(exchange, &request),
            (Some("ecs"), _) => ecs::answer(exchange, &request),
            (Some("vpc"), "DescribeVSwitches") => network::vswitches(exchange, &request),
            (Some("slb"), "DescribeLoadBalancers") => network::load_balancers(exchange, &request),
            (Some("sts"), "GetCallerIdentity") => Ok(sts::identity(&request.caller)),
            (Some(_), _) => Err(Error::unknown_action()),
            (None, _) => Err(Error::new(400, "InvalidVersion", "Specified parameter Version is not valid.")),
        }))
    })
    .await
}
