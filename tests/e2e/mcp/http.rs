//! The Streamable HTTP transport.

use std::io::Write;

use serde_json::json;
use witty_testing::Sandbox;

use super::{add_stateless_meta, start_http_server};
use crate::support::{assert_contains, connect_tcp};

const PING_REQUEST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn parse_address(url: &str) -> &str {
    url.split('/').nth(2).unwrap()
}

fn format_request(headers: &str, body: &str) -> String {
    format!("POST /mcp HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn send_requests(url: &str, requests: &str) -> String {
    let mut stream = connect_tcp(parse_address(url));
    stream.write_all(requests.as_bytes()).unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn disables_http_by_default() {
    assert_contains(&Sandbox::new().error(&["mcp", "config", "--http"]), "[plugins.mcp]");
}

#[test]
fn requires_local_origin_and_bearer_token() {
    let (witty, url, token) = start_http_server();
    let host = format!("Host: {}", parse_address(&url));
    let bearer = format!("Authorization: Bearer {token}");
    let send_ping = |headers: String| {
        send_requests(
            &url,
            &format_request(&format!("Connection: close\r\n{headers}"), PING_REQUEST),
        )
    };
    assert_contains(&send_ping(format!("{host}\r\n{bearer}")), "200 OK");
    assert_contains(&send_ping(host.clone()), "401 Unauthorized");
    assert_contains(&send_ping(format!("Host: elsewhere.example\r\n{bearer}")), "403 Forbidden");
    assert_contains(
        &send_ping(format!("{host}\r\n{bearer}\r\nOrigin: https://elsewhere.example")),
        "403 Forbidden",
    );
    assert_contains(
        &send_ping(format!("{host}\r\n{bearer}\r\nMcp-Session-Id: unknown")),
        "404 Not Found",
    );
    let oversized_request = format!(
        "POST /mcp HTTP/1.1\r\nConnection: close\r\n{host}\r\n{bearer}\r\nContent-Length: {}\r\n\r\n",
        9 << 20
    );
    assert_contains(&send_requests(&url, &oversized_request), "HTTP/1.1 413");

    witty.ok(&["server", "stop"]);
    assert_eq!(witty.ok(&["mcp", "token"]), token);
}

#[test]
fn keeps_connection_open_after_invalid_body() {
    let (_witty, url, token) = start_http_server();
    let headers = format!("Host: {}\r\nAuthorization: Bearer {token}", parse_address(&url));
    let list_request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": add_stateless_meta(json!({})) });
    let requests = [
        format_request(&headers, "{oops"),
        format_request(
            &format!("{headers}\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Method: ping"),
            &list_request.to_string(),
        ),
        format_request(&format!("{headers}\r\nConnection: close"), PING_REQUEST),
    ];
    let responses = send_requests(&url, &requests.concat());
    let responses: Vec<_> = responses.split("HTTP/1.1 ").skip(1).collect();
    for (index, (status, expected_text)) in
        [("400", "-32700"), ("400", "-32020"), ("200", r#""result":{}"#)].into_iter().enumerate()
    {
        assert!(
            responses[index].starts_with(status) && responses[index].contains(expected_text),
            "{responses:#?}"
        );
    }
}

#[test]
fn closes_event_stream_when_replaced_or_session_deleted() {
    let (_witty, url, token) = start_http_server();
    let headers = format!(
        "Host: {}\r\nAuthorization: Bearer {token}\r\nConnection: close",
        parse_address(&url)
    );
    let initialize_response =
        send_requests(&url, &format_request(&headers, &PING_REQUEST.replace("ping", "initialize")));
    let session_header =
        initialize_response.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let format_empty_request =
        |method: &str| format!("{method} /mcp HTTP/1.1\r\n{headers}\r\n{session_header}\r\n\r\n");
    let open_event_stream = || {
        let mut stream = connect_tcp(parse_address(&url));
        stream.write_all(format_empty_request("GET").as_bytes()).unwrap();
        stream.peek(&mut [0]).unwrap();
        stream
    };
    let [first_stream, second_stream] = [open_event_stream(), open_event_stream()];
    assert_contains(&std::io::read_to_string(first_stream).unwrap(), "text/event-stream");
    assert_contains(
        &send_requests(
            &url,
            &format_request(
                &format!("{headers}\r\n{session_header}\r\nMCP-Protocol-Version: 1999"),
                PING_REQUEST,
            ),
        ),
        "400 Bad Request",
    );
    assert_contains(&send_requests(&url, &format_empty_request("DELETE")), "200 OK");
    assert_contains(&std::io::read_to_string(second_stream).unwrap(), "text/event-stream");
}

#[test]
fn rejects_connection_over_limit() {
    let (_witty, url, token) = start_http_server();
    let _idle_connections = [(); 256].map(|()| connect_tcp(parse_address(&url)));
    let headers = format!("Host: {}\r\nAuthorization: Bearer {token}", parse_address(&url));
    assert_contains(
        &send_requests(&url, &format_request(&headers, PING_REQUEST)),
        "503 Service Unavailable",
    );
}
