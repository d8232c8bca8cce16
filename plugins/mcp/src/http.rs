//! The Streamable HTTP transport. The host validates each request's token, Host, Origin and size.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_channel::oneshot;
use witty_sdk::http::{self, Request, Response};
use witty_sdk::json::{Value, json};
use witty_sdk::{Caller, Error, ErrorKind, Result, log, store, task};

use crate::rpc::{self, IncomingMessage, RpcError};
use crate::session::{self, HANDSHAKE_VERSIONS, STATELESS_VERSION, Session, Toolset};
use crate::{Limits, generate_random_id};

const ENDPOINT_PATH: &str = "/mcp";
const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
const TOKEN_KEY: &str = "token";
/// Above this count, the least recently used session is evicted, and its client must reinitialize.
const MAX_SESSIONS: usize = 256;

thread_local! {
    /// The listening address, or the reason that HTTP is unavailable.
    static ADDRESS: RefCell<Result<String>> =
        RefCell::new(Err(Error::invalid("HTTP is disabled; set `http = \"127.0.0.1:7333\"` under [plugins.mcp]")));
    /// The generated token. It is stored only when it is first requested.
    static GENERATED_TOKEN: String = generate_random_id(24);
}

fn get_current_token() -> Result<String> {
    Ok(store::get(TOKEN_KEY)?.unwrap_or_else(|| GENERATED_TOKEN.with(Clone::clone)))
}

/// Stores the bearer token, so that it stays the same across restarts, and returns it.
pub async fn persist_token() -> Result<String> {
    let token = get_current_token()?;
    store::set(TOKEN_KEY, &token).await.map(|()| token)
}

pub fn get_endpoint_url() -> Result<String> {
    ADDRESS.with_borrow(Clone::clone).map(|address| format!("http://{address}{ENDPOINT_PATH}"))
}

/// Serves HTTP. If the port is in use or the capability is denied, stdio is unaffected.
pub async fn serve_http(limits: Limits) {
    let listener = match get_current_token().and_then(|token| http::listen(&token)) {
        Ok(Some(listener)) => listener,
        Ok(None) => return,
        Err(error) => {
            if error.kind != ErrorKind::Denied {
                log::warning(&error.message);
            }
            return ADDRESS.set(Err(error));
        }
    };
    ADDRESS.set(Ok(listener.get_address()));
    let server = Rc::new(Server { limits, sessions: RefCell::default() });
    loop {
        let (request, response) = listener.accept().await;
        let server = server.clone();
        task::spawn(async move {
            let mut reservation = rpc::MESSAGE_BUDGET.reserve();
            let reservation_result = reservation.grow(request.body.len());
            let mut exchange = Exchange { request, response, is_streaming: Cell::new(false) };
            match reservation_result {
                Ok(()) => server.handle_request(&exchange).await,
                Err(error) => {
                    exchange.request.body = Vec::new();
                    exchange.send_error(503, error.message).await;
                }
            }
        });
    }
}

struct Server {
    limits: Limits,
    /// Keyed by session id, or by client name for stateless clients. Least recently used first.
    sessions: RefCell<VecDeque<(String, Rc<Session>)>>,
}

struct Exchange {
    request: Request,
    response: Response,
    is_streaming: Cell<bool>,
}

