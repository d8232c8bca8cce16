//! Handles one client's requests, in any supported protocol revision.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{AbortHandle, FutureExt, abortable, join_all};
use witty_sdk::json::{Map, Value, json};
use witty_sdk::{Caller, clock, data, invoke, task};

use crate::continuations::{self, Continuations};
use crate::rpc::{self, IncomingMessage, Request, Response, RpcError};
use crate::{Limits, call, catalog, tmux};

/// The revision with no handshake, in which each request states its protocol version.
pub const STATELESS_VERSION: &str = "2026-07-28";
/// The revisions that start with `initialize`, newest first.
pub const HANDSHAKE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const MAX_CONCURRENT_REQUESTS: usize = 256;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

const INSTRUCTIONS: &str = "These tools control witty, a terminal multiplexer. Keep the pane ids that they return, and pass them as `pane`. \
Do not use other panes. To wait, use `wait`, `wait_for` or `agent_await`; never poll.";

#[data]
#[derive(Clone, Copy, PartialEq)]
pub enum Toolset {
    Witty,
    Tmux,
}

pub struct Session {
    caller: Caller,
    toolset: Toolset,
    continuations: Continuations,
    /// The abort handles of the running requests, by request id.
    running_requests: RefCell<BTreeMap<String, AbortHandle>>,
    /// Dropping this sender closes the session's notification stream. There is at most one stream.
    pub stream_closer: Cell<Option<oneshot::Sender<()>>>,
}

/// Returns the protocol version in the request's `_meta`, which only stateless requests have.
pub fn get_protocol_version(request: &Request) -> Option<&Value> {
    request.params["_meta"].get(VERSION_KEY)
}

pub fn has_capabilities(request: &Request) -> bool {
    request.params["_meta"][CAPABILITIES_KEY].is_object()
}

pub fn create_version_error(requested_version: &Value) -> RpcError {
    let error_data =
        json!({ "supported": list_supported_versions(), "requested": requested_version });
    RpcError {
        data: Some(error_data),
        ..RpcError::new(rpc::UNSUPPORTED_VERSION, "Unsupported protocol version")
    }
}

pub fn create_missing_meta_error() -> RpcError {
    RpcError::from_invalid_params(format!(
        "invalid `_meta`: expected the keys `{VERSION_KEY}` and `{CAPABILITIES_KEY}`"
    ))
}

fn list_supported_versions() -> Vec<&'static str> {
    std::iter::once(STATELESS_VERSION).chain(HANDSHAKE_VERSIONS).collect()
}

fn get_server_info() -> Value {
    json!({ "name": "witty", "version": env!("CARGO_PKG_VERSION") })
}

/// Removes a request from `running_requests` when it completes or is cancelled.
struct RunningRequestGuard<'a> {
    session: &'a Session,
    request_id: String,
}

impl Drop for RunningRequestGuard<'_> {
    fn drop(&mut self) {
        self.session.running_requests.borrow_mut().remove(&self.request_id);
    }
}

impl Session {
    pub fn new(caller: Caller, toolset: Toolset, limits: Limits) -> Self {
        Self {
            caller,
            toolset,
            continuations: Continuations::new(limits),
            running_requests: RefCell::default(),
            stream_closer: Cell::default(),
        }
    }

    /// Returns the response to `message`, if any. Calls `send_notification` for each notification.
    pub async fn handle_message(
        &self,
        message: IncomingMessage,
        send_notification: &impl AsyncFn(Value),
    ) -> Option<Value> {
        match message {
            IncomingMessage::ClientResponse => None,
            IncomingMessage::Single(request) => {
                self.handle_request(request, send_notification).await.map(Response::into_json)
            }
            IncomingMessage::Batch(requests) => {
                let handle_batch_item = async |request: Result<Request, Response>| match request {
                    Ok(request) => self.handle_request(request, send_notification).await,
                    Err(error_response) => Some(error_response),
                };
                let responses = join_all(requests.into_iter().map(handle_batch_item)).await;
                let responses: Vec<_> =
                    responses.into_iter().flatten().map(Response::into_json).collect();
                (!responses.is_empty()).then_some(responses.into())
            }
        }
    }

