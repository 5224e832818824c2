//! A tour of the product. Each command is printed, and then really run, as a user would in the sandbox.

use std::io::{IsTerminal, stdout};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use machinepool_sim::{Group, GroupSpec, Kind, Notice, Sandbox};
use serde_json::json;

const PATIENCE: Duration = Duration::from_secs(90);
const EVENTS: &str = "kubectl get events --field-selector=involvedObject.name=workers -o custom-columns=REASON:reason,MESSAGE:message";
const WAIT_READY: &str = "kubectl wait mpool workers --for=condition=Ready --timeout=90s";

pub async fn run() -> Result<()> {
    println!("Starting etcd, kube-apiserver, simulated clouds and the operator, all on this machine...");
    let sandbox = Sandbox::start().await?;
    let group = sandbox.cloud.add_group(Kind::Aws, GroupSpec::default());
    sandbox.kubelet.settle().await?;
    adopt(&group)?;
    grow()?;
    shrink()?;
    roll_out(&group)?;
    repair(&sandbox, &group)?;
    drain_for_spot(&group)?;
    hand_off(&group)?;
    let groups = other_clouds(&sandbox)?;
    groups.iter().filter(|group| group.kind() == Kind::Aks).try_for_each(upgrade)?;
    pause_and_resume()?;
    heading("That is the tour. `make sandbox` leaves the same set-up running for you to try.");
    Ok(())
}

fn adopt(group: &Group) -> Result<()> {
    heading("1. Adopt an Auto Scaling group of three machines. Nothing changes in the cloud.");
    Sandbox::write_manifest("workers", group)?;
    show("cat workers.yaml")?;
    show("kubectl apply -f workers.yaml")?;
    show(WAIT_READY)?;
    show("kubectl get mpool")
}

fn grow() -> Result<()> {
    heading("2. Grow it.");
    show("kubectl scale mpool workers --replicas=5")?;
    until("{.status.readyReplicas}", "5")?;
    show(WAIT_READY)?;
    show("kubectl get mpool")?;
    show("kubectl get mpool workers -o jsonpath='{range .spec.providerIDList[*]}{@}{\"\\n\"}{end}'")
}

