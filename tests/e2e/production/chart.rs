//! What the chart renders.

use serde_json::{Value, json};

use super::tools::{Helm, objects, of_kind, read};
use crate::rig::Rig;

#[test]
fn the_copies_in_the_chart_and_the_kustomize_base_are_current() {
    let stale = "run `make generate`";
    assert!(read("charts/machinepool/crd/machinepools.yaml") == read("crds/machinepools.yaml"), "{stale}");
    for file in ["alerts.yaml", "dashboard.json"] {
        assert!(
            read(&format!("charts/machinepool/monitoring/{file}"))
                == read(&format!("config/monitoring/{file}")),
            "{stale}"
        );
    }
    let rendered = Helm::new(4).render(&json!({"crd": {"install": false}})).unwrap();
    assert!(rendered == objects(&read("config/base/operator.yaml")), "{stale}");
    assert_eq!(objects(&read("charts/machinepool/Chart.yaml"))[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_pod_listens_on_both_families_by_default() {
    let rendered = Helm::new(4).render(&json!({})).unwrap();
    let env = &of_kind(&rendered, "Deployment")["spec"]["template"]["spec"]["containers"][0]["env"];
    assert!(env.as_array().unwrap().contains(&json!({"name": "MACHINEPOOL_LISTEN", "value": "[::]:8080"})));
}

#[test]
fn the_queues_reach_the_pod() {
    let queues = ["https://sqs.us-east-1.amazonaws.com/1/a", "https://sqs.eu-west-1.amazonaws.com/1/a"];
    let rendered = Helm::new(4).render(&json!({"awsInterruptionQueues": queues})).unwrap();
    let env = &of_kind(&rendered, "Deployment")["spec"]["template"]["spec"]["containers"][0]["env"];
    let variable = json!({"name": "MACHINEPOOL_AWS_INTERRUPTION_QUEUE", "value": queues.join(",")});
    assert!(env.as_array().unwrap().contains(&variable));
}

#[test]
fn a_typo_in_the_values_is_refused() {
    for helm in [3, 4].map(Helm::new) {
        for (values, named) in [
            (json!({"readonly": true}), "readonly"),
            (json!({"identity": {"aws": {"roleArn": "arn"}}}), "roleArn"),
            (json!({"pollInterval": "60"}), "pollInterval"),
            (json!({"identity": {"alibaba": {"roleARN": "arn"}}}), "oidcProviderARN"),
        ] {
            let complaint = helm.render(&values).unwrap_err();
            assert!(complaint.contains(named), "{complaint}");
        }
    }
}

#[test]
fn each_clouds_identity_reaches_the_pod() {
    let identity = json!({
        "aws": {"roleARN": "aws-role"},
        "azure": {"clientID": "azure-client"},
        "google": {"serviceAccount": "google-account"},
        "alibaba": {"roleARN": "alibaba-role", "oidcProviderARN": "alibaba-provider"},
    });
    let rendered = Helm::new(4).render(&json!({"identity": identity})).unwrap();
    let annotations = json!({
        "eks.amazonaws.com/role-arn": "aws-role",
        "azure.workload.identity/client-id": "azure-client",
        "iam.gke.io/gcp-service-account": "google-account",
    });
    assert_eq!(of_kind(&rendered, "ServiceAccount")["metadata"]["annotations"], annotations);

    let pod = &of_kind(&rendered, "Deployment")["spec"]["template"];
    assert_eq!(pod["metadata"]["labels"]["azure.workload.identity/use"], "true");
    let container = &pod["spec"]["containers"][0];
    let token = &pod["spec"]["volumes"][0]["projected"]["sources"][0]["serviceAccountToken"]["path"];
    let file = [&container["volumeMounts"][0]["mountPath"], token].map(|it| it.as_str().unwrap()).join("/");
    for (name, value) in
        [("ROLE_ARN", "alibaba-role"), ("OIDC_PROVIDER_ARN", "alibaba-provider"), ("OIDC_TOKEN_FILE", &file)]
    {
        let variable = json!({"name": format!("ALIBABA_CLOUD_{name}"), "value": value});
        assert!(container["env"].as_array().unwrap().contains(&variable), "{variable}");
    }
}

#[test]
fn the_service_monitor_leads_to_the_metrics_port() {
    let rendered =
        Helm::new(3).render(&json!({"serviceMonitor": {"enabled": true, "labels": {"a": "b"}}})).unwrap();
    let [monitor, service, deployment] =
        ["ServiceMonitor", "Service", "Deployment"].map(|it| of_kind(&rendered, it));
    let (port, pod) = (&service["spec"]["ports"][0], &deployment["spec"]["template"]);
    assert_eq!(monitor["metadata"]["labels"]["a"], "b");
    assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], port["name"]);
    assert_eq!(service["spec"]["selector"], pod["metadata"]["labels"]);
    assert_eq!(port["targetPort"], pod["spec"]["containers"][0]["ports"][0]["name"]);
}

#[test]
fn watching_one_namespace_grants_no_pool_elsewhere() {
    let rendered = Helm::new(4).render(&json!({"watchNamespace": "infra"})).unwrap();
    let roles = rendered.iter().filter(|object| object["rules"].to_string().contains("machinepools/status"));
    let places: Vec<&Value> = roles.map(|role| &role["metadata"]["namespace"]).collect();
    assert_eq!(places, ["infra"]);
}

#[test]
fn secrets_can_be_read_only_by_name_and_only_where_the_values_say() {
    let rig = Rig::start();
    let account = rig.operator.release_name();
    let can = |action: &str| {
        rig.kubectl(&format!("auth can-i {action} --as system:serviceaccount:{account}:{account}"), "")
            .is_ok()
    };
    assert!(can("get secret/cloud"));
    for action in
        ["list secrets", "watch secrets", "get secret/cloud -n default", "delete pods", "delete mpool"]
    {
        assert!(!can(action), "{action}");
    }
}

#[test]
fn what_a_company_demands_reaches_the_objects_and_the_api_server_takes_them() {
    let digest = format!("sha256:{}", "a".repeat(64));
    let (volume, mount) =
        (json!({"name": "ca", "configMap": {"name": "ca"}}), json!({"name": "ca", "mountPath": "/ca"}));
    let values = json!({
        "crd": {"install": false}, "image": {"digest": digest}, "nameOverride": "nodes", "fullnameOverride": "keeper",
        "commonLabels": {"team": "infra", "app.kubernetes.io/name": "ignored"},
        "serviceAccount": {"name": "pools", "annotations": {"a": "b"}}, "identity": {"aws": {"roleARN": "role"}},
        "extraVolumes": [volume], "extraVolumeMounts": [mount], "envFrom": [{"secretRef": {"name": "proxy"}}],
        "extraArgs": ["--label-nodes"], "podSecurityContext": {"fsGroup": 7}, "securityContext": {"readOnlyRootFilesystem": false},
        "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}],
        "networkPolicy": {"enabled": true, "metricsFrom": [{"podSelector": {}}]}, "dashboard": {"enabled": true},
        "serviceMonitor": {"enabled": true, "interval": "15s"}, "prometheusRule": {"enabled": true},
    });
    let rendered = Helm::new(4).render(&values).unwrap();
    assert_eq!(rendered, Helm::new(3).render(&values).unwrap());
    for object in &rendered {
        let (metadata, subject) = (&object["metadata"], &object["subjects"][0]["name"]);
        assert_eq!(
            [&metadata["labels"]["team"], &metadata["labels"]["app.kubernetes.io/name"]],
            ["infra", "nodes"],
            "{object}"
        );
        assert!(
            metadata["name"].as_str().unwrap().starts_with("keeper") || object["kind"] == "ServiceAccount"
        );
        assert!(subject.is_null() || subject == "pools");
    }
    let pod = &of_kind(&rendered, "Deployment")["spec"]["template"];
    let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
    assert!(
        container["image"].as_str().unwrap().ends_with(&format!(":{}@{digest}", env!("CARGO_PKG_VERSION")))
    );
    assert_eq!(
        [&spec["volumes"][0], &container["volumeMounts"][0], &container["envFrom"]],
        [&volume, &mount, &values["envFrom"]]
    );
    assert_eq!(
        [&spec["serviceAccountName"], &container["args"][2], &pod["metadata"]["labels"]["team"]],
        ["pools", "--label-nodes", "infra"]
    );
    assert_eq!(
        [&spec["securityContext"]["runAsNonRoot"], &container["securityContext"]["readOnlyRootFilesystem"]],
        [true, false]
    );
    assert_eq!(spec["securityContext"]["fsGroup"], 7);
    assert_eq!(
        spec["topologySpreadConstraints"][0]["labelSelector"],
        of_kind(&rendered, "NetworkPolicy")["spec"]["podSelector"]
    );
    assert_eq!(
        of_kind(&rendered, "ServiceAccount")["metadata"]["annotations"],
        json!({"a": "b", "eks.amazonaws.com/role-arn": "role"})
    );
    assert_eq!(of_kind(&rendered, "ServiceMonitor")["spec"]["endpoints"][0]["interval"], "15s");
    assert_eq!(
        of_kind(&rendered, "PrometheusRule")["spec"],
        objects(&read("config/monitoring/alerts.yaml"))[0]
    );
    assert!(
        of_kind(&rendered, "ConfigMap")["data"]["machinepool.json"]
            == read("config/monitoring/dashboard.json")
    );

    let rig = Rig::without_operator();
    let built_in: Vec<_> =
        rendered.iter().filter(|it| it["apiVersion"] != "monitoring.coreos.com/v1").collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": built_in}).to_string();
    let list = list.replace("machinepool-system", &rig.namespace).replace("kube-system", &rig.namespace);
    rig.kubectl("apply --dry-run=server -f -", &list).unwrap();
}

#[test]
fn the_account_and_each_newer_permission_can_be_left_out() {
    let values = json!({"crd": {"install": false}, "watchNamespace": "infra", "serviceAccount": {"create": false}, "rbac": {"volumes": false, "nodeEvents": false}});
    let rendered = Helm::new(4).render(&values).unwrap();
    let rules = of_kind(&rendered, "ClusterRole")["rules"].to_string();
    assert!(
        rules.contains("nodes")
            && !["persistentvolumes", "events", "nodes/status"].iter().any(|it| rules.contains(it)),
        "{rules}"
    );
    assert!(of_kind(&rendered, "ServiceAccount").is_null());
}
