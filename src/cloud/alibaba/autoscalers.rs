//! Evidence that something scales a group. A simple or step rule does nothing by itself, so it counts only
//! through an enabled alarm or scheduled task.

use serde::Deserialize;

use super::client::Client;
use super::fault::unless_throttled;
use super::groups::ScalingGroup;
use super::listing::{self, Listed};
use super::params::Params;
use crate::model::{Evidence, Fault};

pub struct Autoscalers {
    rules: Result<Vec<Rule>, Fault>,
    alarms: Result<Vec<Alarm>, Fault>,
    tasks: Result<Vec<Task>, Fault>,
}

impl Autoscalers {
    /// `scope` names one group, or none for the whole region.
    pub async fn read(client: &Client, scope: Params) -> Result<Self, Fault> {
        let (rules, alarms, tasks) = tokio::join!(
            listing::all(client, scope.clone()),
            listing::all(client, scope.with("IsEnable", true)),
            // A task that runs a rule need not name the rule's group.
            listing::all(client, Params::default().with("TaskEnabled", true)),
        );
        unless_throttled(&rules)?;
        unless_throttled(&alarms)?;
        unless_throttled(&tasks)?;
        Ok(Self { rules, alarms, tasks })
    }

    pub fn of(&self, group: &ScalingGroup) -> Evidence {
        let rules = || self.rules.iter().flatten().filter(|rule| rule.scaling_group_id == group.id);
        let is_own_rule = |ari: &String| rules().any(|rule| rule.scaling_rule_ari == *ari);
        let is_own_alarm = |alarm: &&Alarm| alarm.alarm_actions.iter().any(is_own_rule);
        let is_own_task =
            |task: &&Task| task.scaling_group_id == group.id || task.scheduled_action.iter().any(is_own_rule);

        let rule = self.rules.as_ref().map(|_| Some(&rules().find(|it| it.acts_alone())?.scaling_rule_name));
        let alarm = self.alarms.as_ref().map(|all| Some(&all.iter().find(is_own_alarm)?.name));
        let task = self.tasks.as_ref().map(|all| Some(&all.iter().find(is_own_task)?.scheduled_task_name));
        Evidence::of_search("policy", "scaling rule", rule)
            .or(Evidence::of_search("policy", "alarm", alarm))
            .or(Evidence::of_search("schedule", "scheduled task", task))
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Rule {
    scaling_group_id: String,
    scaling_rule_ari: String,
    scaling_rule_name: String,
    scaling_rule_type: String,
    predictive_scaling_mode: String,
}

impl Rule {
    fn acts_alone(&self) -> bool {
        match self.scaling_rule_type.as_str() {
            "TargetTrackingScalingRule" => true,
            "PredictiveScalingRule" => self.predictive_scaling_mode != "PredictOnly",
            _ => false,
        }
    }
}

impl Listed for Rule {
    const ACTION: &str = "DescribeScalingRules";
    const ITEMS: &str = "/ScalingRules";

    fn id(&self) -> &str {
        &self.scaling_rule_ari
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Alarm {
    alarm_task_id: String,
    name: String,
    alarm_actions: Vec<String>,
}

impl Listed for Alarm {
    const ACTION: &str = "DescribeAlarms";
    const ITEMS: &str = "/AlarmList";

    fn id(&self) -> &str {
        &self.alarm_task_id
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Task {
    scheduled_task_id: String,
    scheduled_task_name: String,
    scaling_group_id: String,
    scheduled_action: Option<String>,
}

impl Listed for Task {
    const ACTION: &str = "DescribeScheduledTasks";
    const ITEMS: &str = "/ScheduledTasks";

    fn id(&self) -> &str {
        &self.scheduled_task_id
    }
}
