//! The operations that are served, each with the permission that it needs and the limit that it counts against.

use std::collections::BTreeMap;

use axum::response::Response;

use super::error::Result;
use super::limits::Limit;
use super::request::Request;
use super::{authorization, catalogue, compute, managed_clusters, operation, polling, pool};
use crate::cloud::Exchange;

const AKS: &str = "Microsoft.ContainerService";
const COMPUTE: &str = "Microsoft.Compute";
/// It follows the path of any resource.
const PERMISSIONS: &str = "/providers/Microsoft.Authorization/permissions";

type Action = fn(&mut Exchange, &Request) -> Result<Response>;

/// A method and a path below the provider, then as in [`Route`]. `~/` begins a path in a resource
/// group, and `*` is any method or the rest of a path.
type Row = (&'static str, &'static str, &'static str, Limit, Action);

#[rustfmt::skip]
const AKS_ROUTES: [Row; 13] = [
    ("GET managedClusters", "ManagedClusters_List", "managedClusters/read", Limit::OtherAks, managed_clusters::list),
    ("GET ~/managedClusters", "ManagedClusters_ListByResourceGroup", "managedClusters/read", Limit::OtherAks, managed_clusters::list),
    ("GET ~/managedClusters/{cluster}", "ManagedClusters_Get", "managedClusters/read", Limit::GetCluster, managed_clusters::get),
    ("GET ~/managedClusters/{cluster}/agentPools", "AgentPools_List", "managedClusters/agentPools/read", Limit::OtherAks, pool::list),
    ("GET ~/managedClusters/{cluster}/agentPools/{agentPool}", "AgentPools_Get", "managedClusters/agentPools/read", Limit::OtherAks, pool::get),
    ("PUT ~/managedClusters/{cluster}/agentPools/{agentPool}", "AgentPools_CreateOrUpdate", "managedClusters/agentPools/write", Limit::PutPool, pool::put),
    ("DELETE ~/managedClusters/{cluster}/agentPools/{agentPool}", "AgentPools_Delete", "managedClusters/agentPools/delete", Limit::OtherAks, pool::delete),
    ("POST ~/managedClusters/{cluster}/agentPools/{agentPool}/deleteMachines", "AgentPools_DeleteMachines", "managedClusters/agentPools/deleteMachines/action", Limit::OtherAks, pool::delete_machines),
    ("GET ~/managedClusters/{cluster}/agentPools/{agentPool}/machines", "Machines_List", "managedClusters/agentPools/machines/read", Limit::OtherAks, pool::list_machines),
    ("GET ~/managedClusters/{cluster}/agentPools/{agentPool}/upgradeProfiles/default", "AgentPools_GetUpgradeProfile", "managedClusters/agentPools/upgradeProfiles/read", Limit::OtherAks, pool::upgrade_profile),
    ("POST ~/managedClusters/{cluster}/agentPools/{agentPool}/upgradeNodeImageVersion", "AgentPools_UpgradeNodeImageVersion", "managedClusters/agentPools/upgradeNodeImageVersion/action", Limit::OtherAks, pool::upgrade_image),
    ("GET locations/{location}/operations/{operation}", "OperationStatus_Get", "locations/operations/read", Limit::Operations, polling::status),
    ("GET locations/{location}/operationresults/{operation}", "OperationResult_Get", "locations/operationresults/read", Limit::Operations, polling::result),
];

#[rustfmt::skip]
const COMPUTE_ROUTES: [Row; 7] = [
    ("GET skus", "ResourceSkus_List", "skus/read", Limit::OtherArm, catalogue::list),
    ("GET ~/virtualMachines", "VirtualMachines_List", "virtualMachines/read", Limit::ListVms, compute::list_vms),
    ("GET ~/virtualMachineScaleSets", "VirtualMachineScaleSets_List", "virtualMachineScaleSets/read", Limit::ListScaleSets, compute::list_sets),
    ("GET ~/virtualMachineScaleSets/{scaleSet}", "VirtualMachineScaleSets_Get", "virtualMachineScaleSets/read", Limit::GetScaleSet, compute::get_set),
    ("GET ~/virtualMachineScaleSets/{scaleSet}/virtualMachines", "VirtualMachineScaleSetVMs_List", "virtualMachineScaleSets/virtualMachines/read", Limit::ListScaleSetVms, compute::list_set_vms),
    ("* ~/virtualMachineScaleSets/{scaleSet}/*", "VirtualMachineScaleSets_Write", "virtualMachineScaleSets/write", Limit::OtherArm, compute::refuse_write),
    ("* ~/virtualMachines/{virtualMachine}/*", "VirtualMachines_Write", "virtualMachines/write", Limit::OtherArm, compute::refuse_write),
];

pub(super) struct Route {
    /// The `operationId` in Azure's specification, where it has one.
    pub operation: &'static str,
    pub permission: String,
    pub limit: Limit,
    pub action: Action,
}

impl Route {
    /// The route of a request, and the names in its path.
    pub(super) fn find(method: &str, path: &str) -> Option<(Self, BTreeMap<String, String>)> {
        if let Some(resource) = path.strip_suffix(PERMISSIONS).filter(|_| method == "GET") {
            let route = Self {
                operation: "Permissions_ListForResource",
                permission: "Microsoft.Authorization/permissions/read".to_owned(),
                limit: Limit::OtherArm,
                action: authorization::list,
            };
            let scope =
                "/subscriptions/{subscriptionID}/resourceGroups/{resourceGroup}/providers/{provider}/*";
            return Some((route, capture(scope, resource)?));
        }
        let mut rows =
            AKS_ROUTES.map(|row| (AKS, row)).into_iter().chain(COMPUTE_ROUTES.map(|row| (COMPUTE, row)));
        rows.find_map(|(provider, (pattern, operation, permission, limit, action))| {
            let (wanted, below) = pattern.split_once(' ')?;
            if wanted != method && (wanted != "*" || method == "GET") {
                return None;
            }
            let template = match below.strip_prefix("~/") {
                Some(below) => format!("resourceGroups/{{resourceGroup}}/providers/{provider}/{below}"),
                None => format!("providers/{provider}/{below}"),
            };
            let names = capture(&format!("/subscriptions/{{subscriptionID}}/{template}"), path)?;
            Some((Self { operation, permission: format!("{provider}/{permission}"), limit, action }, names))
        })
    }

    pub(super) fn serves(&self, api_version: &str) -> bool {
        let date = api_version.trim_end_matches("-preview");
        let dates = match self.operation {
            "Permissions_ListForResource" => "2015-07-01"..="2022-04-01",
            "ResourceSkus_List" => "2019-04-01"..="2021-07-01",
            _ if self.limit == Limit::Operations => operation::API_VERSION..="2026-09-02",
            _ if self.permission.starts_with(COMPUTE) => "2023-03-01"..="2026-04-01",
            _ => "2025-04-01"..="2026-09-02",
        };
        date.parse::<jiff::civil::Date>().is_ok() && dates.contains(&date)
    }
}

/// ARM ignores the case of a path.
fn capture(template: &str, path: &str) -> Option<BTreeMap<String, String>> {
    let (mut names, mut segments) = (BTreeMap::new(), path.split('/'));
    for part in template.split('/') {
        if part == "*" {
            return Some(names);
        }
        let segment = percent_encoding::percent_decode_str(segments.next()?).decode_utf8_lossy();
        if part.starts_with('{') {
            names.insert(part.trim_matches(['{', '}']).to_owned(), segment.into_owned());
        } else if !part.eq_ignore_ascii_case(&segment) {
            return None;
        }
    }
    segments.next().is_none().then_some(names)
}
