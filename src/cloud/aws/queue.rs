//! The SQS queue to which EventBridge sends a region's notices. It is read with the operator's own identity.

use std::str::FromStr;
use std::time::Duration;

use aws_sdk_sqs::types::DeleteMessageBatchRequestEntry;
use url::Url;

use super::client::{BoundedReplies, Client};
use super::event;
use super::fault::send;
use crate::api::{Block, Spec};
use crate::model::{Fault, Warning};

/// The most messages that one call gives or deletes.
const BATCH: usize = 10;

/// The region whose queue a pool needs, if it needs one.
pub fn queue_region(spec: &Spec) -> Option<&str> {
    let region = match &spec.block {
        Block::Aws(block) => &block.region,
        Block::Eks(block) => &block.region,
        _ => return None,
    };
    (spec.interruptions.drains_spot() || spec.interruptions.replaces_for_maintenance()).then_some(region)
}

#[derive(Clone, Debug)]
pub struct QueueUrl {
    url: String,
    pub region: String,
}

impl FromStr for QueueUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |url: Url| {
            let (region, _) = url.host_str()?.strip_prefix("sqs.")?.split_once('.')?;
            let is_whole = url.path_segments()?.filter(|part| !part.is_empty()).count() == 2;
            is_whole.then(|| Self { region: region.to_owned(), url: url.to_string() })
        };
        text.parse()
            .ok()
            .and_then(read)
            .ok_or("expected a queue's URL: https://sqs.REGION.amazonaws.com/ACCOUNT/NAME")
    }
}

/// One message. It comes again after [`Queue::HIDING`], unless it is deleted.
pub struct Letter {
    receipt: String,
    /// By the machine's name.
    pub warnings: Vec<(String, Warning)>,
}

pub struct Queue {
    sdk: aws_sdk_sqs::Client,
    url: String,
}

impl Queue {
    pub const HIDING: Duration = Duration::from_secs(30);

    pub async fn open(QueueUrl { url, region }: &QueueUrl) -> Result<Self, Fault> {
        let config = aws_sdk_sqs::config::Builder::from(&Client::new(region, None)?.services().await.config);
        Ok(Self {
            sdk: aws_sdk_sqs::Client::from_conf(config.interceptor(BoundedReplies).build()),
            url: url.clone(),
        })
    }

    /// Returns as soon as there is a message, or else after `wait`.
    pub async fn receive(&self, wait: Duration) -> Result<Vec<Letter>, Fault> {
        let request = (self.sdk.receive_message().queue_url(&self.url).max_number_of_messages(BATCH as i32))
            .wait_time_seconds(wait.as_secs() as i32)
            .visibility_timeout(Self::HIDING.as_secs() as i32);
        let messages = send("ReceiveMessage", request.send()).await?.messages.into_iter().flatten();
        let letters = messages.filter_map(|message| {
            let warnings = event::warnings(message.body().unwrap_or_default());
            Some(Letter { receipt: message.receipt_handle?, warnings })
        });
        Ok(letters.collect())
    }

    /// One that is not deleted after all only comes again.
    pub async fn delete(&self, letters: &[Letter]) -> Result<(), Fault> {
        for batch in letters.chunks(BATCH) {
            let entries = batch.iter().enumerate().filter_map(|(index, letter)| {
                let entry = DeleteMessageBatchRequestEntry::builder().id(index.to_string());
                entry.receipt_handle(&letter.receipt).build().ok()
            });
            let request =
                self.sdk.delete_message_batch().queue_url(&self.url).set_entries(Some(entries.collect()));
            send("DeleteMessageBatch", request.send()).await?;
        }
        Ok(())
    }
}
