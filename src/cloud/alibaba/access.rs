//! Who we are in Alibaba Cloud. ESS has no dry run, so its writes are only listed.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::client::Client;
use super::groups::{self, ScalingGroup};
use super::params::Params;
use super::service::Service;
use crate::cloud::access::{Grant, Needs, Permission, unreadable_policy};
use crate::model::{Fault, Group};

const INTERRUPTIONS: &str = include_str!("../../../config/permissions/alibaba-interruptions.json");
const POLICY: &str = include_str!("../../../config/permissions/alibaba-manage.json");

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Policy {
    statement: Vec<Statement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Statement {
    action: Vec<String>,
}

pub async fn identity(client: &Client) -> Result<String, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Identity {
        arn: String,
    }
    client.call(Service::Sts, "GetCallerIdentity", Params::default()).await.map(|Identity { arn }| arn)
}

pub async fn read_activities(client: &Client, group: &Group) -> Result<(), Fault> {
    let params = groups::only(&group.native.get::<ScalingGroup>()?.id);
    client.call(Service::Ess, "DescribeScalingActivities", params).await.map(|IgnoredAny| ())
}

pub fn permissions(needs: &Needs) -> Result<Vec<Permission>, Fault> {
    let mut statement = Vec::new();
    for text in [POLICY, INTERRUPTIONS] {
        statement.extend(serde_json::from_str::<Policy>(text).map_err(unreadable_policy)?.statement);
    }
    let needed = statement.into_iter().flat_map(|it| it.action).filter(|action| is_needed(action, needs));
    let grant = Grant::Untested("ESS cannot test a write without making it".to_owned());
    Ok(needed.map(|name| Permission { name, grant: grant.clone() }).collect())
}

fn is_needed(action: &str, needs: &Needs) -> bool {
    match action.split_once(':').unwrap_or_default().1 {
        read if read.starts_with("Describe") => false,
        hook if hook.contains("Lifecycle") => needs.hook,
        "AttachLoadBalancers" | "DetachLoadBalancers" => needs.load_balancers,
        "TagResources" | "UntagResources" => needs.tags,
        "CreateScalingGroup" | "EnableScalingGroup" => needs.definition,
        "DeleteScalingGroup" => needs.deletion,
        _ => needs.sizes,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cloud::access::pool;

    #[test]
    fn a_plain_pool_needs_only_the_writes_that_resize() {
        let pool = pool(&json!({"alibaba": {"region": "cn-beijing", "scalingGroup": "a"}}), json!({}));
        let names =
            Vec::from_iter(permissions(&Needs::of(&pool, None)).unwrap().into_iter().map(|it| it.name));
        assert_eq!(names, ["ess:ModifyScalingGroup", "ess:RemoveInstances", "ess:ScaleWithAdjustment"]);
    }
}