impl Server {
    async fn handle_request(&self, exchange: &Exchange) {
        let Request { method, target, body, .. } = &exchange.request;
        let id = exchange
            .get_header(SESSION_HEADER)
            .filter(|_| exchange.get_header(VERSION_HEADER) != Some(STATELESS_VERSION));
        let session = id.and_then(|id| self.find_session(id));
        let version = exchange.get_header(VERSION_HEADER);
        match (&**method, session) {
            _ if target.split('?').next() != Some(ENDPOINT_PATH) => {
                exchange
                    .send_error(404, format!("unknown path {target:?}: expected {ENDPOINT_PATH}"))
                    .await
            }
            (_, None) if id.is_some() => {
                exchange.send_error(404, "unknown or expired session id").await
            }
            (_, Some(_))
                if version.is_some_and(|version| !HANDSHAKE_VERSIONS.contains(&version)) =>
            {
                let error = session::create_version_error(&version.into());
                exchange.send_response(400, error.into_response(None).into_json(), None).await
            }
            ("POST", session) => {
                match rpc::parse_message(body)
                    .and_then(|incoming_message| exchange.validate_headers(incoming_message))
                {
                    Ok(incoming_message) => {
                        self.handle_post(exchange, incoming_message, session).await
                    }
                    Err(error_response) => {
                        exchange.send_response(400, error_response.into_json(), None).await
                    }
                }
            }
            ("GET", Some(session)) => {
                let (close_sender, close_receiver) = oneshot::channel();
                session.stream_closer.set(Some(close_sender));
                drop(session);
                let send_notification = async |message| exchange.send_event(Some(message)).await;
                let send_changes = async {
                    exchange.send_event(None).await;
                    session::notify_tool_changes(json!({}), &send_notification).await;
                };
                let close_signal = async { _ = close_receiver.await };
                exchange.response.run_while_connected(task::race(send_changes, close_signal)).await;
            }
            ("DELETE", Some(session)) => {
                session.stream_closer.take();
                self.sessions
                    .borrow_mut()
                    .retain(|(_, other_session)| !Rc::ptr_eq(other_session, &session));
                _ = exchange.response.send_headers(200, &[]);
            }
            _ => _ = exchange.response.send_headers(405, &[("allow".into(), "POST".into())]),
        }
    }

    async fn handle_post(
        &self,
        exchange: &Exchange,
        incoming_message: IncomingMessage,
        session: Option<Rc<Session>>,
    ) {
        let single_request = if let IncomingMessage::Single(request) = &incoming_message {
            Some(request)
        } else {
            None
        };
        let is_request = single_request.is_some_and(|request| request.id.is_some());
        let is_stateless = single_request.and_then(session::get_protocol_version).is_some();
        let new_id = single_request
            .filter(|request| request.method == "initialize" && !is_stateless)
            .map(|_| generate_random_id(16));
        let session = session.filter(|_| new_id.is_none()).unwrap_or_else(|| {
            let name = single_request.and_then(|request| {
                request.params["_meta"]["io.modelcontextprotocol/clientInfo"]["name"].as_str()
            });
            // The key cannot collide with a session id, because ids contain no space.
            self.get_or_create_session(
                new_id.clone().unwrap_or(format!("named {:.64}", name.unwrap_or("nothing"))),
            )
        });
        let send_notification = async |message| exchange.send_event(Some(message)).await;
        // MCP does not define a disconnect as cancellation, but the response would be
        // undeliverable.
        match exchange
            .response
            .run_while_connected(session.handle_message(incoming_message, &send_notification))
            .await
        {
            None => {}
            // The request was cancelled.
            Some(None) if is_request => exchange.send_event(None).await,
            Some(None) => _ = exchange.response.send_headers(202, &[]),
            Some(Some(response)) => {
                let error_code = response["error"]["code"].as_i64();
                let status = match error_code.and_then(|code| code.try_into().ok()) {
                    Some(rpc::METHOD_NOT_FOUND) if is_stateless => 404,
                    Some(rpc::UNSUPPORTED_VERSION) if is_stateless => 400,
                    _ => 200,
                };
                exchange.send_response(status, response, new_id).await;
            }
        }
    }

    fn find_session(&self, key: &str) -> Option<Rc<Session>> {
        let sessions = &mut *self.sessions.borrow_mut();
        let entry =
            sessions.remove(sessions.iter().position(|(other_key, _)| other_key == key)?)?;
        sessions.push_back(entry);
        sessions.back().map(|(_, session)| session.clone())
    }

