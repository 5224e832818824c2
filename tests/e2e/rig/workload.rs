//! Pods for drains to meet.

use kube::api::{ListParams, PostParams};
use machinepool_sim::Group;
use serde_json::{Value, json};

use super::{Rig, merge};

impl Rig {
    /// The attachment has the volume's name.
    pub fn attach_volume(&self, volume: &str, node: &str) {
        let spec =
            json!({"attacher": "example.com", "nodeName": node, "source": {"persistentVolumeName": volume}});
        self.apply(json!({"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": volume}, "spec": spec}));
    }

    /// A running pod on a Node, with `extra` merged over it. It has a controller, but none that replaces it.
    pub fn pod(&self, name: &str, node: &str, extra: Value) {
        let mut pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "labels": {"app": name}, "ownerReferences": [self.owner("Job")]},
            "spec": {"nodeName": node, "containers": [{"name": "main", "image": "example"}]},
        });
        merge(&mut pod, extra);
        let api = self.api("v1", "Pod");
        self.block_on(api.create(&PostParams::default(), &serde_json::from_value(pod).unwrap())).unwrap();
        self.until("the pod runs", || self.get_pod(name)["status"]["phase"] == "Running");
    }

    /// A controller's reference that the garbage collector cannot follow, and so leaves alone.
    pub fn owner(&self, kind: &str) -> Value {
        json!({"apiVersion": "example.com/v1", "kind": kind, "name": "owner", "uid": self.namespace, "controller": true})
    }

    /// `null` once the pod is gone.
    pub fn get_pod(&self, name: &str) -> Value {
        json!(self.block_on(self.api("v1", "Pod").get_opt(name)).unwrap())
    }

    /// One ordinary pod on each of the group's Nodes.
    pub fn pod_on_each(&self, group: &Group) {
        for (index, machine) in group.machines().iter().enumerate() {
            self.pod(&format!("{}-{index}", group.name()), &machine.node_name, json!({}));
        }
    }

    /// A Deployment spread over the group's Nodes, under the real controllers and scheduler.
    pub fn deployment(&self, name: &str, replicas: usize, group: &Group) {
        let nodes: Vec<_> = group.machines().into_iter().map(|machine| machine.node_name).collect();
        self.deployment_where(
            name,
            replicas,
            json!({"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}),
        );
    }

    /// One that may run on any Node, also a later one. The test needs a cluster of its own.
    pub fn roaming_deployment(&self, name: &str, replicas: usize) {
        self.deployment_where(name, replicas, json!({"key": "kubernetes.io/hostname", "operator": "Exists"}));
    }

    fn deployment_where(&self, name: &str, replicas: usize, nodes: Value) {
        self.control_plane.start_controllers().unwrap();

        let on_nodes = json!({"matchExpressions": [nodes]});
        let labels = json!({"app": name});
        self.apply(json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name},
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": {
                "metadata": {"labels": labels},
                "spec": {
                    "containers": [{"name": "main", "image": "example"}],
                    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_nodes]}}},
                    "topologySpreadConstraints": [{
                        "maxSkew": 1,
                        "topologyKey": "kubernetes.io/hostname",
                        "whenUnsatisfiable": "ScheduleAnyway",
                        "labelSelector": {"matchLabels": labels},
                    }],
                },
            }},
        }));
        self.until_eq(|| self.ready_pods(name), replicas);
    }

    /// A budget for the pods of `app`, once the real disruption controller has seen them.
    pub fn budget(&self, app: &str, min_available: usize) {
        self.control_plane.start_controllers().unwrap();
        let name = format!("{app}-budget");
        let spec = json!({"minAvailable": min_available, "selector": {"matchLabels": {"app": app}}});
        self.apply(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec}));
        self.until("the budget is counted", || {
            let budget =
                json!(self.block_on(self.api("policy/v1", "PodDisruptionBudget").get(&name)).unwrap());
            budget["status"]["observedGeneration"] == budget["metadata"]["generation"]
        });
    }

    pub fn ready_pods(&self, app: &str) -> usize {
        let pods =
            self.block_on(self.api("v1", "Pod").list(&ListParams::default().labels(&format!("app={app}"))));
        pods.unwrap().iter().filter(|pod| is_serving(&json!(pod))).count()
    }
}

pub fn is_serving(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    pod["metadata"]["deletionTimestamp"].is_null()
        && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}
