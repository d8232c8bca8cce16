//! The `topics` interface: publish-subscribe messaging between plugins.

use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;
use witty_package::Capability::{Publish, Subscribe};

use super::check_size;
use super::types::GuardHandle;
use super::wit::topics::{Host, HostSubscription, Message};
use crate::instance::{HostResult, InstanceState, PendingUnit, SubscriptionHandle};
use crate::services::topics::{TopicMessage, Topics};

const MAX_MESSAGE_BYTES: usize = 1 << 20;

pub type TopicSubscription = SubscriptionHandle<TopicMessage>;

impl InstanceState {
    /// Checks the plugin's access to `topic`, and validates the size and JSON syntax of `payload`.
    fn create_message(
        &self,
        topic: String,
        payload: String,
    ) -> HostResult<(&Arc<Topics>, TopicMessage)> {
        let topics = self.require_topics(Publish, &topic)?;
        let message = TopicMessage { topic, publisher: self.plugin.name().to_owned(), payload };
        check_size("message", message.count_bytes(), MAX_MESSAGE_BYTES)?;
        serde_json::from_str::<serde::de::IgnoredAny>(&message.payload)?;
        Ok((topics, message))
    }
}

impl Host for InstanceState {
    fn publish(&mut self, topic: String, payload: String) -> HostResult<()> {
        let (topics, message) = self.create_message(topic, payload)?;
        topics.publish_message(message);
        Ok(())
    }

    fn retain(&mut self, topic: String, payload: String) -> HostResult<Resource<GuardHandle>> {
        let (topics, message) = self.create_message(topic, payload)?;
        let guards = (self.reserve_memory(message.count_bytes())?, topics.retain_message(message));
        Ok(self.push_resource(GuardHandle::new(guards))?)
    }

    fn settled(&mut self) -> HostResult<Resource<PendingUnit>> {
        let plugins = self.require_registry(Subscribe)?.get_snapshot().plugins.clone();
        Ok(self.push_future(async move {
            for plugin in plugins.values() {
                plugin.wait_for_startup().await;
            }
            Ok(())
        })?)
    }

    fn subscribe(&mut self, topic: String) -> HostResult<Resource<TopicSubscription>> {
        let subscription =
            self.require_topics(Subscribe, &topic)?.subscribe(self.plugin.clone(), topic);
        Ok(self.push_subscription(subscription)?)
    }
}

impl HostSubscription for InstanceState {
    fn poll(
        &mut self,
        subscription: Resource<TopicSubscription>,
        token: u32,
    ) -> Result<Option<Message>> {
        self.poll_subscription(&subscription, token, convert_message)
    }

    fn take(&mut self, subscription: Resource<TopicSubscription>) -> Result<Option<Message>> {
        self.try_receive_subscription(&subscription, convert_message)
    }

    fn drop(&mut self, subscription: Resource<TopicSubscription>) -> Result<()> {
        self.delete_resource(subscription)
    }
}

fn convert_message(
    TopicMessage { topic, publisher, payload }: &TopicMessage,
    missed_count: u64,
) -> Message {
    Message {
        topic: topic.clone(),
        publisher: publisher.clone(),
        payload: payload.clone(),
        missed: missed_count,
    }
}
