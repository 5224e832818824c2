//! How a group differs from the spec's definition.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::api::block::Effect;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DefinitionDrift {
    pub differences: Vec<Difference>,
    /// Which of the cloud's settings for upgrades have to be changed first, in words.
    pub preparation: Option<String>,
    /// An upgrade stopped halfway, for this reason, and that alone bars the group.
    pub broken_off: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub field: &'static str,
    pub from: String,
    pub to: String,
    pub effect: Effect,
    /// Why the cloud is not asked for it, though the field can change. It is a whole sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

impl DefinitionDrift {
    pub fn of(&self, field: &str) -> Option<&Difference> {
        self.differences.iter().find(|it| it.field == field)
    }

    pub fn of_mut(&mut self, field: &str) -> Option<&mut Difference> {
        self.differences.iter_mut().find(|it| it.field == field)
    }
}

impl From<Vec<Difference>> for DefinitionDrift {
    fn from(differences: Vec<Difference>) -> Self {
        Self { differences, ..Self::default() }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} from {} to {}", self.field, self.from, self.to)
    }
}

/// A group as a definition would state it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Export {
    /// Null if no definition can make its like.
    pub definition: Value,
    /// The settings that it could not express, by the cloud's names for them.
    pub left_out: Vec<String>,
}