fn shrink() -> Result<()> {
    heading("3. Shrink it, under a workload whose disruption budget allows no eviction yet.");
    let (labels, selector) = (json!({"app": "web"}), json!({"matchLabels": {"app": "web"}}));
    let spread = json!({"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": selector, "nodeTaintsPolicy": "Honor"});
    let pod = json!({"containers": [{"name": "web", "image": "web"}], "topologySpreadConstraints": [spread]});
    let spec = json!({"replicas": 5, "selector": selector, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let web =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec});
    std::fs::write(Sandbox::dir().join("web.yaml"), serde_saphyr::to_string(&web)?)?;
    show("kubectl apply -f web.yaml")?;
    shell("kubectl rollout status deployment web --timeout=90s")?;
    show("kubectl create pdb web --selector=app=web --min-available=5")?;

    heading("   First see what would happen.");
    // Like `kubectl diff`, it exits with 1 when there is a change.
    show_with("machinepool plan workers --replicas 4", "|| [ $? = 1 ]")?;
    show("kubectl scale mpool workers --replicas=4")?;
    until("{.status.conditions[0].reason}", "DrainBlocked")?;
    show("machinepool status workers")?;

    heading(
        "   The drain waits. Loosen the budget, and it finishes: the pod moves, and then that machine goes.",
    );
    show(r#"kubectl patch pdb web --type=merge -p '{"spec":{"minAvailable":4}}'"#)?;
    show(WAIT_READY)?;
    show(EVENTS)?;
    shell("kubectl rollout status deployment web --timeout=90s")?;
    show("kubectl get deployment/web mpool/workers")
}

fn roll_out(group: &Group) -> Result<()> {
    heading(
        "4. Someone gives the launch template a new version. Roll it out: each new machine before an old one.",
    );
    group.launch_asg_from_version("2");
    until("{.status.outdatedReplicas}", "4")?;
    show(r#"kubectl patch pdb web --type=merge -p '{"spec":{"minAvailable":3}}'"#)?;
    let spec = json!({"nodeStartupTimeout": "8s", "rollout": {"outdated": "Replace", "maxSurge": 3, "minReady": "1s"}});
    show(&format!("kubectl patch mpool workers --type=merge -p '{}'", json!({"spec": spec})))?;
    show("machinepool status workers --watch --timeout 3m")?;

    heading("   The next version never joins the cluster. That costs one new machine, and no old one.");
    group.register_nodes(false);
    group.launch_asg_from_version("3");
    until("{.status.conditions[0].reason} {.status.surgeReplicas} {.status.departures}", "RolloutFailed 0 ")?;
    show("machinepool status workers")?;

    heading("   Put the template back, and all is well again.");
    group.launch_asg_from_version("2");
    group.register_nodes(true);
    show("kubectl wait mpool workers --for=condition=UpToDate --timeout=90s")
}

fn repair(sandbox: &Sandbox, group: &Group) -> Result<()> {
    heading(
        "5. Switch repair on. Two of the four Nodes die together, which looks like an outage: a brake holds.",
    );
    let spec = json!({"repair": {"unhealthy": "Replace", "notReadyAfter": "3s", "drainTimeout": "2s"}});
    show(&format!("kubectl patch mpool workers --type=merge -p '{}'", json!({"spec": spec})))?;
    let machines = group.machines();
    machines[..2].iter().for_each(|machine| sandbox.kubelet.set_dead(&machine.node_name, true));
    until("{.status.conditions[0].reason}", "RepairSuspended")?;
    show("kubectl get mpool workers -o jsonpath='{.status.conditions[0].message}{\"\\n\"}'")?;

    heading("   One comes back. The other is replaced.");
    sandbox.kubelet.set_dead(&machines[1].node_name, false);
    until("{.status.readyReplicas} {.status.departures}{.status.rollout}", "4 ")?;
    show(&format!("{EVENTS} | grep -A3 NotReady | tail -n 4"))
}

fn drain_for_spot(group: &Group) -> Result<()> {
    heading("6. AWS gives two minutes' notice for a Spot machine. Its Node is drained at once.");
    show(r#"kubectl patch mpool workers --type=merge -p '{"spec":{"interruptions":{"spot":"Drain"}}}'"#)?;
    shell("kubectl rollout status deployment web --timeout=90s")?;
    let machine = group.machines().swap_remove(0);
    group.give_notice(&machine, Some(Notice::Spot));
    until("{.status.departures[0].stage}", "Removing")?;
    show("machinepool status workers")?;
    group.reclaim(&machine);
    until("{.status.readyReplicas} {.status.departures}", "4 ")
}

fn hand_off(group: &Group) -> Result<()> {
    heading(
        "7. Someone attaches a scaling policy in AWS, which grows the group to seven. The operator follows.",
    );
    group.set_autoscaler(true);
    group.set_target(7);
    until("{.spec.replicas} {.status.readyReplicas}", "7 7")?;
    show("kubectl get mpool")?;
    show(r#"kubectl get mpool workers -o yaml | grep ' cluster.x-k8s.io/replicas-managed-by: '"#)
}

fn other_clouds(sandbox: &Sandbox) -> Result<Vec<Group>> {
    heading("8. The other clouds work the same way. `import` writes the manifests.");
    let (mut project, mut groups) = (String::new(), Vec::new());
    for &kind in Kind::ALL.iter().filter(|&&kind| kind != Kind::Aws) {
        let name = format!("{}-workers", kind.name());
        let group = sandbox.cloud.add_group(kind, GroupSpec::new(&name, 3));
        match group.spec_block()["gke"]["project"].as_str() {
            Some(found) => found.clone_into(&mut project),
            None => sandbox.add_pool(&name, &group)?,
        }
        groups.push(group);
    }
    show(&format!("machinepool import gke --project {project} | kubectl apply -f -"))?;
    shell("kubectl wait mpool --all --for=condition=Ready --for=condition=NodesReady --timeout=90s")?;
    show("kubectl get mpool").map(|()| groups)
}

fn upgrade(group: &Group) -> Result<()> {
    heading(
        "9. Put the whole AKS pool in a file. Its control plane is upgraded, so change one line to follow it.",
    );
    let subscription = group.spec_block()["aks"]["subscriptionID"].take();
    show(&format!(
        "machinepool import aks --subscription {subscription} --full | sed 's/^  name: .*/  name: aks-workers/' | tee aks.yaml"
    ))?;
    group.upgrade_control_plane();
    show(r#"sed -i 's/ version: .*/ version: "1.35"/' aks.yaml"#)?;
    show_with("machinepool plan -f aks.yaml", "|| [ $? = 1 ]")?;
    show("kubectl apply -f aks.yaml")?;
    show("machinepool status aks-workers --watch --timeout 3m")?;
    show("machinepool status aks-workers")
}

fn pause_and_resume() -> Result<()> {
    heading("10. Pause the fleet. A change waits until it is resumed.");
    show("machinepool pause --all")?;
    show("kubectl scale mpool eks-workers --replicas=4")?;
    shell(
        "kubectl wait mpool eks-workers --for=jsonpath='{.status.conditions[0].reason}'=Paused --timeout=90s",
    )?;
    show("machinepool status")?;
    show("machinepool resume --all")?;
    show("machinepool status --watch --timeout 90s")
}

fn heading(text: &str) {
    match stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        true => println!("\n\x1b[1m{text}\x1b[0m"),
        false => println!("\n{text}"),
    }
}

fn show(command: &str) -> Result<()> {
    show_with(command, "")
}

fn show_with(command: &str, unseen: &str) -> Result<()> {
    println!("\n$ {command}");
    print!("{}", shell(&format!("{command} {unseen}"))?);
    Ok(())
}

fn shell(command: &str) -> Result<String> {
    let script = format!(". ./env; exec 2>&1; {command}");
    let mut shell = Command::new("sh");
    // None of the user's own cloud settings or kubeconfig may leak in.
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", Sandbox::dir());
    let output = shell.args(["-c", &script]).current_dir(Sandbox::dir()).output()?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "`{command}` failed: {text}");
    Ok(text)
}

fn until(path: &str, expected: &str) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while shell(&format!("kubectl get mpool workers -o jsonpath='{path}'"))? != expected {
        ensure!(
            Instant::now() < deadline,
            "{path} never became {expected}; see {}",
            Sandbox::dir().display()
        );
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}
