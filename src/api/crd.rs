//! The CustomResourceDefinition: the derived schema, and the rules that span several fields.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::MachinePool;
use super::block::{KINDS, Table};

pub fn crd() -> Value {
    let mut crd = json!(MachinePool::crd());
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = columns();
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    tidy(schema);
    // With a default of -1, Flux does not take a pool that nobody has looked at for healthy.
    schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});

    let spec = &mut schema["properties"]["spec"];
    let kinds = take_block_kinds(spec);
    let mut rules = block_rules(&kinds);
    rules.extend(bound_rules());
    rules.extend(interruption_rules());
    spec["x-kubernetes-validations"] = rules.into();
    for kind in &kinds {
        freeze_names(&mut spec["properties"][kind]);
    }
    for (kind, table) in KINDS {
        tell_effects(&mut spec["properties"][kind]["properties"]["definition"], table);
    }
    crd
}

fn columns() -> Value {
    let column = |name, type_, path: &str| json!({"name": name, "type": type_, "jsonPath": path});
    let ready = |field| format!(".status.conditions[?(@.type==\"Ready\")].{field}");
    json!([
            column("Cloud", "string", ".status.cloud"),
            column("Desired", "integer", ".spec.replicas"),
            column("Current", "integer", ".status.replicas"),
            column("Nodes", "integer", ".status.readyReplicas"),
            column("Up-to-date", "integer", ".status.upToDateReplicas"),
    column("Autoscaler", "string", ".status.autoscaler.name"),
            column("Ready", "string", &ready("status")),
            column("Reason", "string", &ready("reason")),
            column("Age", "date", ".metadata.creationTimestamp"),
            {"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1},
        ])
}

/// Makes the schema read as Kubernetes' own do. Without `nullable`, a `null` in a manifest means unset.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("nullable");
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("format", Value::String(format)) if format.starts_with("uint") => *format = "int32".into(),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            _ => {}
        }
    }
}

/// Takes out the derived `oneOf`, whose errors name no fix, and returns the blocks that it listed.
fn take_block_kinds(spec: &mut Value) -> Vec<String> {
    let choices = spec.as_object_mut().and_then(|spec| spec.remove("oneOf")).unwrap_or_default();
    let kinds = choices.as_array().into_iter().flatten().filter_map(|choice| choice["required"][0].as_str());
    kinds.map(str::to_owned).collect()
}

fn block_rules(kinds: &[String]) -> Vec<Value> {
    let present = |object: &str| {
        let tests: Vec<_> = kinds.iter().map(|kind| format!("has({object}.{kind})")).collect();
        format!("[{}]", tests.join(", "))
    };
    vec![
        json!({
            "rule": format!("{}.exists_one(present, present)", present("self")),
            "message": format!("set exactly one cloud block: {}", kinds.join(", ")),
        }),
        json!({
            "rule": format!("{} == {}", present("self"), present("oldSelf")),
            "message": "the cloud block cannot be swapped; create another pool for another group",
        }),
    ]
}

/// A block's required fields are the ones that name its group.
fn freeze_names(block: &mut Value) {
    let required = block["required"].as_array().cloned().unwrap_or_default();
    for field in required.iter().filter_map(Value::as_str) {
        block["properties"][field]["x-kubernetes-validations"] = json!([{
            "rule": "self == oldSelf",
            "message": "cannot be changed; create another pool for another group",
        }]);
    }
}

fn tell_effects(definition: &mut Value, table: &Table) {
    for field in table.fields {
        let schema =
            field.name.split('.').fold(&mut *definition, |schema, key| &mut schema["properties"][key]);
        let description = schema["description"].as_str().unwrap_or_default();
        schema["description"] = format!("{description} It is {}.", field.effect.words()).into();
    }
}

fn bound_rules() -> [Value; 3] {
    // Checked only when `replicas` changes, so that a bound can be moved past the current count.
    let within = |bound: &str, comparison: &str, fix: &str| {
        json!({
            "rule": format!(
                "!has(self.replicas) || !has(self.{bound}) || self.replicas {comparison} self.{bound} || \
                 (oldSelf.hasValue() && has(oldSelf.value().replicas) && oldSelf.value().replicas == self.replicas)"
            ),
            "optionalOldSelf": true,
            "fieldPath": ".replicas",
            "message": fix,
        })
    };
    [
        json!({
            "rule": "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",
            "fieldPath": ".minReplicas",
            "message": "is above maxReplicas; lower it, or raise maxReplicas",
        }),
        within("minReplicas", ">=", "is below minReplicas; ask for more, or lower minReplicas"),
        within("maxReplicas", "<=", "is above maxReplicas; ask for fewer, or raise maxReplicas"),
    ]
}

fn interruption_rules() -> [Value; 2] {
    let not_on_gce = |field: &str, why: &str| {
        json!({
            "rule": format!("!has(self.gce) || !has(self.interruptions) || self.interruptions.{field} == 'Ignore'"),
            "fieldPath": format!(".interruptions.{field}"),
            "message": format!("cannot be honoured on gce: {why}"),
        })
    };
    [
        not_on_gce("spot", "Compute Engine tells only the machine itself of a preemption"),
        not_on_gce("cloudScaleIn", "an instance group has no termination hook"),
    ]
}
