//! Compute Engine. A zonal method and its regional twin are recorded under the zonal one's name.

mod autoscalers;
mod balancers;
mod catalogue;
mod fittings;
mod list;
mod mig;
mod read;
mod write;

pub(super) use autoscalers::set_mode as set_autoscaler_mode;
pub(super) use catalogue::check_machine_type;
pub(super) use fittings::Fittings;
pub(super) use mig::{Mig, launch, place_of, template_name};
pub(super) use read::groups_named;

use super::names::{Place, resource};
use super::polling;
use super::request::Action::{Read, Write};
use super::request::{Route, Target};

const MANAGERS: &str = "instanceGroupManagers";

pub(super) fn route(method: &str, path: &str) -> Option<(Route, Target)> {
    let segments: Vec<_> = path.strip_prefix("/compute/v1/projects/")?.split('/').collect();
    let (project, place, rest) = match segments.as_slice() {
        [project, "global", rest @ ..] => (project, Place::Global, rest),
        [project, "aggregated", rest @ ..] if method == "GET" && rest.len() == 1 => {
            (project, Place::Everywhere, rest)
        }
        [project, scope, location, rest @ ..] => {
            let place =
                Some(Place::located(location)).filter(|it| it.path() == format!("{scope}/{location}"));
            (project, place?, rest)
        }
        _ => return None,
    };
    let (collection, name, verb) = match (method, rest) {
        ("GET", &[collection]) => (collection, "", "list"),
        ("POST", &[collection]) => (collection, "", "insert"),
        ("PATCH", &["autoscalers"]) => ("autoscalers", "", "patch"),
        ("GET", &[collection, name]) => (collection, name, "get"),
        ("PATCH", &[MANAGERS, name]) => (MANAGERS, name, "patch"),
        ("DELETE", &[collection, name]) => (collection, name, "delete"),
        ("GET", &[collection, name, "listErrors"]) => (collection, name, "listErrors"),
        ("POST", &[collection, name, verb]) if !CRUD.contains(&verb) => (collection, name, verb),
        _ => return None,
    };
    let route = method_of(collection, verb, &place)?;
    let [project, collection, name] = [*project, collection, name].map(str::to_owned);
    Some((route, Target { project, place, cluster: String::new(), collection, name }))
}

/// The methods that are told apart by the HTTP verb, so that no POST may name them.
const CRUD: [&str; 6] = ["list", "insert", "get", "patch", "delete", "listErrors"];

fn method_of(collection: &str, verb: &str, place: &Place) -> Option<Route> {
    let (resource, is_here) = match (collection, place) {
        ("operations", Place::Zone(_)) => ("zoneOperations", true),
        ("operations", Place::Region(_)) => ("regionOperations", true),
        ("operations", _) => ("globalOperations", true),
        ("routes", _) => (collection, *place == Place::Global),
        ("instanceTemplates", _) => (collection, !matches!(place, Place::Zone(_))),
        ("machineTypes" | "instances", _) => (collection, matches!(place, Place::Zone(_))),
        ("targetPools" | "forwardingRules", _) => (collection, matches!(place, Place::Region(_))),
        _ => (collection, *place != Place::Global),
    };
    let (needs, action) = match (collection, verb) {
        _ if !is_here => return None,
        (MANAGERS, "list") => ("list", Read(read::list)),
        (MANAGERS, "get") => ("get", Read(read::get)),
        (MANAGERS, "listManagedInstances") => ("get", Read(read::list_instances)),
        (MANAGERS, "listErrors") => ("get", Read(read::list_errors)),
        (MANAGERS, "insert") => ("create", Write("insert", write::insert)),
        (MANAGERS, "delete") => ("delete", Write("delete", write::delete)),
        (MANAGERS, "patch") => ("update", Write("patch", write::patch)),
        (MANAGERS, "resize") => ("update", Write("resize", write::resize)),
        (MANAGERS, "deleteInstances") => ("update", Write("deleteInstances", write::delete_instances)),
        (MANAGERS, "setInstanceTemplate") => ("update", Write("setInstanceTemplate", write::set_template)),
        (MANAGERS, "setTargetPools") => ("update", Write("setTargetPools", write::set_target_pools)),
        ("instanceGroups", "setNamedPorts") => ("update", Write("setNamedPorts", write::set_named_ports)),
        ("routes", "list") => ("list", Read(fittings::list_routes)),
        ("routes", "insert") => ("create", Write("insert", fittings::insert_route)),
        ("routes", "delete") => ("delete", Write("delete", fittings::delete_route)),
        ("disks", "list") => ("list", Read(fittings::list_disks)),
        ("instances", "attachDisk") => (verb, Write("attachDisk", fittings::attach)),
        ("instances", "detachDisk") => (verb, Write("detachDisk", fittings::detach)),
        ("instances", "list") => ("list", Read(read::list_vms)),
        ("autoscalers", "list") => ("list", Read(autoscalers::list)),
        ("autoscalers", "get") => ("get", Read(autoscalers::get)),
        ("autoscalers", "patch") => ("update", Write("patch", autoscalers::patch)),
        ("autoscalers", "delete") => ("delete", Write("delete", autoscalers::delete)),
        ("operations", "list") => ("list", Read(read::list_operations)),
        ("operations", "get" | "wait") => ("get", Read(polling::get)),
        ("instanceTemplates" | "machineTypes", "list") => ("list", Read(catalogue::list)),
        ("instanceTemplates" | "machineTypes", "get") => ("get", Read(catalogue::get)),
        ("targetPools" | "forwardingRules", "list") => ("list", Read(balancers::list)),
        ("targetPools" | "forwardingRules", "get") => ("get", Read(balancers::get)),
        ("targetPools" | "forwardingRules", "insert") => ("create", Write("insert", balancers::insert)),
        ("targetPools" | "forwardingRules", "delete") => ("delete", Write("delete", balancers::delete)),
        _ => return None,
    };
    let verb = if *place == Place::Everywhere { "aggregatedList" } else { verb };
    let (operation, permission) = (format!("{resource}.{verb}"), format!("compute.{resource}.{needs}"));
    let further_permissions: &[_] = match operation.as_str() {
        "autoscalers.patch" => &["compute.autoscalers.get", "compute.instanceGroupManagers.use"],
        "routes.insert" => &["compute.networks.updatePolicy"],
        "instances.attachDisk" => &["compute.disks.useReadOnly"],
        _ => &[],
    };
    Some(Route { operation, permission, further_permissions, action })
}