    fn get_or_create_session(&self, key: String) -> Rc<Session> {
        self.find_session(&key).unwrap_or_else(|| {
            // The caller name is visible in pane listings, so it must not be the secret session id.
            let name =
                key.strip_prefix("named ").map_or_else(|| generate_random_id(4), str::to_owned);
            let caller = Caller::server().as_client(&format!("mcp {name}"));
            let session = Rc::new(Session::new(caller, Toolset::Witty, self.limits));
            let sessions = &mut *self.sessions.borrow_mut();
            sessions.drain(..sessions.len().saturating_sub(MAX_SESSIONS - 1));
            sessions.push_back((key, session.clone()));
            session
        })
    }
}

impl Exchange {
    fn get_header(&self, name: &str) -> Option<&str> {
        self.request
            .headers
            .iter()
            .find(|(header_name, _)| header_name == name)
            .map(|(_, value)| value.trim())
    }

    /// Checks that the MCP headers match the request body.
    fn validate_headers(
        &self,
        incoming_message: IncomingMessage,
    ) -> Result<IncomingMessage, rpc::Response> {
        let IncomingMessage::Single(request @ rpc::Request { id: Some(_), .. }) = &incoming_message
        else {
            return Ok(incoming_message);
        };
        let header_version = self.get_header(VERSION_HEADER);
        let body_version = session::get_protocol_version(request);
        let create_mismatch_error = |name: &str| {
            RpcError::new(
                rpc::HEADER_MISMATCH,
                format!("missing or mismatched header {name}: expected the value in the body"),
            )
        };
        let name = self.get_header("mcp-name").map(|name| {
            let encoded_name = name.strip_circumfix("=?base64?", "?=");
            encoded_name
                .and_then(|encoded_name| BASE64_STANDARD.decode(encoded_name).ok())
                .unwrap_or(name.into())
        });
        let error = match (header_version, body_version) {
            (Some(STATELESS_VERSION), None) => session::create_missing_meta_error(),
            (Some(other), None)
                if !HANDSHAKE_VERSIONS.contains(&other) && request.method != "initialize" =>
            {
                session::create_version_error(&other.into())
            }
            (_, None) => return Ok(incoming_message),
            (header_version, Some(body_version))
                if header_version.is_none() || header_version != body_version.as_str() =>
            {
                create_mismatch_error("MCP-Protocol-Version")
            }
            _ if self.get_header("mcp-method") != Some(&request.method) => {
                create_mismatch_error("Mcp-Method")
            }
            _ if request.method == "tools/call"
                && name.as_deref() != request.params["name"].as_str().map(str::as_bytes) =>
            {
                create_mismatch_error("Mcp-Name")
            }
            _ if !session::has_capabilities(request) => session::create_missing_meta_error(),
            _ => return Ok(incoming_message),
        };
        Err(error.into_response(request.id.clone()))
    }

    /// Starts the server-sent event stream if necessary, then sends `message` or an empty comment.
    async fn send_event(&self, message: Option<Value>) {
        if !self.is_streaming.replace(true) {
            let headers = [
                ("content-type", "text/event-stream"),
                ("cache-control", "no-cache"),
                ("x-accel-buffering", "no"),
            ];
            _ = self
                .response
                .send_headers(200, &headers.map(|(name, value)| (name.into(), value.into())));
        }
        let event = message
            .map_or(":\n\n".into(), |message| format!("event: message\ndata: {message}\n\n"));
        _ = self.response.send(event.as_bytes()).await;
    }

    async fn send_response(&self, status: u16, message: Value, session: Option<String>) {
        if self.is_streaming.get() {
            return self.send_event(Some(message)).await;
        }
        let body = message.to_string();
        let mut headers = vec![
            ("content-type".into(), "application/json".into()),
            ("content-length".into(), body.len().to_string()),
        ];
        if let Some(id) = session {
            headers.push((SESSION_HEADER.into(), id));
        }
        _ = self.response.send_headers(status, &headers);
        _ = self.response.send(body.as_bytes()).await;
    }

    async fn send_error(&self, status: u16, cause: impl std::fmt::Display) {
        let response = RpcError::new(rpc::INVALID_REQUEST, cause).into_response(None);
        self.send_response(status, response.into_json(), None).await;
    }
}
