//! How a test asks for a group.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct GroupSpec {
    pub name: String,
    pub size: u32,
    pub min: u32,
    pub max: u32,
    /// How many zones it spans.
    pub zones: u8,
    /// `None` is [`super::Cloud::account`].
    pub account: Option<String>,
    /// `None` is the kind's usual one.
    pub region: Option<String>,
    /// For the kinds whose groups belong to a cluster.
    pub cluster: String,
    pub boot_time: Duration,
    pub termination_time: Duration,
}

impl GroupSpec {
    /// The group that `docs/tutorial.md` adopts.
    pub fn tutorial() -> Self {
        Self { region: Some("eu-west-1".to_owned()), ..Self::new("web", 3) }
    }

    pub fn new(name: &str, size: u32) -> Self {
        let default = Self::default();
        Self { name: name.to_owned(), size, max: size.max(default.max), ..default }
    }
}

impl Default for GroupSpec {
    fn default() -> Self {
        Self {
            name: "workers".to_owned(),
            size: 3,
            min: 0,
            max: 20,
            zones: 3,
            account: None,
            region: None,
            cluster: "main".to_owned(),
            boot_time: Duration::from_millis(200),
            termination_time: Duration::from_millis(200),
        }
    }
}
