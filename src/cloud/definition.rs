//! Definitions against groups, by each kind's table of fields.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::block::{Field, Likeness, Table};
use crate::cloud::nulls::{pruned, without_nulls};
use crate::model::{DefinitionDrift, Difference, Export, Fault, version};

const LONGEST_VALUE: usize = 200;

/// `actual` is the group in the shape of a definition. What the spec does not state is no difference.
pub fn compare(table: &Table, wanted: &Value, actual: &Value) -> DefinitionDrift {
    let differences = table.fields.iter().filter_map(|field| {
        let (wanted, actual) = (field.value(wanted), or_usual(field, field.value(actual)));
        let (field, effect, likeness) = (field.name, field.effect, field.likeness);
        (!agrees(likeness, wanted, &actual)).then(|| Difference {
            field,
            from: spell(&actual),
            to: spell(wanted),
            effect,
            refusal: None,
        })
    });
    Vec::from_iter(differences).into()
}

fn or_usual(field: &Field, value: &Value) -> Value {
    if value.is_null() { serde_json::from_str(field.usual).unwrap_or_default() } else { value.clone() }
}

fn agrees(likeness: Likeness, wanted: &Value, actual: &Value) -> bool {
    let agree = |wanted, actual| agrees(likeness, wanted, actual);
    match wanted {
        Value::Null => true,
        Value::Object(fields) if likeness == Likeness::Whole => {
            *fields == actual.as_object().cloned().unwrap_or_default()
        }
        Value::Object(fields) => fields.iter().all(|(key, value)| agree(value, &actual[key])),
        Value::Array(wanted) => {
            let actual = actual.as_array().map(Vec::as_slice).unwrap_or_default();
            match likeness {
                Likeness::Ordered => {
                    wanted.len() == actual.len()
                        && wanted.iter().zip(actual).all(|(one, other)| agree(one, other))
                }
                _ => {
                    wanted.iter().all(|one| actual.iter().any(|other| agree(one, other)))
                        && actual.iter().all(|other| wanted.iter().any(|one| agree(one, other)))
                }
            }
        }
        // Some clouds leave out whatever is false or zero, and write large numbers as text.
        Value::Bool(wanted) => *wanted == actual.as_bool().unwrap_or(false),
        Value::Number(wanted) => {
            wanted.as_f64() == if actual.is_null() { Some(0.0) } else { text(actual).parse().ok() }
        }
        Value::String(wanted) => match likeness {
            Likeness::Floor => !version::is_below(&text(actual), wanted),
            Likeness::Caseless => wanted.eq_ignore_ascii_case(&text(actual)),
            _ => *wanted == text(actual),
        },
    }
}

/// A taint that is written with no value has an empty one, and not just any.
pub fn state_taint_values(definition: &mut Value) {
    for taint in definition.get_mut("taints").and_then(Value::as_array_mut).into_iter().flatten() {
        taint["value"] = text(&taint["value"]).into();
    }
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn spell(value: &Value) -> String {
    let mut words = if value.is_null() { "unset".to_owned() } else { text(&without_nulls(value.clone())) };
    words.truncate(words.floor_char_boundary(LONGEST_VALUE));
    words
}

/// The cloud's resource in the shape of a definition, as far as the two spell a field alike.
pub fn read(table: &Table, resource: &Value) -> Value {
    let mut actual = json!({});
    for field in table.fields {
        set(&mut actual, field.name.split('.'), resource.pointer(field.at).cloned().unwrap_or_default());
    }
    actual
}

/// Puts the `chosen` fields that the definition states into a request.
pub fn write(table: &Table, definition: &Value, chosen: impl Fn(&str) -> bool, request: &mut Value) {
    for field in table.fields.iter().filter(|field| chosen(field.name) && !field.value(definition).is_null())
    {
        set(request, field.at.split('/').skip(1), field.value(definition).clone());
    }
}

/// The start of a create request: `extra`, and every field.
pub fn request(table: &Table, definition: &Value) -> Value {
    let mut request = Value::Object(definition["extra"].as_object().cloned().unwrap_or_default());
    write(table, definition, |_| true, &mut request);
    request
}

pub fn set<'a>(object: &mut Value, path: impl IntoIterator<Item = &'a str>, value: Value) {
    let place = path.into_iter().fold(object, |object, key| {
        if !object.is_object() {
            *object = json!({});
        }
        &mut object[key]
    });
    *place = value;
}

