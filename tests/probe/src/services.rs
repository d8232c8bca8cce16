//! Serves CLI clients and HTTP requests, if those capabilities are granted.

use witty_sdk::{Result, http, log, serve, task};

pub const HTTP_TOKEN: &str = "a-token-of-sixteen-bytes";

pub fn spawn_services() {
    task::spawn(async { _ = serve_clients().await });
    task::spawn(async { _ = serve_http().await });
}

async fn serve_clients() -> Result<()> {
    loop {
        let client = serve::accept().await?;
        let arguments = client.get_arguments();
        match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["copy", from, to] => {
                client.load_file(from);
                client.save_file(to, &client.receive().await)?;
            }
            ["steal"] => client.load_file(".bashrc"),
            ["redirect", socket] => {
                client.redirect(socket, &["tab".into(), "create".into()], None);
                continue;
            }
            ["attach"] => {
                client.attach(1);
                continue;
            }
            _ => {}
        }
        client.finish(b"served\n", &[], 0);
    }
}

async fn serve_http() -> Result<()> {
    let Some(listener) = http::listen(HTTP_TOKEN)? else { return Ok(()) };
    log::info(format!("listening at {}", listener.get_address()));
    loop {
        let (request, response) = listener.accept().await;
        response.send_headers(200, &[("x-target".into(), request.target)])?;
        _ = response.send(&request.body).await;
    }
}
