//! A label selector, as kubectl takes it.
//!
//! It is matched here and not by the API server, since the pools that it leaves out can still claim a group.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use kube::core::{Expression, Selector, SelectorExt};

#[derive(Clone, Debug, Default)]
pub struct PoolSelector(Selector);

impl PoolSelector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.matches(labels)
    }
}

impl FromStr for PoolSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_list = false;
        let terms = text.split(|character| {
            in_list = character == '(' || in_list && character != ')';
            character == ',' && !in_list
        });
        let terms = terms.map(str::trim).filter(|term| !term.is_empty());
        let parsed =
            terms.map(|term| parse(term).ok_or_else(|| format!("{term:?} is not a label requirement")));
        parsed.collect::<Result<_, _>>().map(Self)
    }
}

fn parse(term: &str) -> Option<Expression> {
    if let Some((head, list)) = term.strip_suffix(')').and_then(|term| term.split_once('(')) {
        let values = list.split(',').map(value).collect::<Option<BTreeSet<_>>>()?;
        return match head.trim_end().rsplit_once(' ')? {
            (name, "in") => Some(Expression::In(key(name)?, values)),
            (name, "notin") => Some(Expression::NotIn(key(name)?, values)),
            _ => None,
        };
    }
    Some(if let Some((name, unwanted)) = term.split_once("!=") {
        Expression::NotEqual(key(name)?, value(unwanted)?)
    } else if let Some((name, wanted)) = term.split_once("==").or(term.split_once('=')) {
        Expression::Equal(key(name)?, value(wanted)?)
    } else if let Some(name) = term.strip_prefix('!') {
        Expression::DoesNotExist(key(name)?)
    } else {
        Expression::Exists(key(term)?)
    })
}

fn value(text: &str) -> Option<String> {
    let text = text.trim();
    text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it)).then(|| text.to_owned())
}

fn key(text: &str) -> Option<String> {
    value(text).filter(|key| !key.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_kubectl_takes_is_understood() {
        let labels = BTreeMap::from([("team".into(), "data".into()), ("a.io/tier".into(), "2".into())]);
        let matches = |text: &str| text.parse::<PoolSelector>().unwrap().matches(&labels);
        for text in [
            "",
            "team=data",
            "team == data",
            "team!=web",
            "team",
            "!gpu",
            "team in (web, data),a.io/tier notin (1)",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in ["team=web", "team=data,gpu", "!team", "team notin (web,data)"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn a_malformed_selector_is_refused() {
        for text in ["=data", "team in (a", "team is (a)", "team data", "a=b=c"] {
            assert!(text.parse::<PoolSelector>().is_err(), "{text}");
        }
    }
}
