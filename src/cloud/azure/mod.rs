//! Azure.

use super::{Cloud, Provider, Secret};
use crate::model::{Fault, TagRules};

pub struct Azure;

impl Provider for Azure {
    fn name(&self) -> &'static str {
        "azure"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: false, check: |_, _| Ok(()) }
    }

    fn connect(&self, _: &str, _: Option<&Secret>) -> Result<Box<dyn Cloud>, Fault> {
        Err(Fault::refused("this cloud is not supported"))
    }
}
