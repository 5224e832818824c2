//! The one place where a finding becomes kstatus conditions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::Notice;
use super::draft::Draft;
use crate::api::annotations::PAUSED;
use crate::api::{Finding, Outlook};

pub(super) fn report(draft: &mut Draft, finding: Finding) {
    let outlook = finding.reason.outlook();
    let reason = finding.reason.to_string();
    if outlook == Outlook::Stalled
        && draft.before.condition("Ready").is_none_or(|ready| ready.reason != reason)
    {
        draft.announce(Notice::warning(&reason, &finding.message));
    }
    for (type_, holds) in
        [("Reconciling", outlook == Outlook::Reconciling), ("Stalled", outlook == Outlook::Stalled)]
    {
        set(draft, type_, Some(holds), &reason, if holds { finding.message.clone() } else { String::new() });
    }
    set(draft, "Ready", Some(outlook == Outlook::Ready), &reason, finding.message);

    match draft.pool.is_paused() {
        true => {
            set(draft, "Paused", Some(true), "Paused", format!("Remove the annotation {PAUSED} to go on."))
        }
        false => set(draft, "Paused", Some(false), "NotPaused", String::new()),
    }
    let conditions = &mut draft.plan.status.conditions;
    conditions.sort_by_key(|condition| (condition.type_ != "Ready", condition.type_.clone()));
    draft.plan.status.describe_generation(draft.pool.metadata.generation);
}

pub(super) fn set(draft: &mut Draft, type_: &str, holds: Option<bool>, reason: &str, message: String) {
    let status = holds.map_or("Unknown", |holds| if holds { "True" } else { "False" });
    let unchanged = draft.before.condition(type_).filter(|stored| stored.status == status);
    let conditions = &mut draft.plan.status.conditions;
    conditions.retain(|condition| condition.type_ != type_);
    conditions.push(Condition {
        type_: type_.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message,
        last_transition_time: unchanged
            .map_or(Time(draft.stamp), |stored| stored.last_transition_time.clone()),
        observed_generation: None,
    });
}
