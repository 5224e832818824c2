//! A number of machines, given outright or as a share of the group.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

/// The schema's rule for an amount that may be zero.
pub fn rule() -> serde_json::Value {
    serde_json::json!([{
        "rule": "type(self) == int ? self >= 0 && self <= 10000 : self.matches('^([1-9]?[0-9]|100)%$')",
        "message": "use a number from 0 to 10000, without quotes, or a share from 0% to 100%",
    }])
}

pub fn rounded_up(amount: &IntOrString, size: u32) -> u32 {
    hundredths(amount, size).div_ceil(100)
}

pub fn rounded_down(amount: &IntOrString, size: u32) -> u32 {
    hundredths(amount, size) / 100
}

fn hundredths(amount: &IntOrString, size: u32) -> u32 {
    match amount {
        IntOrString::Int(count) => u32::try_from(*count).unwrap_or(0).saturating_mul(100),
        IntOrString::String(share) => size.saturating_mul(share.trim_end_matches('%').parse().unwrap_or(0)),
    }
}
