//! The schema's rules for a length of time.

use serde_json::{Value, json};

const FORM: &str = "self.matches('^([0-9]{1,5}(h|m|s))+$')";

pub fn any() -> Value {
    json!([{"rule": FORM, "message": "use a time in h, m and s, such as 0s or 1m30s"}])
}

pub fn above_zero() -> Value {
    let rule = format!("{FORM} && duration(self) > duration('0s')");
    json!([{"rule": rule, "message": "use a time above zero in h, m and s, such as 15m"}])
}
