//! The `http` interface: serves HTTP on the loopback interface.

use std::sync::Arc;

use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use tokio::sync::{mpsc, oneshot};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::wit::http::{Header, Host, HostListener, HostResponse, Request};
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState, PendingUnit};
use crate::services::http_server::{self, HttpServer, PendingRequest};

const MIN_BEARER_TOKEN_BYTES: usize = 16;

pub struct Listener {
    server: Arc<HttpServer>,
    requests: mpsc::Receiver<PendingRequest>,
}

pub struct Response {
    /// The sender of the status and headers, or `None` once they have been sent.
    head: Option<oneshot::Sender<(u16, hyper::HeaderMap)>>,
    body: mpsc::Sender<Bytes>,
}

impl Response {
    /// Creates a response whose `body` channel closes exactly when the client disconnects, whether
    /// or not the status has been sent.
    fn new(mut response_sender: oneshot::Sender<http_server::Response>) -> Self {
        let (head, head_receiver) = oneshot::channel();
        let (body, mut chunks) = mpsc::channel(1);
        tokio::spawn(async move {
            let (status, headers) = tokio::select! {
                received_head = head_receiver => received_head.ok()?,
                () = response_sender.closed() => return None,
            };
            let frames = futures_util::stream::poll_fn(move |context| {
                chunks.poll_recv(context).map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
            });
            let mut response = hyper::Response::builder()
                .status::<u16>(status)
                .body(StreamBody::new(frames).boxed_unsync())
                .ok()?;
            *response.headers_mut() = headers;
            response_sender.send(response).ok()
        });
        Self { head: Some(head), body }
    }
}

impl Host for InstanceState {
    fn listen(&mut self, bearer_token: String) -> HostResult<Option<Resource<Listener>>> {
        let servers = self.require_http_servers()?;
        let Some(address) = self.plugin.spec.http_address else { return Ok(None) };
        if bearer_token.len() < MIN_BEARER_TOKEN_BYTES {
            return Err(HostError::new(
                ErrorKind::Invalid,
                format!(
                    "the bearer token has {} bytes: expected at least {MIN_BEARER_TOKEN_BYTES}",
                    bearer_token.len()
                ),
            ));
        }
        let to_listen_error = |error| {
            HostError::new(ErrorKind::Failed, format!("cannot listen on {address}: {error}"))
        };
        let (server, requests) = servers
            .add_handler(self.plugin.name(), address, &bearer_token)
            .map_err(to_listen_error)?;
        Ok(Some(self.push_resource(Listener { server, requests })?))
    }
}

impl HostListener for InstanceState {
    fn address(&mut self, listener: Resource<Listener>) -> Result<String> {
        Ok(self.table.get(&listener)?.server.address.to_string())
    }

    fn poll(
        &mut self,
        listener: Resource<Listener>,
        token: u32,
    ) -> Result<Option<(Request, Resource<Response>)>> {
        let requests = &mut self.table.get_mut(&listener)?.requests;
        let Some((request, response_sender)) =
            self.plugin.mailbox.poll(token, |context| requests.poll_recv(context)).flatten()
        else {
            return Ok(None);
        };
        let (head, body) = request.into_parts();
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        });
        let target = head.uri.path_and_query().map_or_default(ToString::to_string);
        let request = Request {
            method: head.method.to_string(),
            target,
            headers: headers.collect(),
            body: body.into(),
        };
        Ok(Some((request, self.push_resource(Response::new(response_sender))?)))
    }

    fn drop(&mut self, listener: Resource<Listener>) -> Result<()> {
        self.delete_resource(listener)
    }
}

impl HostResponse for InstanceState {
    fn begin(
        &mut self,
        response: Resource<Response>,
        status: u16,
        headers: Vec<Header>,
    ) -> HostResult<()> {
        let mut builder = hyper::Response::builder().status(status);
        for (name, value) in &headers {
            builder = builder.header(name, value);
        }
        let validated_response =
            builder.body(()).map_err(|error| HostError::new(ErrorKind::Invalid, error))?;
        let Some(head) = self.table.get_mut(&response)?.head.take() else {
            let message = "the response status has already been sent";
            return Err(HostError::new(ErrorKind::Conflict, message));
        };
        // If the client has disconnected, `write` and `gone` report the disconnection.
        _ = head.send((status, validated_response.into_parts().0.headers));
        Ok(())
    }

    fn write(
        &mut self,
        response: Resource<Response>,
        bytes: Vec<u8>,
    ) -> Result<Resource<PendingUnit>> {
        self.push_send_future(
            self.table.get(&response)?.body.clone(),
            bytes.len(),
            bytes.into(),
            "the client disconnected",
        )
    }

    fn gone(&mut self, response: Resource<Response>) -> Result<Resource<PendingUnit>> {
        self.push_closed_future(self.table.get(&response)?.body.clone())
    }

    fn drop(&mut self, response: Resource<Response>) -> Result<()> {
        self.delete_resource(response)
    }
}
