//! The clouds' APIs take a null for an absent field, and so do we.

use serde_json::Value;

pub fn without_nulls(value: Value) -> Value {
    pruned(value, Value::is_null)
}

pub fn pruned(value: Value, is_blank: fn(&Value) -> bool) -> Value {
    match value {
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, pruned(value, is_blank)));
            fields.filter(|(_, value)| !is_blank(value)).collect()
        }
        Value::Array(items) => items.into_iter().map(|item| pruned(item, is_blank)).collect(),
        other => other,
    }
}
