//! Target pools, and the forwarding rules that give them an address.
//!
//! What the operator makes says so in its description, with the group's name. Nothing else is deleted.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Found;
use crate::api::block::gce::{Gce, IpProtocol, LoadBalancer};
use crate::cloud::google::client::Client;
use crate::cloud::google::link::{self, Link};
use crate::cloud::google::manager::Manager;
use crate::cloud::google::operation::Write;
use crate::cloud::nulls::without_nulls;
use crate::cloud::throttle;
use crate::model::{Balancer, Fault};

const POOLS: &str = "targetPools";
const RULES: &str = "forwardingRules";
/// The read of a group's size waits for this one.
const PATIENCE: Duration = Duration::from_secs(5);

/// The load balancers of one region.
#[derive(Default)]
pub struct Region {
    pools: Vec<Part>,
    rules: Vec<Part>,
}

/// A target pool or a forwarding rule.
#[derive(Deserialize)]
struct Part {
    #[serde(rename = "selfLink")]
    link: Link,
    #[serde(flatten)]
    fields: Value,
}

impl Part {
    fn is_made_for(&self, manager: &Manager) -> bool {
        self.fields["description"] == description(manager)
    }

    /// Refuses to go on if one of the wanted fields has another value.
    fn check(&self, wanted: &Value) -> Result<(), Fault> {
        let mut wanted = wanted.as_object().into_iter().flatten();
        wanted.find(|(field, value)| self.fields[field] != **value).map_or(Ok(()), |(field, value)| {
            Err(Fault::refused(format!(
                "The {field} of load balancer {} cannot be changed from {} to {value}. \
                 Give the entry another name, which also gives it another address",
                self.link.name, self.fields[field]
            )))
        })
    }
}

impl Region {
    pub async fn read(client: &Client, region: &str) -> Result<Arc<Self>, Fault> {
        let [pools, rules] = [POOLS, RULES].map(|collection| link::path(&client.project, region, collection));
        let both = futures::future::try_join(
            client.list("targetPools.list", &pools, &[]),
            client.list("forwardingRules.list", &rules, &[]),
        );
        let late = |_| Fault::unreachable("the load balancers were not listed in time");
        let (pools, rules) = throttle::within(PATIENCE, both).await.map_err(late)??;
        Ok(Arc::new(Self { pools, rules }))
    }

    fn pool(&self, name: &str) -> Option<&Part> {
        self.pools.iter().find(|pool| pool.link.name == name)
    }

    fn rule(&self, name: &str) -> Option<&Part> {
        self.rules.iter().find(|rule| rule.link.name == name)
    }

    fn address(&self, name: &str) -> Option<String> {
        let suffix = format!("/{POOLS}/{name}");
        let serves = |rule: &&Part| rule.fields["target"].as_str().is_some_and(|it| it.ends_with(&suffix));
        self.rules
            .iter()
            .filter(serves)
            .filter_map(|it| it.fields["IPAddress"].as_str())
            .min()
            .map(Into::into)
    }

    /// The next step in making what an entry with ports asks for.
    fn make(&self, manager: &Manager, entry: &LoadBalancer, ports: &str) -> Result<Option<Write>, Fault> {
        let name = &entry.target_pool;
        let (pool, rule) = (self.pool(name), self.rule(name));
        if pool.into_iter().chain(rule).any(|part| !part.is_made_for(manager)) {
            // Someone else attached it. Asking for a step would record that attachment as ours.
            let in_use = pool.is_some_and(|pool| !pool.is_made_for(manager)) && is_attached(manager, name);
            let message = format!(
                "A target pool or forwarding rule {name} exists, and was not made for this group. \
                 Choose another name, or leave out portRange to use the target pool as it is"
            );
            return if in_use { Ok(None) } else { Err(Fault::refused(message)) };
        }
        let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
        let pool_fields = without_nulls(json!({"sessionAffinity": entry.session_affinity}));
        let mut rule_fields = json!({
            "portRange": format!("{first}-{last}"),
            "IPProtocol": entry.ip_protocol.unwrap_or(IpProtocol::Tcp),
        });
        let insert = |call, collection, mut fields: Value| {
            fields["description"] = description(manager).into();
            Ok(Some(Write::insert(call, &beside(manager, collection, name), fields)))
        };
        let Some(pool) = pool else { return insert("targetPools.insert", POOLS, pool_fields) };
        let Some(rule) = rule else {
            rule_fields["target"] = json!(pool.link);
            return insert("forwardingRules.insert", RULES, rule_fields);
        };
        pool.check(&pool_fields).and(rule.check(&rule_fields)).map(|()| None)
    }

