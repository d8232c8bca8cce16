//! An HTTP server on the loopback interface, with checks against web pages and other users.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};

const MAX_BODY_BYTES: usize = 8 << 20;
/// The connection limit, above which the status is 503. Above twice the limit, `accept` pauses.
const MAX_CONNECTIONS: usize = 256;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);

pub type Response = hyper::Response<UnsyncBoxBody<Bytes, !>>;
pub type PendingRequest = (Request<Bytes>, oneshot::Sender<Response>);

/// The listening servers. A plugin's new version takes over the old version's socket.
#[derive(Default)]
pub struct HttpServers(Mutex<HashMap<(String, SocketAddr), Weak<HttpServer>>>);

pub struct HttpServer {
    pub address: SocketAddr,
    handlers: Handlers,
    accept_task: AbortHandle,
}

/// A server's handlers. The last handler whose channel is still open receives the requests.
type Handlers = Arc<Mutex<Vec<Handler>>>;

#[derive(Clone)]
struct Handler {
    /// The SHA-256 of the bearer token. Comparing digests prevents a timing attack.
    token_digest: [u8; 32],
    request_sender: mpsc::Sender<PendingRequest>,
}

impl HttpServers {
    /// Adds a handler for `plugin` at `address`. Must be called within the tokio runtime.
    pub fn add_handler(
        &self,
        plugin: &str,
        address: SocketAddr,
        bearer_token: &str,
    ) -> io::Result<(Arc<HttpServer>, mpsc::Receiver<PendingRequest>)> {
        let mut servers = self.0.lock();
        let slot = servers.entry((plugin.to_owned(), address)).or_default();
        let server = slot.upgrade().map_or_else(|| HttpServer::bind(address), Ok)?;
        *slot = Arc::downgrade(&server);
        let (request_sender, receiver) = mpsc::channel(1);
        let mut handlers = server.handlers.lock();
        handlers.retain(|handler| !handler.request_sender.is_closed());
        handlers
            .push(Handler { token_digest: Sha256::digest(bearer_token).into(), request_sender });
        drop(handlers);
        Ok((server, receiver))
    }
}

impl HttpServer {
    fn bind(address: SocketAddr) -> io::Result<Arc<Self>> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let handlers = Handlers::default();
        let accept_task =
            tokio::spawn(accept_connections(TcpListener::from_std(listener)?, handlers.clone()))
                .abort_handle();
        Ok(Arc::new(Self { address, handlers, accept_task }))
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.accept_task.abort();
    }
}

async fn accept_connections(listener: TcpListener, handlers: Handlers) {
    let mut connections = JoinSet::new();
    loop {
        let accept_result = tokio::select! {
            Some(_) = connections.join_next() => continue,
            result = listener.accept(), if connections.len() < 2 * MAX_CONNECTIONS => result,
        };
        match accept_result {
            Ok((stream, _)) => {
                let has_capacity = connections.len() < MAX_CONNECTIONS;
                // A connection over the limit has no handler, so it gets 503.
                let handlers = if has_capacity { handlers.clone() } else { Handlers::default() };
                connections.spawn(serve_connection(stream, handlers, has_capacity));
            }
            Err(error) => {
                tracing::debug!("cannot accept an HTTP connection: {error}");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

async fn serve_connection(stream: TcpStream, handlers: Handlers, keep_alive: bool) {
    if let Err(error) = stream.set_nodelay(true) {
        tracing::debug!("cannot set TCP_NODELAY: {error}");
    }
    let service = hyper::service::service_fn(move |request| {
        let is_open = |handler: &&Handler| !handler.request_sender.is_closed();
        let handler = handlers.lock().iter().rfind(is_open).cloned();
        async {
            let result = handle_request(handler, request).await;
            Ok::<_, !>(result.unwrap_or_else(create_error_response))
        }
    });
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).keep_alive(keep_alive);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!("HTTP connection failed: {error}");
    }
}

async fn handle_request(
    handler: Option<Handler>,
    request: Request<Incoming>,
) -> Result<Response, StatusCode> {
    let (mut head, body) = request.into_parts();
    let get_header = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // With DNS rebinding, a web page still sends its own host name.
    if !get_header(HOST).is_some_and(is_loopback_host)
        || !get_header(ORIGIN).is_none_or(is_loopback_host)
    {
        return Err(StatusCode::FORBIDDEN);
    }
    let handler = handler.ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    let credentials = get_header(AUTHORIZATION).and_then(|value| value.split_once(' '));
    let token = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    if token.is_none_or(|token| Sha256::digest(token)[..] != handler.token_digest) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    head.headers.remove(AUTHORIZATION);
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    let body = Limited::new(body, MAX_BODY_BYTES)
        .collect()
        .await
        .map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;

    let (response_sender, response) = oneshot::channel();
    let pending_request = (Request::from_parts(head, body.to_bytes()), response_sender);
    handler
        .request_sender
        .send(pending_request)
        .await
        .map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    response.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// Returns whether a `Host` or `Origin` header `value` is `localhost` or a loopback address.
fn is_loopback_host(value: &str) -> bool {
    value.parse::<hyper::Uri>().is_ok_and(|uri| {
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

fn create_error_response(status: StatusCode) -> Response {
    let mut response = Response::new(Full::from(format!("{status}\n")).boxed_unsync());
    *response.status_mut() = status;
    if status == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(WWW_AUTHENTICATE, hyper::header::HeaderValue::from_static("Bearer"));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_only_loopback_host_names() {
        for value in ["localhost:7333", "127.0.0.1", "[::1]:80", "http://LOCALHOST"] {
            assert!(is_loopback_host(value), "{value}");
        }
        for value in ["", "null", "localhost.example", "http://localhost@example.com", "10.0.0.1"] {
            assert!(!is_loopback_host(value), "{value}");
        }
    }
}
