//! The evidence of an autoscaler: scaling rules, and the alarms and scheduled tasks that run them.

use serde_json::{Value, json};

use super::{Request, Result, id, in_scope, scaling};
use crate::cloud::{Exchange, GroupState};
use crate::fronts::alibaba::paging;
use crate::fronts::alibaba::rpc::Params;

pub(super) fn rules(exchange: &Exchange, request: &Request) -> Result<Value> {
    let with_alarms = request.params.optional("ShowAlarmRules")?.unwrap_or(false);
    let mut views = Vec::new();
    for group in in_scope(exchange, request)? {
        if group.knobs.autoscaler {
            let mut view = rule(group, "tracking", "TargetTrackingScalingRule");
            (view["MetricName"], view["TargetValue"]) = ("CpuUtilization".into(), 60.0.into());
            view["Alarms"] =
                json!(with_alarms.then(|| [json!({"AlarmTaskId": alarm_id(group, "tracking")})]));
            views.push(view);
        }
        if scaling(group).alarm.or(scaling(group).scheduled_task).is_some() {
            let mut view = rule(group, "simple", "SimpleScalingRule");
            (view["AdjustmentType"], view["AdjustmentValue"]) = ("QuantityChangeInCapacity".into(), 1.into());
            let alarm = scaling(group).alarm.map(|_| json!({"AlarmTaskId": alarm_id(group, "simple")}));
            view["Alarms"] = json!(with_alarms.then(|| Vec::from_iter(alarm)));
            views.push(view);
        }
    }
    views.retain(|view| request.params.get("ScalingRuleType").is_none_or(|it| view["ScalingRuleType"] == it));
    paging::by_number(exchange, request.params, 50, &["ScalingRules"], views)
}

pub(super) fn alarms(exchange: &Exchange, request: &Request) -> Result<Value> {
    let mut views = Vec::new();
    for group in in_scope(exchange, request)? {
        for (rule, enabled) in
            [("tracking", group.knobs.autoscaler.then_some(true)), ("simple", scaling(group).alarm)]
        {
            if shows(request.params, "IsEnable", enabled)? {
                views.push(json!({
                    "AlarmTaskId": alarm_id(group, rule),
                    "Name": format!("{rule}-cpu"),
                    "ScalingGroupId": id(group),
                    "Enable": enabled,
                    "State": "OK",
                    "MetricType": "system",
                    "MetricName": "CpuUtilization",
                    "AlarmActions": [ari(group, rule)],
                }));
            }
        }
    }
    paging::by_number(exchange, request.params, 50, &["AlarmList"], views)
}

pub(super) fn scheduled_tasks(exchange: &Exchange, request: &Request) -> Result<Value> {
    let mut views = Vec::new();
    for group in in_scope(exchange, request)? {
        if shows(request.params, "TaskEnabled", scaling(group).scheduled_task)? {
            views.push(json!({
                "ScheduledTaskId": format!("sch-{:x}", group.serial),
                "ScheduledTaskName": "mornings",
                "ScalingGroupId": id(group),
                "ScheduledAction": ari(group, "simple"),
                "TaskEnabled": scaling(group).scheduled_task,
                "LaunchTime": "2024-01-01T08:00Z",
                "RecurrenceType": "Daily",
                "RecurrenceValue": "1",
            }));
        }
    }
    paging::by_number(exchange, request.params, 50, &["ScheduledTasks"], views)
}

/// Whether a trigger exists, and passes the filter on being enabled.
fn shows(params: &Params, filter: &str, enabled: Option<bool>) -> Result<bool> {
    let wanted: Option<bool> = params.optional(filter)?;
    Ok(enabled.is_some() && (wanted.is_none() || wanted == enabled))
}

fn rule(group: &GroupState, name: &str, kind: &str) -> Value {
    json!({
        "ScalingRuleId": rule_id(group, name),
        "ScalingRuleAri": ari(group, name),
        "ScalingRuleName": name,
        "ScalingRuleType": kind,
        "ScalingGroupId": id(group),
    })
}

fn rule_id(group: &GroupState, name: &str) -> String {
    format!("asr-{name}{:x}", group.serial)
}

fn ari(group: &GroupState, name: &str) -> String {
    format!("ari:acs:ess:{}:{}:scalingrule/{}", group.key.region, group.key.account, rule_id(group, name))
}

fn alarm_id(group: &GroupState, rule: &str) -> String {
    format!("{}_{rule}", id(group))
}
