//! Looking closely at the cluster, and getting in the operator's way.

use std::sync::mpsc::{Receiver, channel};

use futures::TryStreamExt;
use kube::Api;
use kube::api::{DynamicObject, WatchEvent, WatchParams};
use machinepool_sim::{ApiProxy, Kind, workspace};
use serde_json::{Value, json};

use super::{Pool, Rig, merge};

pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

impl Rig {
    #[track_caller]
    pub fn assert_unmarked(&self, node: &str) {
        let mut node = self.node(node).unwrap();
        node["metadata"]["managedFields"].take();
        assert!(!self.is_cordoned(node["metadata"]["name"].as_str().unwrap()), "{node}");
        assert!(
            !node.to_string().replace("disk.machinepool.dev/", "").contains("machinepool.dev/")
                && node["metadata"]["labels"][EXCLUDED].is_null(),
            "{node}"
        );
    }

    /// The policies for this kind, and that for the queue, name every permission that has been used.
    #[track_caller]
    pub fn assert_calls_are_allowed(&self, kind: Kind) {
        let prefixes = [kind.name() + "-", "aws-interruptions".to_owned()];
        let files = std::fs::read_dir(workspace().join("config/permissions")).unwrap().map(Result::unwrap);
        let files =
            files.filter(|file| prefixes.iter().any(|it| file.file_name().to_string_lossy().starts_with(it)));
        let policies: String = files.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
        for permission in self.cloud.calls().into_iter().filter_map(|call| call.permission) {
            assert!(policies.contains(&permission), "no policy has {permission}");
        }
    }

    pub fn ask_to_replace(&self, node: &str) {
        self.patch_node(node, json!({"metadata": {"annotations": {"machinepool.dev/replace": "true"}}}));
    }

    /// The objects as they are now, and then every later version of any.
    pub fn list_and_watch(&self, api: Api<DynamicObject>) -> (Vec<Value>, Receiver<Value>) {
        let list = self.block_on(api.list(&Default::default())).unwrap();
        let (sender, changes) = channel();
        let version = list.metadata.resource_version.unwrap();
        self.runtime.spawn(async move {
            let mut events = std::pin::pin!(api.watch(&WatchParams::default(), &version).await.unwrap());
            while let Ok(Some(event)) = events.try_next().await {
                if let WatchEvent::Added(object)
                | WatchEvent::Modified(object)
                | WatchEvent::Deleted(object) = event
                {
                    let _test_is_over = sender.send(json!(object));
                }
            }
        });
        (list.items.iter().map(|object| json!(object)).collect(), changes)
    }

    /// Every later version of the namespace's pools.
    pub fn pool_versions(&self, pool: &Pool) -> Receiver<Value> {
        self.list_and_watch(pool.api()).1
    }

    /// Has admission refuse writes to a resource when `condition` holds. It takes a moment. A resource that has a
    /// namespace is refused only in this one.
    pub fn forbid(&self, mut resource: Value, condition: &str) {
        merge(&mut resource, json!({"apiVersions": ["*"], "operations": ["CREATE", "UPDATE", "DELETE"]}));
        let here = json!({"matchLabels": {"kubernetes.io/metadata.name": self.namespace}});
        let policy = json!({
            "matchConstraints": {"resourceRules": [resource], "namespaceSelector": here},
            "validations": [{"expression": format!("!({condition})")}],
        });
        let binding = json!({"policyName": self.namespace, "validationActions": ["Deny"]});
        for (kind, spec) in
            [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)]
        {
            let (api_version, metadata) =
                ("admissionregistration.k8s.io/v1", json!({"name": self.namespace}));
            self.apply(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}));
        }
    }

    /// Runs the kubectl command that a message ends with.
    #[track_caller]
    pub fn do_as_told(&self, message: &str) {
        let (_, command) = message.rsplit_once("run: kubectl ").expect(message);
        self.kubectl(&command.replace('\'', ""), "").unwrap();
    }

    /// Gives a pool a value that only a later release's schema allows. The test needs a cluster of its own.
    pub fn make_undecodable(&self, pool: &Pool) {
        let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/enum/-";
        let widen = json!([{"op": "add", "path": path, "value": "FromTheFuture"}]);
        self.kubectl(&format!("patch crd machinepools.machinepool.dev --type=json -p {widen}"), "").unwrap();
        let edit = format!(
            "patch mpool {} --type=merge -p {}",
            pool.name,
            json!({"spec": {"autoscaling": "FromTheFuture"}})
        );
        self.until("the schema allows it", || self.kubectl(&edit, "").is_ok());
    }

    /// From its next start, the operator reaches the API server through the result.
    pub fn proxy_api_server(&self) -> ApiProxy {
        let command = self.operator.command();
        let kubeconfig = command.get_envs().find(|(name, _)| *name == "KUBECONFIG").unwrap().1.unwrap();
        let proxy = self.block_on(ApiProxy::start(kubeconfig.as_ref())).unwrap();
        self.operator.set_env("KUBECONFIG", proxy.kubeconfig().to_str().unwrap());
        proxy
    }
}
