//! What an edit to each field of a definition does. Each kind has one table, from which the comparison, the
//! requests, `plan`, the schema's descriptions and the manual follow.

use serde::Serialize;
use serde_json::{Map, Value};

pub struct Table {
    pub fields: &'static [Field],
    /// Where a create request has the group's name, size and tags. `extra` may not set those either.
    pub reserved: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub struct Field {
    /// Its path in the definition, with dots.
    pub name: &'static str,
    pub effect: Effect,
    /// A JSON pointer into the cloud's resource. It is empty on a kind whose requests an SDK builds.
    pub at: &'static str,
    pub likeness: Likeness,
    /// What the cloud means by leaving it out, as JSON.
    pub usual: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Effect {
    InPlace,
    /// New machines get it, and the present ones become outdated.
    Outdates,
    /// The cloud's own upgrade replaces the machines.
    Upgrades,
    /// The cloud replaces machines over an edit that does not look like an upgrade, so the pool has to allow that.
    Recreates,
    Fixed,
}

/// When a value in the cloud is what the spec asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// It has all that the spec states. A list may be in any order.
    Stated,
    Caseless,
    Ordered,
    /// A map has no other keys.
    Whole,
    /// It is that version, or a later one.
    Floor,
}

impl Effect {
    pub fn words(self) -> &'static str {
        match self {
            Self::InPlace => "changed in place",
            Self::Outdates => "changed by replacing machines: the present ones become outdated",
            Self::Upgrades => "changed by replacing machines: the cloud upgrades them",
            Self::Recreates => {
                "changed by replacing machines: the cloud does that, given rollout.outdated: Replace"
            }
            Self::Fixed => "fixed once the group exists",
        }
    }

    pub const fn of(self, name: &'static str) -> Field {
        Field { name, effect: self, at: "", likeness: Likeness::Stated, usual: "null" }
    }

    /// Whether the cloud itself ends machines over such an edit.
    pub fn disrupts(self) -> bool {
        matches!(self, Self::Upgrades | Self::Recreates)
    }
}

impl Field {
    pub const fn at(self, at: &'static str) -> Self {
        Self { at, ..self }
    }

    pub const fn like(self, likeness: Likeness) -> Self {
        Self { likeness, ..self }
    }

    pub const fn usually(self, usual: &'static str) -> Self {
        Self { usual, ..self }
    }

    /// Null if the definition does not state it.
    pub fn value<'a>(&self, definition: &'a Value) -> &'a Value {
        self.name.split('.').fold(definition, |value, key| &value[key])
    }
}

impl Table {
    /// The places in a create request that `extra` may not touch.
    pub fn taken(&self) -> impl Iterator<Item = &'static str> {
        self.fields
            .iter()
            .map(|field| field.at)
            .chain(self.reserved.iter().copied())
            .filter(|at| !at.is_empty())
    }

    /// The first of those that it does.
    pub fn trespass(&self, extra: &Map<String, Value>) -> Option<String> {
        let at = self.taken().find(|at| touches(extra, &Vec::from_iter(at.split('/').skip(1))))?;
        Some(at[1..].replace('/', "."))
    }
}

fn touches(object: &Map<String, Value>, path: &[&str]) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    // Azure ignores case, Google also takes snake_case, and Alibaba numbers a list's items after a dot.
    let is_it =
        |key: &str| key.split('.').next().is_some_and(|key| key.replace('_', "").eq_ignore_ascii_case(first));
    object.iter().any(|(key, value)| is_it(key) && value.as_object().is_none_or(|inner| touches(inner, rest)))
}

/// For `extra`, whose fields the schema does not know.
pub(super) fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::block::{KINDS, alibaba, gke};

    #[test]
    fn extra_may_not_set_what_is_modelled_however_it_is_spelled() {
        let trespass = |table: &Table, extra: Value| table.trespass(extra.as_object().unwrap());
        for (extra, expected) in [
            (json!({"config": {"gvnic": {"enabled": true}}, "placementPolicy": {}}), None),
            (json!({"initial_node_count": 9}), Some("initialNodeCount")),
            (json!({"config": {"MachineType": "a"}}), Some("config.machineType")),
            (json!({"config": null}), Some("config.imageType")),
            (json!({"autoscaling": {}}), Some("autoscaling")),
        ] {
            assert_eq!(trespass(&gke::TABLE, extra).as_deref(), expected);
        }
        assert_eq!(trespass(&alibaba::TABLE, json!({"VSwitchIds.1": "a"})).as_deref(), Some("VSwitchIds"));
    }

    #[test]
    fn every_field_of_a_definition_has_a_row() {
        fn rowless(schema: &Value, path: &str, table: &Table) -> Vec<String> {
            match schema["properties"].as_object() {
                _ if path == ".extra"
                    || table.fields.iter().any(|field| format!(".{}", field.name) == path) =>
                {
                    vec![]
                }
                Some(fields) => {
                    fields.iter().flat_map(|(key, it)| rowless(it, &format!("{path}.{key}"), table)).collect()
                }
                None => vec![path.to_owned()],
            }
        }
        let crd = crate::api::crd();
        let blocks =
            &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
        for (kind, table) in KINDS {
            assert_eq!(rowless(&blocks[kind]["properties"]["definition"], "", table), [""; 0], "{kind}");
        }
    }

    #[test]
    fn the_manual_has_the_tables() {
        use Effect::*;
        let rows = KINDS.map(|(kind, table)| {
            let cell = |effect| {
                let fields = table.fields.iter().filter(|field| field.effect == effect);
                Vec::from_iter(fields.map(|field| format!("`{}`", field.name))).join(", ")
            };
            format!(
                "| `{kind}` | {} |\n",
                [InPlace, Outdates, Upgrades, Recreates, Fixed].map(cell).join(" | ")
            )
        });
        let rows = rows.concat();
        assert!(
            include_str!("../../../docs/definitions.md").contains(&rows),
            "docs/definitions.md needs:\n{rows}"
        );
    }
}
