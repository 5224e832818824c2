//! The names of Compute Engine resources.
//!
//! A link in a reply is never followed. Its names are taken out, and a URL is built on our endpoint.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::Fault;

pub const GLOBAL: &str = "global";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Link {
    pub project: String,
    /// A zone, a region or [`GLOBAL`].
    pub location: String,
    collection: String,
    pub name: String,
}

impl Link {
    pub fn new(project: &str, location: &str, collection: &str, name: &str) -> Self {
        let [project, location, collection, name] = [project, location, collection, name].map(str::to_owned);
        Self { project, location, collection, name }
    }

    /// From a URL on any host, or a path that starts with `projects/`.
    pub fn parse(link: &str) -> Result<Self, Fault> {
        let segments: Vec<_> = link.split('/').skip_while(|&segment| segment != "projects").collect();
        match *segments {
            [_, project, location @ GLOBAL, collection, name]
            | [_, project, "zones" | "regions", location, collection, name]
                if segments.iter().all(|segment| is_name(segment)) =>
            {
                Ok(Self::new(project, location, collection, name))
            }
            _ => Err(Fault::refused(format!("{link} names no resource of Compute Engine"))),
        }
    }

    pub fn collection_path(&self) -> Vec<&str> {
        path(&self.project, &self.location, &self.collection)
    }

    pub fn path(&self) -> Vec<&str> {
        [self.collection_path(), vec![&self.name]].concat()
    }

    /// Google may give a project by its number, which cannot be compared with an ID.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_numbered = |link: &Self| link.project.bytes().all(|byte| byte.is_ascii_digit());
        (&self.location, &self.name) == (&other.location, &other.name)
            && (self.project == other.project || is_numbered(self) != is_numbered(other))
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().join("/").fmt(formatter)
    }
}

impl TryFrom<String> for Link {
    type Error = Fault;

    fn try_from(link: String) -> Result<Self, Fault> {
        Self::parse(&link)
    }
}

impl From<Link> for String {
    fn from(link: Link) -> Self {
        link.to_string()
    }
}

/// The path of a collection.
pub fn path<'a>(project: &'a str, location: &'a str, collection: &'a str) -> Vec<&'a str> {
    match location {
        GLOBAL => vec!["projects", project, GLOBAL, collection],
        zone if is_zone(zone) => vec!["projects", project, "zones", zone, collection],
        region => vec!["projects", project, "regions", region, collection],
    }
}

pub fn is_zone(location: &str) -> bool {
    region_of(location) != location
}

pub fn region_of(location: &str) -> &str {
    location.match_indices('-').nth(1).map_or(location, |(end, _)| &location[..end])
}

/// Whether text from outside is safe as one segment of a path, and as a word in a filter.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '.' | ':'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_keeps_its_names_and_loses_its_host() {
        for path in
            ["global/instanceTemplates/a", "regions/us-east1/targetPools/a", "zones/us-east1-b/disks/a"]
        {
            let link = Link::parse(&format!("https://example.com/compute/v1/projects/shop/{path}")).unwrap();
            assert_eq!(link.to_string(), format!("projects/shop/{path}"));
        }
    }

    #[test]
    fn a_link_that_is_more_than_names_is_refused() {
        for name in ["..", "a/b", "a?b", "a|b", ""] {
            assert!(
                Link::parse(&format!("projects/shop/global/instanceTemplates/{name}")).is_err(),
                "{name}"
            );
        }
    }
}
