//! `plan -f` on input as people save it.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::{Ran, command, pipe};
use crate::rig::Rig;

const POOL: &str = "\
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: workers
spec:
  aws:
    region: us-east-1
    autoScalingGroup: workers
  replicas: 2
";

fn rig() -> Rig {
    let rig = Rig::without_operator();
    rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    rig
}

#[test]
fn every_way_of_saving_a_pool_gives_the_same_plan() {
    let rig = rig();
    let expected = pipe(&rig, "plan -f -", POOL).exits(1).prints("1 → 2").out;
    let object: serde_json::Value = serde_saphyr::from_str(POOL).unwrap();
    let others = "kind: ConfigMap\napiVersion: v1\ndata: {80: web, on: off}\n---\n\
                  apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachinePool\nspec: {clusterName: main}\n";
    let anchored =
        POOL.replace("name: workers", "name: &name workers").replace("Group: workers", "Group: *name");
    let texts = [
        format!("# fleet\n---\n---\n{others}---\n# nothing\n---\n{POOL}...\n"),
        format!("\u{feff}{}", POOL.replace('\n', " # note\r\n")),
        anchored.replace("replicas: 2", "<<: {replicas: 2}"),
        POOL.replace("replicas: 2", "replicas: 2.0\n  tags:\n  minReplicas: null"),
        format!("{object:#}").replace("  ", "\t"),
        json!({"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret"}, object]}).to_string(),
    ];
    let powershell = format!("\u{feff}{POOL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in texts.map(String::into_bytes).into_iter().chain([powershell]) {
        let ran = pipe(&rig, "plan -f -", &input);
        assert_eq!(ran.out, expected, "{}{}", String::from_utf8_lossy(&input), ran.err);
    }
}

#[test]
fn json_objects_may_follow_one_another_as_jq_prints_them() {
    let rig = rig();
    let pool: serde_json::Value = serde_saphyr::from_str(POOL).unwrap();
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"text": "}\n{"}});
    for input in [
        format!("{other:#}\n{pool:#}\n{other:#}\n"),
        format!("{other}\r\n{other}\r\n{pool}\r\n"),
        format!("{other}{pool} {other}"),
    ] {
        pipe(&rig, "plan -f -", input).exits(1).prints("1 → 2").prints("1 of 1 pool");
    }
    let misspelt = format!("{other}\n\n{pool}\n").replace("replicas", "replcas");
    pipe(&rig, "plan -f -", misspelt).exits(2).says("stdin:3: unknown field spec.replcas");
    pipe(&rig, "plan -f -", format!("{pool}\n{{\"kind\": ")).exits(2).says("stdin: ");
}

#[test]
fn the_output_of_kubectl_get_can_be_edited_and_planned() {
    let rig = Rig::start();
    let (_group, pool) = rig.adopted(1);
    let saved = rig.kubectl("get mpool -o yaml --show-managed-fields", "").unwrap();
    pool.annotate("note", Some("the saved version is old now"));
    pipe(&rig, "plan -f -", &saved).exits(0);
    pipe(&rig, "plan -f -", saved.replace("replicas: 1", "replicas: 2")).exits(1).prints("1 → 2");
}

#[test]
fn a_folder_is_read_as_kubectl_reads_it() {
    let (rig, folder) = (rig(), tempfile::tempdir().unwrap());
    std::fs::create_dir(folder.path().join("inner")).unwrap();
    for (file, text) in
        [("a.yml", POOL), ("README.md", "{"), ("kustomization.yaml", "resources: []"), ("inner/b.yaml", POOL)]
    {
        std::fs::write(folder.path().join(file), text).unwrap();
    }
    let plan = |words| Ran::of(command(&rig, words).arg("-f").arg(folder.path()), "");
    plan("plan").exits(1).prints("1 of 1 pool");
    plan("plan -R").exits(2).says("b.yaml:1: pool").says("is also at").says("a.yml:1");
    plan("plan -l team=none").exits(2).says("matches the selector");
}

#[test]
fn a_manifest_that_the_selector_leaves_out_is_not_tried() {
    let rig = rig();
    let ours = POOL.replace("name: workers", "name: workers\n  labels: {team: data}");
    let theirs = POOL.replace("name: workers", "name: theirs\n  namespace: other");
    pipe(&rig, "plan -f - -l team=data", format!("{ours}---\n{theirs}")).exits(1).prints("1 of 1 pool");
}

#[test]
fn a_mistake_gets_its_place_and_its_cause() {
    let rig = rig();
    for (right, wrong, message) in [
        ("replicas", "replcas", "stdin:9: unknown field spec.replcas; expected one of"),
        ("Group", "group", "stdin:8: unknown field spec.aws.autoScalinggroup"),
        ("  name", "  nmae", "stdin:4: unknown field metadata.nmae"),
        (": 2", ": \"2\"", "stdin:9: spec.replicas must be a number"),
        (": 2", ": 2\n  maxReplicas: 1", "stdin:9: cannot apply workers"),
        ("us-east-1", "US East", "stdin:7: cannot apply workers"),
        (": 2", ": 2\n  replicas: 3", "stdin:10: duplicate key spec.replicas"),
        ("  replicas", "\treplicas", "found a tab at line"),
        ("MachinePool", "Machinepool", "stdin:1: a pool has apiVersion"),
        ("name: workers", "name: ../nodes", "stdin:4: metadata.name is \"../nodes\""),
        ("name: workers", "name: Zoë", "stdin:4: metadata.name is \"Zoë\""),
        ("  name: workers\n", "", "stdin:1: metadata.name is \"\""),
        ("apiVersion: machinepool.dev/v1alpha1\n", "", "stdin:1: a pool has apiVersion"),
        ("replicas: 2", "tags: {year: 2026}", "stdin:9: spec.tags.year must be text"),
        ("apiVersion", "```yaml\napiVersion", "at line 1, column 1"),
        ("name: workers", "name: workers\n  namespace: other", "is in namespace other"),
        (POOL, "# nothing", "holds no MachinePool"),
    ] {
        let ran = pipe(&rig, "plan -f -", POOL.replace(right, wrong)).exits(2).says(message);
        assert_eq!(ran.out, "");
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let rig = Rig::without_operator();
    let bomb = |levels: usize, text: &str| {
        let levels = (0..levels)
            .map(|at| format!("k{}: &a{} [{}]\n", at + 1, at + 1, vec![format!("*a{at}"); 9].join(",")));
        format!("k0: &a0 {text}\n{}", levels.collect::<String>())
    };
    for (input, message) in [
        ("#".repeat(17 << 20), "larger than 16 MiB"),
        ("[".repeat(100) + &"]".repeat(100), "too large or too complex"),
        (bomb(12, "x"), "too large or too complex"),
        (bomb(4, &"x".repeat(1 << 20)), "too large or too complex"),
        ((bomb(3, &"x".repeat(10_000)) + "---\n").repeat(100), "once its aliases are expanded"),
    ] {
        let ran = pipe(&rig, "plan -f -", input).exits(2).says(message);
        assert!(ran.err.len() < 1000, "{}", ran.err);
    }
}
