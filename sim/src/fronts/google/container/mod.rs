//! GKE. A cluster exists once a test has named a group in it, and runs one operation at a time.

mod node_pool;
mod read;
mod write;

pub(super) use node_pool::maintenance;
pub(super) use read::groups_named;

use super::names::Place;
use super::polling;
use super::request::Action::{Read, Write};
use super::request::{Route, Target};

pub(super) fn route(method: &str, path: &str) -> Option<(Route, Target)> {
    let (path, custom) = path.split_once(':').unwrap_or((path, ""));
    let segments: Vec<_> = path.strip_prefix("/v1/projects/")?.split('/').collect();
    let &[project, "locations", location, ref rest @ ..] = segments.as_slice() else { return None };
    let (collection, cluster, name) = match *rest {
        [collection @ ("operations" | "clusters" | "serverConfig")] => (collection, "", None),
        ["operations", name] => ("operations", "", Some(name)),
        ["clusters", cluster] => ("clusters", cluster, Some("")),
        ["clusters", cluster, "nodePools"] => ("nodePools", cluster, None),
        ["clusters", cluster, "nodePools", name] => ("nodePools", cluster, Some(name)),
        _ => return None,
    };
    let (verb, needs, action) = match (method, collection, name, custom) {
        ("GET", "serverConfig", None, "") => ("get", "clusters.list", Read(read::server_config)),
        ("GET", "operations", None, "") => ("list", "operations.list", Read(read::list_operations)),
        ("GET", "operations", _, "") => ("get", "operations.get", Read(polling::get)),
        ("GET", "clusters", None, "") => ("list", "clusters.list", Read(read::list_clusters)),
        ("GET", "clusters", _, "") => ("get", "clusters.get", Read(read::get_cluster)),
        ("GET", _, None, "") => ("list", "clusters.get", Read(read::list_pools)),
        ("GET", _, _, "") => ("get", "clusters.get", Read(read::get_pool)),
        (_, "nodePools", _, _) => {
            let (verb, action) = match (method, name, custom) {
                ("POST", None, "") => ("create", Write("CREATE_NODE_POOL", write::create)),
                ("PUT", Some(_), "") => ("update", Write("UPGRADE_NODES", write::update)),
                ("DELETE", Some(_), "") => ("delete", Write("DELETE_NODE_POOL", write::delete)),
                ("POST", Some(_), "setSize") => (custom, Write("SET_NODE_POOL_SIZE", write::set_size)),
                ("POST", Some(_), "setManagement") => {
                    (custom, Write("SET_NODE_POOL_MANAGEMENT", write::set_management))
                }
                ("POST", Some(_), "setAutoscaling") => {
                    (custom, Write("UPDATE_CLUSTER", write::set_autoscaling))
                }
                _ => return None,
            };
            (verb, "clusters.update", action)
        }
        _ => return None,
    };
    let (operation, permission) = (format!("{collection}.{verb}"), format!("container.{needs}"));
    let route = Route { operation, permission, further_permissions: &[], action };
    let place =
        if location == "-" && cluster.is_empty() { Place::Everywhere } else { Place::located(location) };
    let [project, cluster, collection, name] =
        [project, cluster, collection, name.unwrap_or_default()].map(str::to_owned);
    Some((route, Target { project, place, cluster, collection, name }))
}
