//! An Auto Scaling group as a definition, and how it differs from the spec's.

use aws_sdk_autoscaling::types::{AutoScalingGroup, DeletionProtection, LaunchTemplateOverrides};
use serde_json::{Value, json};

use super::template;
use super::view::is_suspended;
use crate::api::block::Effect;
use crate::api::block::aws::{Definition, TABLE};
use crate::cloud::aws::client::Client;
use crate::cloud::aws::ec2;
use crate::cloud::definition;
use crate::model::{DefinitionDrift, Export};

fn actual(described: &AutoScalingGroup) -> Value {
    let template = template::current(described).map(|it| {
        json!({"name": it.launch_template_name, "id": it.launch_template_id, "version": template::version(it)})
    });
    let overrides = template::overrides(described).iter().filter_map(|it| it.instance_type());
    let distribution =
        described.mixed_instances_policy().and_then(|it| it.instances_distribution()).map(|it| {
            json!({
                "onDemandBaseCapacity": it.on_demand_base_capacity,
                "onDemandPercentageAboveBaseCapacity": it.on_demand_percentage_above_base_capacity,
                "spotAllocationStrategy": it.spot_allocation_strategy,
            })
        });
    let subnets = described.vpc_zone_identifier().unwrap_or_default().split(',').map(str::trim);
    json!({
        "launchTemplate": template,
        "mixedInstancesPolicy": {
            "overrides": Value::from_iter(overrides.map(|name| json!({"instanceType": name}))),
            "instancesDistribution": distribution,
        },
        "subnets": Value::from_iter(subnets.filter(|subnet| !subnet.is_empty())),
        "zones": described.availability_zones,
        "capacityRebalance": described.capacity_rebalance,
        "healthCheckType": described.health_check_type,
        "healthCheckGracePeriod": described.health_check_grace_period,
        "suspendedProcesses": suspended(described),
    })
}

pub fn suspended(described: &AutoScalingGroup) -> Vec<String> {
    described.suspended_processes().iter().filter_map(|it| it.process_name.clone()).collect()
}

pub async fn drift(client: &Client, described: &AutoScalingGroup, wanted: &Definition) -> DefinitionDrift {
    let (mut stated, mut actual) = (json!(wanted), actual(described));
    // AWS keeps its own check of EC2 beside the others, named or not, and in any order.
    for checks in [&mut stated["healthCheckType"], &mut actual["healthCheckType"]] {
        *checks = json!(checks.as_str().map(|all| Vec::from_iter(all.split(',').filter(|it| *it != "EC2"))));
    }
    let mut drift = definition::compare(&TABLE, &stated, &actual);
    if let Some(edit) = drift.of_mut("healthCheckType") {
        (edit.from, edit.to) = (
            described.health_check_type.clone().unwrap_or_default(),
            wanted.health_check_type.clone().unwrap_or_default(),
        );
    }
    let types = wanted.mixed_instances_policy.iter().flat_map(|it| it.overrides.iter().flatten());
    let is_offered = |name: &str| types.clone().any(|it| it.instance_type == name);
    if let Some(edit) = drift.of_mut("mixedInstancesPolicy.overrides")
        && described.instances().iter().filter_map(|it| it.instance_type()).all(is_offered)
    {
        edit.effect = Effect::InPlace;
    }
    // AWS evens out a new set of zones by replacing machines.
    if let Some((edit, subnets)) = drift.of_mut("subnets").zip(wanted.subnets.as_ref())
        && !described.instances().is_empty()
        && !is_suspended(described, "AZRebalance")
        && ec2::zones_of(client, subnets).await.ok()
            != Some(described.availability_zones().iter().cloned().collect())
    {
        edit.effect = Effect::Recreates;
    }
    drift
}

pub fn export(described: &AutoScalingGroup) -> Option<Box<Export>> {
    let mut actual = actual(described);
    let is_in_subnets = actual["subnets"][0].is_string();
    actual[if is_in_subnets { "zones" } else { "subnets" }] = Value::Null;
    if actual["launchTemplate"]["name"].is_string() {
        actual["launchTemplate"]["id"] = Value::Null;
    }
    let is_plain = |it: &LaunchTemplateOverrides| {
        *it == LaunchTemplateOverrides::builder().set_instance_type(it.instance_type.clone()).build()
    };
    let distribution = described.mixed_instances_policy().and_then(|it| it.instances_distribution());
    let reservation =
        described.capacity_reservation_specification().and_then(|it| it.capacity_reservation_preference());
    let spread =
        described.availability_zone_distribution().and_then(|it| it.capacity_distribution_strategy());
    let left_out = definition::in_use([
        ("Overrides other than of the instance type", !template::overrides(described).iter().all(is_plain)),
        ("SpotMaxPrice", distribution.and_then(|it| it.spot_max_price()).is_some_and(|it| !it.is_empty())),
        ("SpotInstancePools", distribution.and_then(|it| it.spot_instance_pools).is_some_and(|it| it != 2)),
        (
            "OnDemandAllocationStrategy",
            distribution
                .and_then(|it| it.on_demand_allocation_strategy())
                .is_some_and(|it| it != "prioritized"),
        ),
        ("DistributionSegments", distribution.is_some_and(|it| !it.distribution_segments().is_empty())),
        ("CapacityReservationSpecification", reservation.is_some_and(|it| it.as_str() != "default")),
        ("AvailabilityZoneDistribution", spread.is_some_and(|it| it.as_str() != "balanced-best-effort")),
        (
            "ServiceLinkedRoleARN",
            described
                .service_linked_role_arn()
                .is_some_and(|it| !it.ends_with("/AWSServiceRoleForAutoScaling")),
        ),
        ("TargetGroupARNs", !described.target_group_arns().is_empty()),
        ("LoadBalancerNames", !described.load_balancer_names().is_empty()),
        ("DefaultCooldown", described.default_cooldown.is_some_and(|it| it != 300)),
        ("DefaultInstanceWarmup", described.default_instance_warmup.is_some()),
        ("DesiredCapacityType", described.desired_capacity_type().is_some_and(|it| it != "units")),
        (
            "DeletionProtection",
            described.deletion_protection().is_some_and(|it| *it != DeletionProtection::None),
        ),
        ("EnabledMetrics", !described.enabled_metrics().is_empty()),
        ("InstanceMaintenancePolicy", described.instance_maintenance_policy.is_some()),
        ("MaxInstanceLifetime", described.max_instance_lifetime > Some(0)),
        ("NewInstancesProtectedFromScaleIn", described.new_instances_protected_from_scale_in == Some(true)),
        ("PlacementGroup", described.placement_group().is_some_and(|it| !it.is_empty())),
        ("TerminationPolicies", described.termination_policies().iter().any(|it| it != "Default")),
        ("WarmPoolConfiguration", described.warm_pool_configuration.is_some()),
    ]);
    definition::export::<Definition>(&TABLE, actual, left_out)
}