/// What a resource has beyond its modelled fields, its size and the `outputs` that no request sets.
pub fn rest(table: &Table, resource: &Value, outputs: &[&'static str]) -> Value {
    let mut rest = resource.clone();
    for (parent, key) in table.taken().chain(outputs.iter().copied()).filter_map(|at| at.rsplit_once('/')) {
        rest.pointer_mut(parent).and_then(Value::as_object_mut).and_then(|parent| parent.remove(key));
    }
    rest
}

/// Whatever the kind's `Definition` cannot hold of `actual` is named as left out.
pub fn export<Definition: DeserializeOwned + Serialize>(
    table: &Table,
    actual: Value,
    mut left_out: Vec<String>,
) -> Option<Box<Export>> {
    let is_blank = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
    let actual = pruned(actual, is_blank);
    let definition = match Definition::deserialize(&actual) {
        Ok(definition) => json!(definition),
        Err(error) => {
            return Some(Box::new(Export {
                definition: Value::Null,
                left_out: vec![format!("the whole definition ({error})")],
            }));
        }
    };
    left_out.extend(
        compare(table, &actual, &definition).differences.iter().map(|it| format!("a part of {}", it.field)),
    );
    Some(Box::new(Export { definition, left_out }))
}

/// The names of the settings that are in use.
pub fn in_use<const N: usize>(settings: [(&str, bool); N]) -> Vec<String> {
    settings.into_iter().filter(|(_, is_used)| *is_used).map(|(name, _)| name.to_owned()).collect()
}

/// Settles an upgrade of `version` on one that the cloud offers, or else says why none is sent.
pub fn offer(difference: &mut Difference, offered: Result<(&[String], &str), &Fault>) {
    let unknown = |fault| format!("The versions on offer are not known ({fault}).");
    match offered
        .map_err(unknown)
        .and_then(|(offered, control_plane)| version::choose(&difference.to, offered, control_plane))
    {
        Ok(chosen) => difference.to = chosen.to_owned(),
        Err(why) => difference.refusal = Some(why),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::block::{aks, gke};

    #[test]
    fn a_default_or_another_spelling_is_no_difference() {
        let gpu = |count: Value| json!([{"acceleratorType": "nvidia-l4", "acceleratorCount": count}]);
        for (table, wanted, resource, expected) in [
            (
                &aks::TABLE,
                json!({"spotMaxPrice": -1, "osType": "Linux", "enableEncryptionAtHost": false}),
                json!({}),
                "",
            ),
            (
                &aks::TABLE,
                json!({"spotMaxPrice": -1, "vmSize": "Standard_A"}),
                json!({"spotMaxPrice": -1.0, "vmSize": "standard_a"}),
                "",
            ),
            (
                &aks::TABLE,
                json!({"availabilityZones": ["2", "1"], "taints": []}),
                json!({"availabilityZones": ["1", "2"]}),
                "",
            ),
            (
                &aks::TABLE,
                json!({"availabilityZones": ["1"]}),
                json!({"availabilityZones": ["1", "2"]}),
                r#"availabilityZones from ["1","2"] to ["1"]"#,
            ),
            (
                &aks::TABLE,
                json!({"labels": {}}),
                json!({"nodeLabels": {"a": ""}}),
                r#"labels from {"a":""} to {}"#,
            ),
            (&aks::TABLE, json!({"maxPods": 30}), json!({}), "maxPods from unset to 30"),
            (
                &gke::TABLE,
                json!({"accelerators": gpu(1.into())}),
                json!({"config": {"accelerators": gpu("1".into())}}),
                "",
            ),
            (
                &gke::TABLE,
                json!({"management": {"autoRepair": false}}),
                json!({"management": {"autoUpgrade": true}}),
                "",
            ),
            (&gke::TABLE, json!({"version": "1.34.1-gke.900"}), json!({"version": "1.34.1-gke.1200"}), ""),
            (&gke::TABLE, json!({"version": "1.34"}), json!({"version": "1.35.0-gke.1"}), ""),
            (
                &gke::TABLE,
                json!({"version": "1.34"}),
                json!({"version": "1.33.9-gke.1"}),
                "version from 1.33.9-gke.1 to 1.34",
            ),
        ] {
            let differences = compare(table, &wanted, &read(table, &resource)).differences;
            assert_eq!(String::from_iter(differences.iter().map(ToString::to_string)), expected, "{wanted}");
        }
    }
}
