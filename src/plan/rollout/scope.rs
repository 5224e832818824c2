//! What the stages before a rollout came to.

use crate::plan::count::Count;
use crate::plan::gate::Gate;
use crate::plan::journal::{Journal, Trust};
use crate::plan::roster::Roster;
use crate::plan::wants::{Due, Shrink};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub gate: &'a Gate,
    pub trust: Trust,
    pub journal: &'a Journal,
    pub count: &'a Count<'a>,
    pub roster: &'a Roster,
    pub due: &'a Due,
    pub shrink: &'a Shrink,
}
