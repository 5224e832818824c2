//! A cloud's word that it will take a machine away.

use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Warning {
    /// With the time of the end, where the cloud gives it.
    Spot(Option<Timestamp>),
    /// A stop, a restart or a retirement. A live migration is none.
    Maintenance(Timestamp),
    /// The cloud is scaling the machine in, and waits on a termination hook.
    Held,
}
