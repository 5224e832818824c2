//! Metrics, logs, alerts and the dashboard.

use std::process::Command;

use machinepool_sim::{Fault, Process, Scope, tool, workspace};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::tools::{block_a_drain, objects, read};
use crate::rig::Rig;

#[test]
fn a_pools_metrics_follow_it_and_vanish_with_it() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let of_pool = |name: &str| {
        rig.operator.metric(&format!(r#"pool_{name}{{pool_namespace="{}",pool="workers""#, rig.namespace))
    };
    pool.edit(json!({"minReplicas": 1, "maxReplicas": 2}));
    block_a_drain(&rig, &group, &pool);
    let counts = ["desired", "target", "current", "ready", "min", "max"];
    rig.until_eq(
        || counts.map(|it| of_pool(&format!("{it}_replicas"))),
        [1.0, 2.0, 2.0, 2.0, 1.0, 2.0].map(Some),
    );
    rig.until_eq(|| of_pool("blocked_drains"), Some(1.0));
    assert!(rig.operator.get("/metrics").1.contains(r#"state="Reconciling",reason="DrainBlocked"} 1"#));
    assert!(rig.operator.metric("reconcile_duration_seconds_count") > Some(0.0));

    rig.cloud.inject(Fault::Forbidden, Scope::reads());
    rig.until("the last good read ages", || of_pool("read_age_seconds") >= Some(2.0));
    let refused =
        r#"cloud_calls_total{operation="DescribeAutoScalingGroups",result="permission",cloud="aws"}"#;
    rig.until("the refusal is counted", || rig.operator.metric(refused).is_some());
    rig.cloud.clear_faults();
    rig.until_eq(|| of_pool("read_age_seconds"), Some(0.0));

    pool.delete();
    rig.until_eq(|| rig.operator.metric("pool_"), None);
}

#[test]
fn the_json_log_has_a_line_for_a_change_and_none_at_rest() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_LOG_FORMAT", "json").start();
    let (group, pool) = rig.adopted(1);
    pool.scale(2);
    pool.wait_size(&group, 2);
    rig.polls(&group);

    let log = rig.operator.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let growths: Vec<_> =
        lines.iter().filter(|line| line["event"] == "ScalingUp").map(|it| &it["span"]["pool"]).collect();
    assert_eq!(growths, [&format!("{}/workers", rig.namespace)]);
    pool.assert_at_rest(&group);
    assert_eq!(rig.operator.log(), log);
}

#[test]
fn every_alert_has_a_promtool_test() {
    let tests = "config/monitoring/alerts.test.yaml";
    for rule in alerts() {
        assert!(read(tests).contains(&format!("alertname: {}\n", rule["alert"].as_str().unwrap())), "{rule}");
    }
}

fn alerts() -> Vec<Value> {
    objects(&read("config/monitoring/alerts.yaml"))[0]["groups"][0]["rules"].as_array().unwrap().clone()
}

#[test]
fn a_real_prometheus_has_data_for_every_panel_and_every_alerts_metrics() {
    let rig = Rig::start();
    let (_group, pool) = rig.adopted(1);
    pool.edit(json!({"repair": {"unhealthy": "Replace"}}));
    let dir = TempDir::new().unwrap();
    let job = json!({"job_name": "machinepool", "static_configs": [{"targets": [rig.operator.address()]}]});
    // Prometheus does not start with a rule that it cannot parse.
    let rules = workspace().join("config/monitoring/alerts.yaml");
    let config = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": [job], "rule_files": [rules]});
    std::fs::write(dir.path().join("prometheus.yml"), config.to_string()).unwrap();
    let prometheus = |port| {
        let mut command = Command::new(tool("prometheus")?);
        command.current_dir(dir.path()).arg(format!("--web.listen-address=127.0.0.1:{port}"));
        Ok(command)
    };
    let (_prometheus, port) = Process::listen(prometheus, "Server is ready").unwrap();

    let dashboard: Value = serde_json::from_str(&read("config/monitoring/dashboard.json")).unwrap();
    let targets =
        dashboard["panels"].as_array().unwrap().iter().flat_map(|it| it["targets"].as_array().unwrap());
    let expand = |target: &Value| {
        target["expr"].as_str().unwrap().replace("$__rate_interval", "1m").replace("$pool", "workers")
    };
    let alerts = read("config/monitoring/alerts.yaml");
    let words = alerts.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let metrics = words.filter(|word| word.starts_with("machinepool_")).map(str::to_owned);

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for query in targets.map(expand).chain(metrics) {
        rig.until(&query, || {
            let request =
                client.get(format!("http://127.0.0.1:{port}/api/v1/query")).query(&[("query", &query)]);
            let reply: Value = rig.block_on(async { request.send().await?.json().await }).unwrap();
            assert_eq!(reply["status"], "success", "{query}: {reply}");
            reply["data"]["result"][0].is_object()
        });
    }
}