    /// Returns the response to `request`, or `None` for a notification or a cancelled request.
    pub async fn handle_request(
        &self,
        request: Request,
        send_notification: &impl AsyncFn(Value),
    ) -> Option<Response> {
        let Some(id) = request.id.clone() else {
            if request.method == "notifications/cancelled" {
                self.running_requests
                    .borrow()
                    .get(&request.params["requestId"].to_string())?
                    .abort();
            }
            return None;
        };
        if self.running_requests.borrow().len() >= MAX_CONCURRENT_REQUESTS {
            let message =
                format!("too many concurrent requests: the limit is {MAX_CONCURRENT_REQUESTS}");
            return Some(RpcError::new(rpc::INTERNAL_ERROR, message).into_response(Some(id)));
        }
        let (future, handle) =
            abortable(self.dispatch_request(request, send_notification).boxed_local());
        let guard = RunningRequestGuard { session: self, request_id: id.to_string() };
        self.running_requests.borrow_mut().insert(guard.request_id.clone(), handle);
        Some(Response { outcome: future.await.ok()?, id: Some(id) })
    }

    async fn dispatch_request(
        &self,
        request: Request,
        send_notification: &impl AsyncFn(Value),
    ) -> Result<Value, RpcError> {
        let is_stateless = match get_protocol_version(&request) {
            None if request.method == "server/discover" => return Err(create_missing_meta_error()),
            None => false,
            Some(other_version) if other_version != STATELESS_VERSION => {
                return Err(create_version_error(other_version));
            }
            Some(_) if !has_capabilities(&request) => return Err(create_missing_meta_error()),
            Some(_) => true,
        };
        let capabilities = || json!({ "tools": { "listChanged": true } });
        let mut result = match (&*request.method, is_stateless) {
            ("initialize", false) => {
                let requested_version = HANDSHAKE_VERSIONS
                    .into_iter()
                    .find(|revision| request.params["protocolVersion"] == *revision);
                json!({
                    "protocolVersion": requested_version.unwrap_or(HANDSHAKE_VERSIONS[0]),
                    "capabilities": capabilities(),
                    "serverInfo": get_server_info(),
                    "instructions": self.get_instructions(),
                })
            }
            ("ping", false) => json!({}),
            ("server/discover", true) => {
                json!({
                    "supportedVersions": list_supported_versions(),
                    "capabilities": capabilities(),
                    "instructions": self.get_instructions(),
                })
            }
            ("subscriptions/listen", true) => {
                return Err(handle_subscription(&request, send_notification).await);
            }
            ("tools/list", _) if !request.params["cursor"].is_null() => {
                return Err(RpcError::from_invalid_params(format!(
                    "invalid `cursor` {:.64}: expected none, since the tool list is not paginated",
                    request.params["cursor"].to_string()
                )));
            }
            ("tools/list", _) => json!({ "tools": self.list_tools()? }),
            ("tools/call", _) => {
                let token = request.params["_meta"]["progressToken"].clone();
                task::race(
                    self.call_tool(request.params, is_stateless),
                    report_progress(token, send_notification),
                )
                .await?
            }
            (other, _) => {
                return Err(RpcError::new(
                    rpc::METHOD_NOT_FOUND,
                    format!("unknown method {other:?}"),
                ));
            }
        };
        if is_stateless {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": get_server_info() });
            if request.method != "tools/call" {
                // The list must not be cached, because a plugin can add a tool at any time.
                result["ttlMs"] = 0.into();
                result["cacheScope"] = "private".into();
            }
        }
        Ok(result)
    }

