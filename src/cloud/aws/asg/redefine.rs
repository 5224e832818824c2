//! A definition in the terms of Auto Scaling's requests.

use aws_sdk_autoscaling::Client as Sdk;
use aws_sdk_autoscaling::types::{
    AutoScalingGroup, InstancesDistribution, LaunchTemplate, LaunchTemplateOverrides,
    LaunchTemplateSpecification, MixedInstancesPolicy,
};

use super::{definition, template};
use crate::api::block::aws::Definition;
use crate::cloud::aws::fault::send;
use crate::cloud::aws::size;
use crate::model::Fault;

/// What an edit has to keep, or to know.
#[derive(Default)]
pub struct Present {
    template: Option<LaunchTemplateSpecification>,
    mixed: Option<MixedInstancesPolicy>,
    suspended: Vec<String>,
}

impl Present {
    pub fn of(described: &AutoScalingGroup) -> Self {
        Self {
            template: template::current(described).cloned(),
            mixed: described.mixed_instances_policy.clone(),
            suspended: definition::suspended(described),
        }
    }

    /// How the group launches once the `chosen` fields are applied: from a template, or by a policy that holds one.
    pub fn launching(
        &self,
        wanted: &Definition,
        chosen: impl Fn(&str) -> bool,
    ) -> (Option<LaunchTemplateSpecification>, Option<MixedInstancesPolicy>) {
        let stated = wanted.launch_template.clone();
        let stated = LaunchTemplateSpecification::builder()
            .set_version(stated.version)
            .set_launch_template_name(stated.name)
            .set_launch_template_id(stated.id);
        let template =
            self.template.clone().filter(|_| !chosen("launchTemplate")).map_or_else(|| stated.build(), by_id);
        if self.mixed.is_none() && wanted.mixed_instances_policy.is_none() {
            return (Some(template), None);
        }
        // A plain template would replace the policy, and with it the group's Spot settings.
        let mixed = self.mixed.clone().unwrap_or_else(|| MixedInstancesPolicy::builder().build());
        let mut overrides = mixed.launch_template.and_then(|it| it.overrides).unwrap_or_default();
        for other in &mut overrides {
            other.launch_template_specification = other.launch_template_specification.take().map(by_id);
        }
        let policy = wanted.mixed_instances_policy.as_ref();
        if let Some(types) = policy.and_then(|it| it.overrides.as_ref()).filter(|_| chosen("overrides")) {
            let entry = |name: &str| {
                let known = overrides.iter().find(|it| it.instance_type() == Some(name)).cloned();
                known.unwrap_or_else(|| LaunchTemplateOverrides::builder().instance_type(name).build())
            };
            overrides = types.iter().map(|it| entry(&it.instance_type)).collect();
        }
        let mut shares =
            mixed.instances_distribution.unwrap_or_else(|| InstancesDistribution::builder().build());
        if let Some(stated) = policy.and_then(|it| it.instances_distribution.clone()) {
            let number = |name, value: Option<u32>| value.filter(|_| chosen(name)).map(size);
            shares.on_demand_base_capacity = number("onDemandBaseCapacity", stated.on_demand_base_capacity)
                .or(shares.on_demand_base_capacity);
            shares.on_demand_percentage_above_base_capacity = number(
                "onDemandPercentageAboveBaseCapacity",
                stated.on_demand_percentage_above_base_capacity,
            )
            .or(shares.on_demand_percentage_above_base_capacity);
            if stated.spot_allocation_strategy.is_some() && chosen("spotAllocationStrategy") {
                // Only the strategy of the lowest price takes a number of pools.
                (shares.spot_allocation_strategy, shares.spot_instance_pools) =
                    (stated.spot_allocation_strategy, None);
            }
        }
        let launching = LaunchTemplate::builder()
            .launch_template_specification(template)
            .set_overrides(Some(overrides).filter(|all| !all.is_empty()));
        (
            None,
            Some(
                MixedInstancesPolicy::builder()
                    .launch_template(launching.build())
                    .instances_distribution(shares)
                    .build(),
            ),
        )
    }
}

/// AWS gives a template's ID and its name, and takes back only one of them.
fn by_id(mut template: LaunchTemplateSpecification) -> LaunchTemplateSpecification {
    template.launch_template_name.take_if(|_| template.launch_template_id.is_some());
    template
}

pub async fn send_edits(
    sdk: &Sdk,
    name: &str,
    present: &Present,
    wanted: &Definition,
    fields: &[&str],
) -> Result<(), Fault> {
    let chosen = |name: &str| fields.iter().any(|field| field.rsplit('.').next() == Some(name));
    // Processes go first, so that suspending AZRebalance covers new subnets. An empty list would mean all of them.
    if let Some(processes) = wanted.suspended_processes.as_ref().filter(|_| chosen("suspendedProcesses")) {
        let lacking = |these: &[String], those: &[String]| {
            Some(Vec::from_iter(these.iter().filter(|it| !those.contains(it)).cloned()))
                .filter(|all| !all.is_empty())
        };
        if let more @ Some(_) = lacking(processes, &present.suspended) {
            send(
                "SuspendProcesses",
                sdk.suspend_processes().auto_scaling_group_name(name).set_scaling_processes(more).send(),
            )
            .await?;
        }
        if let fewer @ Some(_) = lacking(&present.suspended, processes) {
            send(
                "ResumeProcesses",
                sdk.resume_processes().auto_scaling_group_name(name).set_scaling_processes(fewer).send(),
            )
            .await?;
        }
        // What the other edits do may be different now.
        return Ok(());
    }
    let changes_launches =
        chosen("launchTemplate") || fields.iter().any(|it| it.starts_with("mixedInstancesPolicy"));
    let (template, mixed) = if changes_launches { present.launching(wanted, chosen) } else { (None, None) };
    let request = (sdk.update_auto_scaling_group().auto_scaling_group_name(name))
        .set_launch_template(template)
        .set_mixed_instances_policy(mixed)
        .set_vpc_zone_identifier(
            wanted.subnets.as_ref().filter(|_| chosen("subnets")).map(|all| all.join(",")),
        )
        .set_capacity_rebalance(wanted.capacity_rebalance.filter(|_| chosen("capacityRebalance")))
        .set_health_check_type(wanted.health_check_type.clone().filter(|_| chosen("healthCheckType")))
        .set_health_check_grace_period(
            wanted.health_check_grace_period.filter(|_| chosen("healthCheckGracePeriod")).map(size),
        );
    send("UpdateAutoScalingGroup", request.send()).await.map(drop)
}
