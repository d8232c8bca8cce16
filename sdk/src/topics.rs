//! Publish-subscribe messaging between plugins.
//!
//! ```no_run
//! # async fn example() -> witty_sdk::Result<()> {
//! use witty_sdk::topics;
//!
//! let subscription = topics::subscribe("build.*")?;
//! topics::publish("build.finished", 0)?;
//! let exit_code: u8 = subscription.next().await.parse()?;
//! # Ok(()) }
//! ```

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::witty::plugin::topics as host;
pub use crate::bindings::witty::plugin::topics::Message;
use crate::{Hold, Result, task};

/// Sends `payload` to every subscriber of `topic`, without blocking.
pub fn publish(topic: &str, payload: impl Serialize) -> Result<()> {
    host::publish(topic, &serde_json::to_string(&payload)?)
}

/// Like [`publish`], but also delivers `payload` to later subscribers. When the plugin's last
/// `Hold` on `topic` is dropped, subscribers receive `null`.
pub fn retain(topic: &str, payload: impl Serialize) -> Result<Hold> {
    host::retain(topic, &serde_json::to_string(&payload)?)
}

/// Waits until every plugin has started, and so has published its initial retained messages.
pub async fn wait_for_plugin_startup() -> Result<()> {
    task::await_pending(host::settled()?).await
}

/// Subscribes to `topic` or, if it ends with `*`, to every topic with that prefix.
pub fn subscribe(topic: &str) -> Result<Subscription> {
    host::subscribe(topic).map(Subscription)
}

/// A subscription, which yields the retained messages and then all later ones.
#[derive(Debug)]
pub struct Subscription(host::Subscription);

impl Subscription {
    /// Waits for the next message.
    pub async fn next(&self) -> Message {
        task::poll_host(|token| self.0.poll(token)).await
    }

    /// Returns the next message if one is queued. A pending [`Self::next`] keeps waiting.
    pub fn try_next(&self) -> Option<Message> {
        self.0.take()
    }
}

impl Message {
    /// Deserializes the payload. This can fail, since another plugin wrote it.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.payload)?)
    }
}
