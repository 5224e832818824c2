//! What a pod of the chart's Deployment would be given: arguments, environment and a ServiceAccount's token.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PostParams};
use kube::{Api, Client};
use machinepool_sim::{ControlPlane, tool, workspace};
use serde_json::{Value, json};

use crate::rig::wait_for;

const RELEASE: &str = "machinepool-placeholder";
const POOLS: &str = "pools-placeholder";

/// Rendered once, with names that each test replaces.
static RENDERED: LazyLock<String> = LazyLock::new(|| {
    let values = format!(
        "crd.install=false,rbac.podRoutes=true,image.repository=example,secretNamespaces={{{POOLS}}},clusterAutoscalerStatus.namespace={POOLS}"
    );
    let mut helm = Command::new(tool("helm").unwrap());
    helm.env_clear().current_dir(workspace());
    let output = helm
        .args(["template", RELEASE, "charts/machinepool", "-n", RELEASE, "--set", &values])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    json!(serde_saphyr::from_multiple::<Value>(str::from_utf8(&output.stdout).unwrap()).unwrap()).to_string()
});

#[derive(Clone)]
pub struct Release {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Release {
    /// Creates the chart's ServiceAccount and RBAC. They get a namespace of their own, so that a test can
    /// delete that of its `pools`.
    pub fn install(control_plane: &ControlPlane, name: &str, pools: &str) -> Self {
        let objects: Vec<Value> =
            serde_json::from_str(&RENDERED.replace(RELEASE, name).replace(POOLS, pools)).unwrap();
        let access =
            objects.iter().filter(|it| it["kind"] == "ServiceAccount" || text(&it["kind"]).contains("Role"));
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        with_client(control_plane, async |client| {
            for object in [&namespace].into_iter().chain(access) {
                create(&client, object).await;
            }
        });
        // The authorizer hears of roles a moment later. These are the last of each kind.
        let user = format!("system:serviceaccount:{name}:{name}");
        for (group, resource) in [("machinepool.dev", "machinepools"), ("", "secrets")] {
            let action = json!({"verb": "get", "group": group, "resource": resource, "namespace": pools});
            let review =
                serde_json::from_value(json!({"spec": {"user": user, "resourceAttributes": action}}))
                    .unwrap();
            let ask = async |client| {
                Api::<SubjectAccessReview>::all(client).create(&PostParams::default(), &review).await
            };
            let allowed = || with_client(control_plane, ask).unwrap().status?.allowed.then_some(());
            wait_for(|| format!("{user} may not get {resource}"), allowed);
        }
        Self::of(control_plane, objects.iter().find(|object| object["kind"] == "Deployment").unwrap())
    }

    pub fn of(control_plane: &ControlPlane, deployment: &Value) -> Self {
        let pod = &deployment["spec"]["template"]["spec"];
        let token = with_client(control_plane, async |client| {
            let accounts =
                Api::<ServiceAccount>::namespaced(client, text(&deployment["metadata"]["namespace"]));
            let request = serde_json::from_value(json!({"spec": {"audiences": []}})).unwrap();
            let (name, params) = (text(&pod["serviceAccountName"]), PostParams::default());
            json!(accounts.create_token_request(name, &params, &request).await.unwrap())
        });
        let kubeconfig = control_plane.kubeconfig_for(text(&token["status"]["token"])).unwrap();

        let container = &pod["containers"][0];
        let variable = |variable: &Value| {
            let value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
                None => text(&variable["value"]),
                Some("metadata.name") => "first-pod",
                Some("spec.nodeName") => "node-of-no-pool",
                Some(other) => panic!("the rig has no value for {other}"),
            };
            (text(&variable["name"]).to_owned(), value.to_owned())
        };
        let mut env: BTreeMap<_, _> = container["env"].as_array().unwrap().iter().map(variable).collect();
        env.insert("KUBECONFIG".into(), kubeconfig.display().to_string());
        Self { args: serde_json::from_value(container["args"].clone()).unwrap(), env }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn with_client<T>(control_plane: &ControlPlane, work: impl AsyncFnOnce(Client) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { work(control_plane.client().await.unwrap()).await })
}

async fn create(client: &Client, object: &Value) {
    let object: DynamicObject = serde_json::from_value(object.clone()).unwrap();
    let resource =
        ApiResource::from_gvk(&GroupVersionKind::try_from(object.types.as_ref().unwrap()).unwrap());
    let api = match &object.metadata.namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    };
    api.create(&PostParams::default(), &object).await.unwrap();
}
