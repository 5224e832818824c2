//! Which of the writes that are called for goes out now. A pass sends at most one.

use std::sync::Arc;

use super::entry::{Entry, Flight, Lane, awaited, last_try, purpose};
use super::review::{Journal, Trust};
use crate::api::{Action, Drain, Finding, Reason, Write};
use crate::model::{Change, Fitting, Group, MachineKey, Obstacle, Request, Urgency};
use crate::plan::clock::POLL;
use crate::plan::given::Given;
use crate::plan::output::{Effects, Notice, Send};
use crate::plan::seen::Need;

/// A write that is called for.
#[derive(Clone, Debug)]
pub struct Order {
    pub request: Request,
    pub write: Write,
    /// What else to announce if the cloud accepts it.
    pub notices: Vec<Notice>,
    /// It is the cure for whatever makes the group busy or barred. Its maker has seen that the pool is in charge.
    pub passes_obstacle: bool,
}

impl Order {
    pub fn new(given: &Given, request: Request, action: Action, summary: String) -> Self {
        let write = Write {
            action,
            summary,
            since: given.clock.stamp,
            from: None,
            target: None,
            min: None,
            max: None,
            machines: Vec::new(),
            items: Vec::new(),
            operation: None,
            unanswered_since: None,
            error: None,
        };
        Self { request, write, notices: Vec::new(), passes_obstacle: false }
    }

    pub fn change(given: &Given, group: &Arc<Group>, change: Change, summary: String) -> Self {
        let action = match change {
            Change::Resize(_) => Action::Resize,
            Change::Remove(_) => Action::Remove,
            Change::EnableAutoscaler(_) => Action::EnableAutoscaler,
            Change::DisableAutoscaler => Action::DisableAutoscaler,
            Change::Tag { .. } => Action::Tag,
            Change::Redefine(_) | Change::Prepare(_) => Action::Redefine,
            Change::Upgrade(_) => Action::Upgrade,
            Change::Attach(_) => Action::Attach,
            Change::Detach(_) => Action::Detach,
            Change::Delete => Action::Delete,
            Change::Fit(Fitting::Route(..)) => Action::Route,
            Change::Fit(Fitting::Unroute(_)) => Action::Unroute,
            Change::Fit(Fitting::Attach(..)) => Action::AttachDisk,
            Change::Fit(Fitting::Detach(..)) => Action::DetachDisk,
            Change::Hook(true) => Action::Hook,
            Change::Hook(false) => Action::Unhook,
            Change::Heartbeat(_) => Action::Heartbeat,
            Change::Release(_) => Action::Release,
        };
        Self::new(given, Request::Change(group.clone(), change), action, summary)
    }

    fn urgency(&self) -> Urgency {
        use Action::*;
        let Write { action, from, target, min, .. } = self.write;
        match action {
            Resize if target.max(min) > from => Urgency::Pressing,
            Create | Route | AttachDisk | Heartbeat | Release => Urgency::Pressing,
            _ => Urgency::Ordinary,
        }
    }
}

pub struct Dispatch {
    pub entries: Vec<Entry>,
    pub send: Option<Send>,
    /// For each order that may go, its lane and how it stands.
    pub standings: Vec<(Lane, Standing)>,
    pub effects: Effects,
}

#[derive(Clone, Debug)]
pub enum Standing {
    UnderWay(Finding),
    Hindered(Finding),
}

impl Dispatch {
    pub fn flying(&self, lane: Lane) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.is_flying_in(lane))
    }

    pub fn finding(&self, lane: Lane) -> Option<Finding> {
        let (_, standing) = self.standings.iter().find(|(other, _)| *other == lane)?;
        let (Standing::UnderWay(finding) | Standing::Hindered(finding)) = standing;
        Some(finding.clone())
    }

    /// What keeps the order for the size from going through.
    pub fn hindrance(&self) -> Option<&Finding> {
        self.standings.iter().find_map(|standing| match standing {
            (Lane::Size, Standing::Hindered(finding)) => Some(finding),
            _ => None,
        })
    }

    /// Why the cloud did not remove this machine.
    pub fn refusal_of(&self, machine: &MachineKey) -> Option<&Finding> {
        last_try(&self.entries, machine)?.write.error.as_ref()
    }
}

/// `orders` come in their order of urgency. `drained` are the machines that are ready to go.
pub fn dispatch(
    given: &Given,
    journal: &Journal,
    trust: Trust,
    may_write: bool,
    orders: &[&Order],
    drained: &[MachineKey],
) -> Result<Dispatch, Need> {
    let orders: Vec<_> = orders.iter().filter(|order| may_write || order.passes_obstacle).collect();
    let is_called_for = |entry: &Entry| orders.iter().any(|it| it.write.has_aim_of(&entry.write));
    let stays = |entry: &&Entry| match (entry.flight, Lane::of(&entry.write)) {
        _ if given.group().is_none() && !may_write => true,
        (Flight::Running, _) | (Flight::Accepted | Flight::InDoubt, Lane::Size) => true,
        _ => is_called_for(entry) || drained.iter().any(|machine| entry.names(machine)),
    };
    let entries = journal.entries.iter().filter(stays).cloned().collect();
    let idle = Dispatch { entries, send: None, standings: Vec::new(), effects: Effects::default() };
    let mut dispatch = orders.iter().fold(idle, |so_far, order| place(given, trust, so_far, order));

    if let Some(send) = &mut dispatch.send {
        // The others wait behind this one.
        send.urgency = orders.iter().map(|order| order.urgency()).fold(send.urgency, Urgency::min);
        // The ticket comes first, so that the read is not old by the time of the write.
        if given.seen.asked.ticket.is_none() {
            return Err(Need::Ticket(send.urgency));
        }
        if !given.seen.fresh {
            return Err(Need::FreshRead);
        }
        // Before machines go, their Nodes and then their pods are read live, after the slower read of the cloud.
        let is_drained = given.spec.scale_in.drain == Drain::Evict;
        given.require_live_nodes(
            send.write.machines.iter().filter(|_| is_drained).map(|id| MachineKey::of(id)),
        )?;
    }
    Ok(dispatch)
}

