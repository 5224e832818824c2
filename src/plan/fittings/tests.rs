use serde_json::json;

use crate::api::annotations::{OWNED_DISKS, OWNED_ROUTES};
use crate::api::{Finding, Reason};
use crate::model::{Disks, Fault, FaultKind, MachineKey, Mount, Obstacle, Progress, Route, Routes};
use crate::plan::scene::{Cloud, Scene, held_by_budget, table};

impl Scene {
    fn on_gce(&mut self, fields: serde_json::Value) -> &mut Self {
        let names = json!({"project": "shop", "location": "us-east1", "instanceGroup": "workers"});
        self.edit(json!({"aws": null, "gce": names})).edit(json!({"gce": fields}))
    }

    fn range(&mut self, node: &str, range: &str) -> &mut Self {
        self.with(|scene| scene.node(node).pod_range = range.parse().ok())
    }

    fn routed(&mut self) -> &mut Self {
        self.group.routes = Some(Ok(Routes::default()));
        self.range("i-1", "10.0.1.0/24").on_gce(json!({"podRoutes": {"clusterCIDR": "10.0.0.0/16"}}))
    }

    fn routes(&mut self) -> &mut Routes {
        self.group.routes.as_mut().unwrap().as_mut().unwrap()
    }

    fn route(&mut self, range: &str, machine: &str, is_ours: bool) -> &mut Self {
        let route = Route {
            name: "old".into(),
            range: range.parse().unwrap(),
            machine: Some(MachineKey::of(machine)),
            is_ours,
            leads_nowhere: false,
        };
        self.with(|scene| scene.routes().all.push(route))
    }

    fn with_disk(&mut self) -> &mut Self {
        let attached = self.group.machines.iter().map(|it| (it.provider_id.key(), Vec::new())).collect();
        self.group.disks = Some(Ok(Disks { attached, absent: Vec::new() }));
        self.on_gce(json!({"disks": [{"name": "data"}]}))
    }

    fn disks(&mut self) -> &mut Disks {
        self.group.disks.as_mut().unwrap().as_mut().unwrap()
    }

    fn mount(&mut self, machine: &str, is_read_only: bool) -> &mut Self {
        let mount = Mount { disk: "data".into(), device: "data".into(), is_read_only };
        self.with(|scene| _ = scene.disks().attached.insert(MachineKey::of(machine), vec![mount]))
    }

    fn roll_in_cloud(&mut self) -> &mut Self {
        let bar = Obstacle::Barred(Finding::new(Reason::UpgradeInProgress, "updating"));
        self.with(|scene| scene.group.obstacle = Some(bar))
    }

    fn list_slowly(&mut self) -> &mut Self {
        self.with(|scene| scene.group.routes = Some(Err(Fault::unreachable("too long"))))
    }

    /// A machine with a route, which has been taken out of the group and whose Node is NotReady.
    fn lose_stranger(&mut self) -> &mut Self {
        self.register("i-9", "i-9").node("i-9").ready = false;
        self.routed().route("10.0.9.0/24", "i-9", true)
    }

    fn fitted(&self) -> String {
        let owes = [OWNED_ROUTES, OWNED_DISKS].iter().any(|it| self.pool.annotation(it).is_some());
        format!("{}{}", self.story(), if owes { "; ours" } else { "" })
    }
}

#[test]
#[rustfmt::skip]
fn each_node_gets_a_route_that_lasts_as_long_as_its_machine() {
    const MADE: &str = "route 10.0.1.0/24 to i-1; i-1 is routed";
    table(2, |scene| scene.fitted().replace(MADE, "made"), &[
        ("once it has a range", "InSync; made; ours", |s| s.routed()),
        ("not before the operation ends", "Updating; route 10.0.1.0/24 to i-1; ours", |s| s.cloud(Cloud::StartsOperation).routed()),
        ("not outside the cluster's range", "RoutesIncomplete", |s| s.routed().range("i-1", "10.1.0.0/24")),
        ("nor over another Node's, which keeps its own", "RoutesIncomplete; made; ours", |s| s.routed().run(3).range("i-2", "10.0.0.0/20")),
        ("nor over a stranger's", "RoutesIncomplete", |s| s.register("other", "other").range("other", "10.0.1.128/25").routed()),
        ("nor to a machine that cannot forward", "RoutesIncomplete", |s| s.routed().with(|s| _ = s.routes().unfit.insert(MachineKey::of("i-1"), "no".into()))),
        ("someone else's counts", "InSync; i-1 is routed", |s| s.routed().route("10.0.1.0/24", "i-1", false)),
        ("unless it leads elsewhere", "RoutesIncomplete", |s| s.routed().route("10.0.1.0/24", "i-9", false)),
        ("a wider one is no matter", "InSync; made; ours", |s| s.routed().route("10.0.0.0/8", "i-9", false)),
        ("a stale one goes first", "InSync; delete the route to 10.0.1.0/24; made; ours", |s| s.routed().route("10.0.1.0/24", "i-9", true)),
        ("not while its machine runs outside the group", "InSync; made; ours", |s| s.register("i-9", "i-9").routed().route("10.0.9.0/24", "i-9", true)),
        ("nor when that is NotReady", "InSync; made; ours", |s| s.lose_stranger().wait(300)),
        ("but once it has ended", "InSync; made; delete the route to 10.0.9.0/24; ours", |s| s.lose_stranger().run(3).with(|s| s.routes().all[0].leads_nowhere = true)),
        ("an earlier pool's is taken over", "InSync; i-1 is routed; ours", |s| s.routed().route("10.0.1.0/24", "i-1", true)),
        ("the cloud's own rollout stops none", "UpgradeInProgress; made; ours", |s| s.roll_in_cloud().routed()),
        ("unless the pool is paused", "Paused", |s| s.pause().roll_in_cloud().routed()),
        ("a slow listing is reported while a Node waits", "RoutesIncomplete", |s| s.routed().list_slowly()),
        ("and not otherwise", "InSync; made; ours", |s| s.with(|s| s.node("i-2").fittings.is_routed = true).routed().run(3).list_slowly()),
        ("it stays through a drain", "DrainBlocked; made; try db; ours", |s| s.routed().run(3).put_on_each(|_| held_by_budget("db")).scale(1)),
        ("and goes with the machine", "InSync; made; remove i-1; delete the route to 10.0.1.0/24", |s| s.routed().run(3).scale(1)),
        ("not with the setting", "InSync; made; ours", |s| s.routed().run(3).on_gce(json!({"podRoutes": null}))),
        ("nor with a retained pool", "Deleting; made; ours", |s| s.routed().run(3).delete()),
        ("a pause stops it", "Paused", |s| s.pause().routed()),
        ("a listing that fails holds up no resize", "RoutesIncomplete; set the target to 3", |s| s.routed().with(|s| s.group.routes = Some(Err(Fault::refused("no")))).scale(3)),
        ("none leads to a machine that is leaving", "InSync; set the target to 2", |s| s.leave("i-1").routed()),
        ("none is made under a wider one of ours", "InSync; ours", |s| s.register("i-9", "i-9").routed().route("10.0.0.0/20", "i-9", true)),
        ("none is made that cannot be noted as ours", "ClusterRefused", |s| s.refuse_edits().routed()),
        ("one that does not show yet is not sent again", "Updating; route 10.0.1.0/24 to i-1; ours", |s| s.cloud(Cloud::Lags).routed()),
        ("throttling is no reason to stall", "Throttled; route 10.0.1.0/24 to i-1; route 10.0.1.0/24 to i-1; ours", |s| s.cloud(Cloud::Fails(FaultKind::Throttled { retry_after: None })).routed()),
    ]);
    table(1, |scene| scene.message(), &[(
        "a full quota", "Not in place: cannot route 10.0.1.0/24 to i-1: no. Raise the network's quota of static routes, or give the pods alias IP ranges.",
        |s| s.cloud(Cloud::Fails(FaultKind::Capacity)).routed(),
    )]);
}

