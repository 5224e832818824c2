//! The programs that users run, and the files that they run them on.

use std::path::Path;
use std::process::Command;

use machinepool_sim::{Group, tool, workspace};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{Pool, Rig};

/// What the program printed, or else what it complained of.
pub fn run(command: &mut Command) -> Result<String, String> {
    let output = command.current_dir(workspace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    match output.status.success() {
        true => Ok(text(output.stdout)),
        false => Err(text(output.stderr) + &text(output.stdout)),
    }
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(workspace().join(path)).unwrap()
}

pub fn objects(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

pub fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or(&Value::Null)
}

pub struct Helm {
    pub major: u8,
    home: TempDir,
}

impl Helm {
    pub fn new(major: u8) -> Self {
        Self { major, home: TempDir::new().unwrap() }
    }

    /// Runs against the rig's cluster, in its namespace.
    pub fn run(&self, rig: &Rig, args: &str) -> Result<String, String> {
        let mut helm = self.command();
        helm.env("KUBECONFIG", rig.control_plane.kubeconfig()).args(["-n", &rig.namespace]);
        run(helm.args(args.split_whitespace()))
    }

    /// Renders our chart with `values` over an image.
    pub fn render(&self, values: &Value) -> Result<Vec<Value>, String> {
        let file = self.home.path().join("values.json");
        std::fs::write(&file, values.to_string()).unwrap();
        let args = "template machinepool charts/machinepool -n machinepool-system \
                    --set image.repository=registry.example/machinepool --values";
        run(self.command().args(args.split_whitespace()).arg(file)).map(|yaml| objects(&yaml))
    }

    fn command(&self) -> Command {
        let mut helm =
            Command::new(tool(if self.major == 3 { "../helm3/bin/helm" } else { "helm" }).unwrap());
        helm.env_clear().env("HOME", self.home.path());
        helm
    }
}

/// Runs the first shell block under a heading of a page in `docs/`.
#[track_caller]
pub fn follow_recipe(rig: &Rig, page: &str, heading: &str, variables: &[(&str, &str)]) {
    follow_recipes(rig, page, &[heading], variables);
}

/// Several, one after another, in a folder that they share.
#[track_caller]
pub fn follow_recipes(rig: &Rig, page: &str, headings: &[&str], variables: &[(&str, &str)]) {
    let page = read(&format!("docs/{page}.md"));
    let section = |heading| page.split_once(&format!("# {heading}\n")).unwrap().1;
    let blocks = headings
        .iter()
        .map(|heading| section(heading).split_once("```sh\n").unwrap().1.split_once("```").unwrap().0);
    let script = &format!("cd\n{}", String::from_iter(blocks));
    let (home, kubectl) = (TempDir::new().unwrap(), tool("kubectl").unwrap());
    let mut shell = Command::new("/bin/sh");
    let operator = rig.operator.command();
    let path = std::env::join_paths(
        [&kubectl, Path::new(operator.get_program()), Path::new("/bin/cat")]
            .map(|program| program.parent().unwrap()),
    );
    shell.env_clear().env("HOME", home.path()).env("PATH", path.unwrap()).envs(rig.cloud.env());
    shell.env("KUBECONFIG", rig.control_plane.kubeconfig()).env("NS", &rig.namespace);
    run(shell.envs(variables.iter().copied()).args(["-euc", script])).unwrap();
}

/// Shrinks the pool by one while every Node has a pod that may not be evicted. Returns the chosen Node.
pub fn block_a_drain(rig: &Rig, group: &Group, pool: &Pool) -> String {
    let unevictable =
        json!({"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}});
    for (index, machine) in group.machines().iter().enumerate() {
        rig.pod(&format!("unevictable-{index}"), &machine.node_name, unevictable.clone());
    }
    pool.scale(group.target() - 1);
    pool.wait_reason("DrainBlocked");
    let node = pool.status("departures")[0]["node"].as_str().unwrap().to_owned();
    rig.until("the Node is cordoned", || rig.is_cordoned(&node));
    node
}
