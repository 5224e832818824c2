//! Google.

use super::{Cloud, Provider, Secret};
use crate::model::{Fault, TagRules};

pub struct Google;

impl Provider for Google {
    fn name(&self) -> &'static str {
        "google"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: false, check: |_, _| Ok(()) }
    }

    fn connect(&self, _: &str, _: Option<&Secret>) -> Result<Box<dyn Cloud>, Fault> {
        Err(Fault::refused("this cloud is not supported"))
    }
}