#[test]
#[rustfmt::skip]
fn a_disk_is_attached_to_every_machine_and_only_ours_is_detached() {
    table(1, Scene::fitted, &[
        ("and then labelled", "InSync; attach disk data to i-1; i-1 has [data]; ours", |s| s.with_disk()),
        ("not before the operation ends", "Updating; attach disk data to i-1; ours", |s| s.cloud(Cloud::StartsOperation).with_disk()),
        ("the label goes first", "InSync; attach disk data to i-1; i-1 has [data]; i-1 has []; detach disk data from i-1", |s| s.with_disk().run(3).on_gce(json!({"disks": null}))),
        ("someone else's attachment stays", "InSync; i-1 has [data]; i-1 has []", |s| s.with_disk().mount("i-1", true).run(3).on_gce(json!({"disks": null}))),
        ("one for writing is reported", "DisksIncomplete", |s| s.with_disk().mount("i-1", false)),
        ("and stays, though ours was tried first", "DisksIncomplete; attach disk data to i-1; ours",
            |s| s.cloud(Cloud::Fails(FaultKind::Refused)).with_disk().run(2).mount("i-1", false).on_gce(json!({"disks": [{"name": "data", "deviceName": "other"}]}))),
        ("so is a zone without it", "DisksIncomplete", |s| s.with_disk().with(|s| { let zone = s.machine("i-1").zone.clone(); s.disks().absent.push(("data".into(), zone)) })),
        ("another device name", "InSync; attach disk data to i-1; i-1 has [data]; i-1 has []; detach disk data from i-1; attach disk data to i-1; i-1 has [data]; ours",
            |s| s.with_disk().run(3).on_gce(json!({"disks": [{"name": "data", "deviceName": "other"}]}))),
        ("the disk stays while its label does", "ClusterRefused; attach disk data to i-1; i-1 has [data]; ours",
            |s| s.with_disk().run(3).with(|s| s.refuses_nodes = true).on_gce(json!({"disks": null}))),
        ("it is ours until it is seen to be gone", "InSync; attach disk data to i-1; i-1 has [data]; ours",
            |s| s.with_disk().run(3).with(|s| s.group.disks = None).on_gce(json!({"disks": null}))),
        ("a device name that is taken is reported", "DisksIncomplete", |s| s.with_disk().mount("i-1", true).on_gce(json!({"disks": [{"name": "other", "deviceName": "data"}]}))),
        ("so is a slow listing, while a Node waits", "DisksIncomplete", |s| s.with_disk().with(|s| s.group.disks = Some(Err(Fault::unreachable("too long"))))),
        ("a pause stops the label too", "InSync", |s| s.pause().with_disk().mount("i-1", true)),
    ]);
    let tried = |scene: &Scene| format!("{}; {}", scene.reason(), std::collections::BTreeSet::from_iter(scene.deeds.iter().filter(|it| it.starts_with("attach"))).len());
    table(15, tried, &[
        ("refusals hold up no other machine", "DisksIncomplete; 15", |s| s.cloud(Cloud::Fails(FaultKind::Refused)).with_disk().run(40)),
        ("nor do operations", "Updating; 15", |s| s.cloud(Cloud::StartsOperation).with(|s| s.progress = Ok(Progress::Running { retry_after: None })).with_disk().run(40)),
    ]);
}
