//! The Query protocol: a form in, XML out.

use std::collections::BTreeMap;
use std::str::FromStr;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::uuid;
use crate::cloud::serial;

pub(super) struct Params(BTreeMap<String, String>);

impl Params {
    pub(super) fn parse(form: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(form).into_owned().collect())
    }

    pub(super) fn all(&self) -> BTreeMap<String, String> {
        self.0.clone()
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let invalid = |value| Error::validation(format!("Value '{value}' at '{name}' is not valid"));
        self.get(name).map(|value| value.parse().map_err(|_| invalid(value))).transpose()
    }

    pub(super) fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| {
            Error::validation(format!(
                "Value null at '{name}' failed to satisfy constraint: Member must not be null"
            ))
        })
    }

    /// A list of strings.
    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        (1..).map_while(|index| self.get(&format!("{name}.member.{index}"))).collect()
    }

    /// A list of structures.
    pub(super) fn structures(&self, name: &str) -> Vec<Self> {
        let members = (1..).map(|index| {
            let prefix = format!("{name}.member.{index}.");
            let fields = self
                .0
                .iter()
                .filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?.into(), value.clone())));
            Self(fields.collect())
        });
        members.take_while(|member| !member.0.is_empty()).collect()
    }
}

/// The result comes before the metadata, and the Rust SDK looks no further than the first element.
pub(super) fn reply(action: &str, result: &Value) -> Response {
    let mut xml = format!("<{action}Response>");
    element(&mut xml, "member", &format!("{action}Result"), result);
    element(&mut xml, "member", "ResponseMetadata", &json!({"RequestId": uuid(serial())}));
    xml += &format!("</{action}Response>");
    ([(CONTENT_TYPE, "text/xml")], xml).into_response()
}

pub(super) fn document(root: &str, body: &Value) -> Response {
    document_of("member", root, body)
}

/// `item` is the element of each item in a list.
pub(super) fn document_of(item: &str, root: &str, body: &Value) -> Response {
    let mut xml = String::new();
    element(&mut xml, item, root, body);
    ([(CONTENT_TYPE, "text/xml")], xml).into_response()
}

/// A null is left out.
fn element(xml: &mut String, item: &str, name: &str, value: &Value) {
    if value.is_null() {
        return;
    }
    xml.extend(["<", name, ">"]);
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| element(xml, item, name, field)),
        Value::Array(items) => items.iter().for_each(|value| element(xml, item, item, value)),
        Value::String(text) => xml.push_str(&quick_xml::escape::escape(text.as_str())),
        scalar => xml.push_str(&scalar.to_string()),
    }
    xml.extend(["</", name, ">"]);
}
