//! Asks for writes to Nodes and pods, at a pace that their failures set.

use std::sync::Arc;

use crate::model::{Mark, Marking, Node};
use crate::plan::clock::POLL;
use crate::plan::given::Given;
use crate::plan::output::{Effects, Step};

/// What is being asked of the API server.
#[derive(Default)]
pub struct Asking {
    pub effects: Effects,
    /// Why one of the steps keeps failing.
    pub failure: Option<String>,
}

pub fn ask(given: &Given, steps: impl IntoIterator<Item = Step>) -> Asking {
    steps.into_iter().fold(Asking::default(), |asking, step| {
        let setback = given.memory.setback(&step.subject());
        let effects = match setback.map(|setback| setback.retry_at).filter(|&at| at > given.clock.now) {
            None => Effects::steps([step]).and(Effects::alarm(given.clock.after(POLL))),
            retry => Effects::alarm(retry),
        };
        let failure = asking.failure.or_else(|| setback?.lasting_failure());
        Asking { effects: asking.effects.and(effects), failure }
    })
}

/// Nothing, if every Node has exactly this marking already.
pub fn mark<'a>(
    given: &Given,
    nodes: impl IntoIterator<Item = &'a Arc<Node>>,
    marking: Option<&Marking>,
) -> Option<Asking> {
    let lacking: Vec<_> = nodes.into_iter().filter(|node| node.marking.as_ref() != marking).collect();
    let is_drained_member = |node: &&Arc<Node>| {
        let has_left = given.group().is_some() && given.machine(&node.provider_id.key()).is_none();
        node.mark() == Some(Mark::OutOfLoadBalancers) && !has_left
    };
    let reopens_drained =
        marking.is_none_or(|it| it.mark < Mark::OutOfLoadBalancers) && lacking.iter().any(is_drained_member);
    // The last process may have had its machine removed, though neither status nor the cloud shows that yet.
    // The mark is then the only sign of it, so not even a drain that goes on lowers it.
    let doubt = given.clock.until(given.memory.born, given.read_lag()).filter(|_| reopens_drained);
    if doubt.is_some() {
        return Some(Asking { effects: Effects::alarm(doubt).and(Effects::moving(true)), failure: None });
    }
    let steps = lacking.iter().map(|node| Step::Mark(node.id.clone(), marking.cloned()));
    (!lacking.is_empty()).then(|| ask(given, steps))
}