    /// The next step in deleting what was made. A rule goes before the target pool that it uses.
    fn unmake(&self, manager: &Manager, name: &str) -> Option<Write> {
        let parts = [("forwardingRules.delete", self.rule(name)), ("targetPools.delete", self.pool(name))];
        parts.into_iter().find_map(|(call, part)| {
            Some(Write::delete(call, &part.filter(|part| part.is_made_for(manager))?.link))
        })
    }
}

/// Without a read of the region, nothing that we may have made is taken for complete, or for gone.
pub fn report(
    block: &Gce,
    owned: &BTreeSet<String>,
    manager: &Manager,
    region: Option<&Region>,
) -> Vec<Balancer> {
    let names: BTreeSet<_> = block.load_balancers.iter().map(|it| &it.target_pool).chain(owned).collect();
    let exists = |name: &&String| {
        is_attached(manager, name) || region.is_none_or(|region| region.unmake(manager, name).is_some())
    };
    let balancer = |name: &String| {
        let is_made = with_ports(block, name).is_none_or(|(entry, ports)| {
            region.is_some_and(|region| matches!(region.make(manager, entry, ports), Ok(None)))
        });
        let address = region.and_then(|region| region.address(name));
        Balancer { name: name.clone(), complete: is_made && is_attached(manager, name), address }
    };
    names.into_iter().filter(exists).map(balancer).collect()
}

pub fn attach(
    block: &Gce,
    Found { manager, balancers, .. }: &Found,
    name: &str,
) -> Result<Option<Write>, Fault> {
    if let Some((entry, ports)) = with_ports(block, name)
        && let Some(step) = balancers.clone()?.make(manager, entry, ports)?
    {
        return Ok(Some(step));
    }
    let pool = beside(manager, POOLS, name);
    Ok((!is_attached(manager, name)).then(|| set_pools(manager, manager.target_pools.iter().chain([&pool]))))
}

pub fn detach(Found { manager, balancers, .. }: &Found, name: &str) -> Result<Option<Write>, Fault> {
    if is_attached(manager, name) {
        return Ok(Some(set_pools(manager, manager.target_pools.iter().filter(|pool| pool.name != name))));
    }
    Ok(balancers.clone()?.unmake(manager, name))
}

/// It replaces the whole list. With the fingerprint, it cannot undo what someone has just attached.
fn set_pools<'a>(manager: &Manager, pools: impl Iterator<Item = &'a Link>) -> Write {
    let body = json!({"targetPools": pools.collect::<Vec<_>>(), "fingerprint": manager.fingerprint});
    Write::method("instanceGroupManagers.setTargetPools", &manager.link).body(body)
}

fn with_ports<'a>(block: &'a Gce, name: &str) -> Option<(&'a LoadBalancer, &'a str)> {
    let entry = block.load_balancers.iter().find(|entry| entry.target_pool == name)?;
    Some((entry, entry.port_range.as_deref()?))
}

fn is_attached(manager: &Manager, name: &str) -> bool {
    manager.target_pools.iter().any(|pool| pool.name == name)
}

/// A resource in the group's region.
fn beside(manager: &Manager, collection: &str, name: &str) -> Link {
    Link::new(&manager.link.project, link::region_of(&manager.link.location), collection, name)
}

pub fn description(manager: &Manager) -> String {
    format!("Made by machinepool for instance group {} in {}", manager.link.name, manager.link.location)
}
