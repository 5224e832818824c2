//! SQS, which speaks JSON, with the one queue to which EventBridge sends its events.

use std::time::{Duration, Instant};

use axum::Json;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::id::uuid;
use super::{REGION, signature};
use crate::cloud::{Call, Cloud, Core, Kind, Machine, Notice, World, serial};

const NAME: &str = "machinepool";
const BATCH: u64 = 10;
const LONGEST_WAIT: u64 = 20;
const USUAL_HIDING: u64 = 30;

#[derive(Clone, Default)]
struct Queue(Vec<Message>);

#[derive(Clone)]
struct Message {
    id: u64,
    body: String,
    visible_at: Instant,
    /// Only that of the latest delivery deletes it.
    receipt: String,
}

fn messages(world: &mut World) -> &mut Vec<Message> {
    &mut world.native.get_or_insert_default::<Queue>().0
}

fn push(world: &mut World, body: String) -> Value {
    let id = serial();
    messages(world).push(Message { id, body, visible_at: Instant::now(), receipt: String::new() });
    json!({"MessageId": uuid(id)})
}

impl Cloud {
    /// It only names the queue. Requests go to the cloud's endpoint.
    pub fn aws_queue_url(&self) -> String {
        format!("http://sqs.{REGION}.localhost/{}/{NAME}", self.account())
    }

    pub fn send_to_aws_queue(&self, body: &str) {
        push(&mut self.core.lock(), body.to_owned());
    }

    /// The messages that have not been deleted.
    pub fn aws_queue(&self) -> Vec<String> {
        messages(&mut self.core.lock()).iter().map(|message| message.body.clone()).collect()
    }
}

/// What EventBridge sends for an instance.
pub fn aws_event(instance: &str, notice: Notice) -> String {
    let (source, kind, detail) = match notice {
        Notice::Spot => {
            let detail = json!({"instance-id": instance, "instance-action": "terminate"});
            ("aws.ec2", "EC2 Spot Instance Interruption Warning", detail)
        }
        Notice::Maintenance(at) => {
            let detail = json!({
                "service": "EC2",
                "eventTypeCategory": "scheduledChange",
                "eventTypeCode": "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED",
                "startTime": at.strftime("%a, %d %b %Y %T GMT").to_string(),
                "affectedEntities": [{"entityValue": instance}],
            });
            ("aws.health", "AWS Health Event", detail)
        }
    };
    let (id, time) = (uuid(serial()), format!("{:.0}", Timestamp::now()));
    json!({"version": "0", "id": id, "source": source, "detail-type": kind, "region": REGION, "time": time, "detail": detail})
        .to_string()
}

pub(super) fn announce(world: &mut World, machine: &Machine, notice: Notice) {
    push(world, aws_event(&machine.id, notice));
}

pub(super) async fn handle(core: &Core, action: &str, request: &Parts, body: &[u8]) -> Response {
    let (caller, params) =
        (signature::verify(core, request, body), serde_json::from_slice(body).unwrap_or(Value::Null));
    let wait = Duration::from_secs(params["WaitTimeSeconds"].as_u64().unwrap_or(0).min(LONGEST_WAIT));
    let (begun, mut changes) = (Instant::now(), tokio::time::interval(Duration::from_millis(5)));
    while begun.elapsed() < wait && messages(&mut core.lock()).iter().all(|it| it.visible_at > Instant::now())
    {
        changes.tick().await;
    }
    let call = Call {
        account: caller.as_ref().ok().map(|caller| caller.account.clone()),
        permission: Some(format!("sqs:{}", action.trim_end_matches("Batch"))),
        ..Call::new(Kind::Aws, action)
    };
    let served = core.serve(call, |exchange| {
        let answer = caller.map_err(Error::unsigned_query).and_then(|caller| {
            let path = format!("/{}/{NAME}", caller.account);
            if caller.region != REGION || !params["QueueUrl"].as_str().is_some_and(|url| url.ends_with(&path))
            {
                return Err(Error::new(400, "QueueDoesNotExist", "The specified queue does not exist."));
            }
            answer(exchange.world, action, &params)
        });
        answer.map_or_else(Error::into_json, |result| Json(result).into_response())
    });
    served.await
}

fn answer(world: &mut World, action: &str, params: &Value) -> Result<Value> {
    let invalid = |name| Error::new(400, "InvalidParameterValue", format!("The value of {name} is invalid."));
    match action {
        "SendMessage" => {
            Ok(push(world, params["MessageBody"].as_str().ok_or_else(|| invalid("MessageBody"))?.into()))
        }
        "ReceiveMessage" => {
            let most = params["MaxNumberOfMessages"].as_u64().unwrap_or(1);
            if !(1..=BATCH).contains(&most) || params["WaitTimeSeconds"].as_u64() > Some(LONGEST_WAIT) {
                return Err(invalid("MaxNumberOfMessages or WaitTimeSeconds"));
            }
            let (now, hiding) =
                (Instant::now(), params["VisibilityTimeout"].as_u64().unwrap_or(USUAL_HIDING));
            // A standard queue keeps no order.
            let visible = messages(world).iter_mut().rev().filter(|message| message.visible_at <= now);
            let delivered = visible.take(most as usize).map(|message| {
                (message.visible_at, message.receipt) = (now + Duration::from_secs(hiding), uuid(serial()));
                json!({"MessageId": uuid(message.id), "ReceiptHandle": message.receipt, "Body": message.body})
            });
            Ok(json!({"Messages": Vec::from_iter(delivered)}))
        }
        "DeleteMessageBatch" => {
            let entries = params["Entries"].as_array().filter(|it| (1..=BATCH as usize).contains(&it.len()));
            let entries = entries.ok_or_else(|| invalid("Entries"))?;
            messages(world)
                .retain(|message| entries.iter().all(|entry| entry["ReceiptHandle"] != message.receipt));
            Ok(
                json!({"Successful": Vec::from_iter(entries.iter().map(|it| json!({"Id": it["Id"]}))), "Failed": []}),
            )
        }
        _ => Err(Error::invalid_action(action)),
    }
}
