//! Checks the names and types of a pool's fields, where their lines are still known. The rules on their
//! values are the API server's.

use std::collections::HashSet;
use std::sync::LazyLock;

use kube::api::ObjectMeta;
use serde_json::Value;

use super::document::Node;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let mut schema = crate::api::crd()["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
    let fields = &mut schema["properties"];
    fields["metadata"] = schemars::schema_for!(ObjectMeta).into();
    for unchecked in ["apiVersion", "kind", "status"] {
        fields[unchecked] = Value::Null;
    }
    schema
});

#[derive(Default)]
pub struct Survey {
    /// Each field's path, and its line.
    pub lines: Vec<(String, u64)>,
    /// A line, and what is wrong there.
    pub mistakes: Vec<(u64, String)>,
}

pub fn survey(pool: &Node) -> Survey {
    let mut survey = Survey::default();
    survey.visit(pool, &SCHEMA, "", pool.first_line());
    survey
}

impl Survey {
    fn visit(&mut self, node: &Node, schema: &Value, path: &str, line: u64) {
        let Some(expected) = schema["type"].as_str() else { return };
        match (expected, node) {
            ("object", Node::Map(entries)) => {
                let known = schema["properties"].as_object();
                let mut keys = HashSet::new();
                for entry in entries {
                    let path =
                        if path.is_empty() { entry.key.clone() } else { format!("{path}.{}", entry.key) };
                    if !keys.insert(&entry.key) {
                        self.mistakes.push((entry.line, format!("duplicate key {path}; keep one")));
                    }
                    match known.map(|known| known.get(&entry.key).ok_or(known)) {
                        None => self.visit(&entry.value, &schema["additionalProperties"], &path, entry.line),
                        Some(Ok(schema)) => self.visit(&entry.value, schema, &path, entry.line),
                        Some(Err(known)) => {
                            let known = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                            self.mistakes
                                .push((entry.line, format!("unknown field {path}; expected one of {known}")));
                        }
                    }
                    self.lines.push((path, entry.line));
                }
            }
            ("array", Node::List(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit(item, &schema["items"], &format!("{path}[{index}]"), line);
                }
            }
            (_, Node::Scalar(Value::Null))
            | ("string", Node::Scalar(Value::String(_)))
            | ("boolean", Node::Scalar(Value::Bool(_)))
            | ("integer" | "number", Node::Scalar(Value::Number(_))) => {}
            _ => {
                let wanted = match expected {
                    "string" => "text; put it in quotes",
                    "boolean" => "true or false, without quotes",
                    "array" => "a list",
                    "object" => "a map of fields",
                    _ => "a number, without quotes",
                };
                self.mistakes.push((line, format!("{path} must be {wanted}")));
            }
        }
    }
}