fn place(given: &Given, trust: Trust, mut dispatch: Dispatch, order: &Order) -> Dispatch {
    let lane = Lane::of(&order.write);
    let (standing, effects, send) = weigh(given, trust, &dispatch, order);
    if let Some(send) = send {
        // A batch that the cloud objected to stays on record, so that its other machines are tried singly too.
        let is_superseded = |entry: &Entry| {
            let overlaps = entry.write.machines.iter().any(|id| send.write.machines.contains(id));
            entry.write.has_aim_of(&send.write) || overlaps && !entry.met_objection()
        };
        dispatch.entries.retain(|entry| !is_superseded(entry));
        dispatch.entries.push(Entry { write: send.write.clone(), flight: Flight::InDoubt });
        // The order of the entries stays, so that a write which keeps failing changes nothing in status.
        dispatch.entries.sort_by(|one, other| order_of(one).cmp(&order_of(other)));
        dispatch.send = Some(send);
    }
    dispatch.standings.push((lane, standing));
    Dispatch { effects: dispatch.effects.and(effects), ..dispatch }
}

fn order_of(entry: &Entry) -> (u8, &[String], &[String]) {
    (entry.write.action as u8, &entry.write.machines, &entry.write.items)
}

fn weigh(
    given: &Given,
    trust: Trust,
    dispatch: &Dispatch,
    order: &Order,
) -> (Standing, Effects, Option<Send>) {
    let (clock, lane) = (given.clock, Lane::of(&order.write));
    let standing = |write: &Write| match write.error {
        Some(_) => Standing::Hindered(awaited(write)),
        None => Standing::UnderWay(awaited(write)),
    };
    let is_in_the_way = |entry: &&Entry| {
        entry.is_flying_in(lane) && (lane != Lane::Fittings || entry.write.has_aim_of(&order.write))
    };
    let flying = dispatch.entries.iter().find(is_in_the_way);
    if let Some(flying) =
        flying.filter(|flying| !(flying.write.has_aim_of(&order.write) && flying.may_repeat()))
    {
        return (standing(&flying.write), Effects::default(), None);
    }
    let is_too_soon = match lane {
        Lane::Size => trust == Trust::Behind,
        // On some clouds every update restates the count that was read, and would undo a growth that does not show yet.
        Lane::Tags | Lane::Definition => trust != Trust::Settled || dispatch.flying(Lane::Size).is_some(),
        Lane::LoadBalancers | Lane::Hook | Lane::Fittings => false,
    };
    if is_too_soon {
        let message = format!("Waiting for the size to settle, to {}.", order.write.summary);
        return (
            Standing::UnderWay(Finding::new(Reason::Updating, message)),
            Effects::alarm(clock.after(POLL)),
            None,
        );
    }

    let earlier =
        dispatch.entries.iter().map(|entry| &entry.write).find(|write| write.has_aim_of(&order.write));
    let write = match earlier {
        None => order.write.clone(),
        Some(earlier) if flying.is_some() => earlier.clone(),
        // The target that it sets out from may have moved since the last try.
        Some(earlier) => Write { since: earlier.since, error: earlier.error.clone(), ..order.write.clone() },
    };
    let attempt = given.memory.attempt_of(&write).filter(|_| write.error.is_some());
    if let retry @ Some(_) =
        attempt.and_then(|attempt| clock.until(attempt.at.max(write.since), attempt.pause))
    {
        return (standing(&write), Effects::alarm(retry), None);
    }
    if let Some(busy) = given
        .group()
        .and_then(|group| group.obstacle.as_ref())
        .filter(|_| !order.passes_obstacle)
        .map(Obstacle::finding)
    {
        return (Standing::Hindered(busy), Effects::moving(true), None);
    }
    if let Some(Err(throttled)) = &given.seen.asked.ticket {
        return (Standing::Hindered(throttled.finding()), Effects::default(), None);
    }
    let asked =
        Notice::normal(&purpose(&write).to_string(), format!("Asked the cloud to {}.", write.summary));
    let send = dispatch.send.is_none().then(|| Send {
        request: order.request.clone(),
        write: write.clone(),
        urgency: order.urgency(),
        is_repeat: flying.is_some(),
        notices: (write.action != Action::Heartbeat)
            .then_some(asked)
            .into_iter()
            .chain(order.notices.clone())
            .collect(),
    });
    // The next pass sends the next write, or learns that this one failed again.
    (standing(&write), Effects::alarm(clock.after(POLL)), send)
}
