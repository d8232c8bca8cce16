//! The adapter's side of the request-response protocol with `agents`.

use witty_sdk::json::Value;
use witty_sdk::{Result, task, topics};

use crate::protocol::{AdapterRequest, REQUEST_TOPIC_PREFIX, RESPONSE_TOPIC_PREFIX};

/// Responds to each [`AdapterRequest`] addressed to `plugin` with the result of `handle_request`.
pub async fn serve_requests<F: Future<Output = Result<Value>> + 'static>(
    plugin: &str,
    handle_request: impl Fn(AdapterRequest) -> F,
) -> Result<()> {
    let prefix = format!("{REQUEST_TOPIC_PREFIX}{plugin}.");
    let requests = topics::subscribe(&format!("{prefix}*"))?;
    loop {
        let message = requests.next().await;
        let Ok(request) = message.parse() else { continue };
        let topic = message.topic.replacen(&prefix, RESPONSE_TOPIC_PREFIX, 1);
        let response = handle_request(request);
        task::spawn(async move {
            let publish_response = |response: Result<Value>| {
                topics::publish(&topic, response.map_err(|error| error.message))
            };
            // If the response cannot be published, as when it is too large, send that error.
            if let Err(error) = publish_response(response.await) {
                _ = publish_response(Err(error));
            }
        });
    }
}
