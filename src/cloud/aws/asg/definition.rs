//! How an Auto Scaling group differs from the spec's definition.

use aws_sdk_autoscaling::types::AutoScalingGroup;

use super::template;
use crate::api::block::aws::Definition;
use crate::cloud::aws::differing_sets;
use crate::model::DefinitionDrift;

pub fn drift(described: &AutoScalingGroup, definition: &Definition) -> DefinitionDrift {
    let (wanted, actual) = (&definition.launch_template, template::current(described));
    let mendable = [
        ("name", &wanted.name, actual.and_then(|it| it.launch_template_name())),
        ("id", &wanted.id, actual.and_then(|it| it.launch_template_id())),
        ("version", &wanted.version, actual.map(template::version)),
    ];
    let mendable = mendable.into_iter().filter_map(|(field, wanted, actual)| {
        let wanted = wanted.as_deref().filter(|&wanted| Some(wanted) != actual)?;
        Some(format!("launchTemplate.{field} from {} to {wanted}", actual.unwrap_or("none")))
    });

    let subnets = described.vpc_zone_identifier().unwrap_or_default().split(',').map(str::trim);
    let subnets: Vec<_> = subnets.filter(|subnet| !subnet.is_empty()).map(str::to_owned).collect();
    let refused = [
        differing_sets("subnets", &subnets, definition.subnets.as_ref()),
        differing_sets("zones", described.availability_zones(), definition.zones.as_ref()),
    ];
    let mendable: Vec<_> = mendable.collect();
    DefinitionDrift {
        outdates: !mendable.is_empty(),
        mendable,
        refused: refused.into_iter().flatten().collect(),
    }
}
