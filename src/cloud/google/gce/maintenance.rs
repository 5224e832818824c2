//! The maintenance for which Compute Engine will stop a machine.

use serde_json::Value;

use crate::cloud::google::client::Client;
use crate::cloud::google::particulars::read_vms;
use crate::cloud::hook::note_warnings;
use crate::model::{Fault, Group, Machine, Warning};

const FIELDS: &str =
    "kind,nextPageToken,items(name,scheduling/onHostMaintenance,resourceStatus/upcomingMaintenance)";

/// It costs a call for each fifty machines of a zone.
pub async fn look_for(client: &Client, group: &mut Group) -> Result<(), Fault> {
    let found = read_vms(client, &group.machines, FIELDS, warning).await;
    note_warnings(group, found.as_deref().map_err(Clone::clone))
}

fn warning(vm: &Value, _: &[&Machine]) -> Option<(String, Warning)> {
    let start = vm["resourceStatus"]["upcomingMaintenance"]["windowStartTime"].as_str()?.parse().ok()?;
    let name = vm["name"].as_str().filter(|_| vm["scheduling"]["onHostMaintenance"] != "MIGRATE")?;
    Some((name.to_owned(), Warning::Maintenance(start)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_live_migration_counts_for_nothing() {
        let warns = |policy| {
            let status = json!({"upcomingMaintenance": {"windowStartTime": "2026-06-03T10:00:00.000-07:00"}});
            warning(
                &json!({"name": "a", "scheduling": {"onHostMaintenance": policy}, "resourceStatus": status}),
                &[],
            )
            .is_some()
        };
        assert_eq!(["TERMINATE", "MIGRATE"].map(warns), [true, false]);
    }
}