    fn get_instructions(&self) -> &'static str {
        if self.toolset == Toolset::Tmux { tmux::INSTRUCTIONS } else { INSTRUCTIONS }
    }

    fn list_tools(&self) -> Result<Vec<Value>, RpcError> {
        Ok(match self.toolset {
            Toolset::Tmux => tmux::list_tools(),
            Toolset::Witty => catalog::get_catalog()?.get_definitions().to_vec(),
        })
    }

    async fn call_tool(&self, mut params: Value, is_stateless: bool) -> Result<Value, RpcError> {
        let arguments = match params["arguments"].take() {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            other => {
                return Err(RpcError::from_invalid_params(format!(
                    "invalid `arguments` {:.64}: expected an object",
                    other.to_string()
                )));
            }
        };
        let Some(name) = params["name"].as_str() else {
            return Err(RpcError::from_invalid_params(format!(
                "invalid parameter `name` {:.64}: expected a tool name",
                params["name"].to_string()
            )));
        };
        let result = match (name, self.toolset) {
            (name, Toolset::Tmux) => {
                return tmux::call_tool(&self.caller, name, arguments, self.continuations.limits)
                    .await;
            }
            (continuations::CONTINUE_TOOL_NAME, _) => {
                self.continuations.resume_call(&arguments).await
            }
            (name, _) => {
                let tool = catalog::find_tool(name)?.ok_or_else(|| {
                    RpcError::from_invalid_params(format!("unknown tool {name:?}"))
                })?;
                let max_bytes = self.continuations.limits.max_result_bytes;
                let budget = &self.continuations.budget;
                match call::start_tool_call(&self.caller, tool, arguments, budget, max_bytes).await
                {
                    Ok(call) => Ok(self.continuations.wait_for_call(call).await),
                    Err(error) => Err(error),
                }
            }
        };
        // Attyx clients expect a protocol error for invalid arguments. The stateless revision
        // requires a tool error, which the model can see.
        match result {
            Err(error) if is_stateless => Ok(continuations::build_error_result(&error.message)),
            result => result,
        }
    }
}

/// Sends a notification whenever the tool list changes. Returns only on error.
pub async fn notify_tool_changes(
    params: Value,
    send_notification: &impl AsyncFn(Value),
) -> RpcError {
    let watch_registry = async {
        let mut tools = catalog::get_catalog()?;
        loop {
            invoke::wait_for_revision_change(tools.revision).await?;
            let previous_tools = std::mem::replace(&mut tools, catalog::get_catalog()?);
            if previous_tools.get_definitions() != tools.get_definitions() {
                send_notification(rpc::build_notification(
                    "notifications/tools/list_changed",
                    params.clone(),
                ))
                .await;
            }
        }
    };
    let Err::<!, witty_sdk::Error>(error) = watch_registry.await;
    error.into()
}

async fn handle_subscription(
    request: &Request,
    send_notification: &impl AsyncFn(Value),
) -> RpcError {
    let meta = json!({ "io.modelcontextprotocol/subscriptionId": request.id });
    let is_requested = request.params["notifications"]["toolsListChanged"] == true;
    let acknowledged_notifications =
        if is_requested { json!({ "toolsListChanged": true }) } else { json!({}) };
    send_notification(rpc::build_notification(
        "notifications/subscriptions/acknowledged",
        json!({ "_meta": meta, "notifications": acknowledged_notifications }),
    ))
    .await;
    if is_requested {
        notify_tool_changes(json!({ "_meta": meta }), send_notification).await
    } else {
        std::future::pending().await
    }
}

/// Sends the elapsed seconds as progress notifications, unless `token` is null. Never returns.
async fn report_progress<T>(token: Value, send_notification: &impl AsyncFn(Value)) -> T {
    for step in (1..).take_while(|_| !token.is_null()) {
        clock::sleep(PROGRESS_INTERVAL).await;
        let seconds = step * PROGRESS_INTERVAL.as_secs();
        let message = format!("running for {seconds} s");
        let params = json!({ "progressToken": token, "progress": seconds, "message": message });
        send_notification(rpc::build_notification("notifications/progress", params)).await;
    }
    std::future::pending().await
}
