//! Publish-subscribe messaging between plugins, with retained messages.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use witty_mux::{Broadcast, Subscription};
use witty_package::{Capability, TopicDenial, TopicRule};

use crate::plugin::Plugin;

pub struct TopicMessage {
    pub topic: String,
    pub publisher: String,
    pub payload: String,
}

impl TopicMessage {
    pub fn count_bytes(&self) -> usize {
        self.topic.len() + self.payload.len()
    }
}

#[derive(Default)]
pub struct Topics {
    broadcast: Broadcast<TopicMessage>,
    /// Retained messages, oldest first. Locked during a send, to prevent duplicate delivery.
    retained_messages: Mutex<Vec<Arc<TopicMessage>>>,
    /// The access rules that the topics' owners declare.
    pub rules: RwLock<Vec<TopicRule>>,
}

/// Retains a message until dropped.
pub struct RetainedMessage {
    topics: Arc<Topics>,
    message: Arc<TopicMessage>,
}

impl Topics {
    /// Applies the declarations of the `plugins` that may run. Those of bundled plugins always
    /// apply, so that disabling or replacing an owner removes no restriction.
    pub fn set_rules(&self, plugins: &[Arc<Plugin>]) {
        let owners = plugins
            .iter()
            .filter(|plugin| plugin.get_grants().is_some() || plugin.spec.path.is_none());
        let rules = owners.flat_map(|plugin| {
            let topics = plugin.manifest().topics.iter().cloned();
            topics.map(|topic| TopicRule { owner: plugin.name().to_owned(), topic })
        });
        let mut unique_rules = Vec::new();
        for rule in rules {
            if !unique_rules.contains(&rule) {
                unique_rules.push(rule);
            }
        }
        *self.rules.write() = unique_rules;
    }

    /// Returns the reason that the owner of `topic` denies `capability` to `plugin`.
    pub fn find_denial(
        &self,
        plugin: &Plugin,
        capability: Capability,
        topic: &str,
    ) -> Option<TopicDenial> {
        let granted_capabilities = plugin.get_grants()?;
        let rules = self.rules.read();
        rules.iter().find_map(|rule| {
            rule.find_denial(plugin.name(), granted_capabilities, capability, topic)
        })
    }

    pub fn publish_message(&self, message: impl Into<Arc<TopicMessage>>) {
        let message = message.into();
        let byte_count = message.count_bytes();
        self.broadcast.send(message, byte_count);
    }

    pub fn retain_message(self: &Arc<Self>, message: TopicMessage) -> RetainedMessage {
        let message = Arc::new(message);
        let mut retained_messages = self.retained_messages.lock();
        retained_messages.push(message.clone());
        self.publish_message(message.clone());
        RetainedMessage { topics: self.clone(), message }
    }

    /// Subscribes to the topics that match `pattern`, except those that are denied to `plugin`.
    pub fn subscribe(
        self: &Arc<Self>,
        plugin: Arc<Plugin>,
        pattern: String,
    ) -> Subscription<TopicMessage> {
        let topics = self.clone();
        let is_match = move |TopicMessage { topic, .. }: &TopicMessage| {
            witty_package::matches_pattern(&pattern, topic)
                && topics.find_denial(&plugin, Capability::Subscribe, topic).is_none()
        };
        let retained_messages = self.retained_messages.lock();
        let initial_messages =
            retained_messages.iter().filter(|message| is_match(message)).cloned().collect();
        self.broadcast.subscribe_with_items(initial_messages, is_match)
    }
}

impl Drop for RetainedMessage {
    fn drop(&mut self) {
        let Self { topics, message } = self;
        let mut retained_messages = topics.retained_messages.lock();
        let Some(index) =
            retained_messages.iter().position(|other_message| Arc::ptr_eq(other_message, message))
        else {
            return;
        };
        retained_messages.remove(index);
        let topic = message.topic.clone();
        let publisher = message.publisher.clone();
        // If this was the publisher's latest message on the topic, republish its predecessor.
        match retained_messages.iter().rposition(|other_message| {
            other_message.topic == topic && other_message.publisher == publisher
        }) {
            Some(latest_index) if latest_index >= index => {}
            Some(latest_index) => topics.publish_message(retained_messages[latest_index].clone()),
            None => {
                topics.publish_message(TopicMessage { topic, publisher, payload: "null".into() })
            }
        }
    }
}
