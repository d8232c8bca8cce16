//! The tools that the MCP conformance suite expects of a server, as ordinary commands.

use std::time::Duration;

use witty_sdk::output::Output;
use witty_sdk::{Call, Error, Result, clock, command};

witty_sdk::plugin!(commands: [
    return_text,
    return_image,
    return_audio,
    return_resource,
    return_mixed_content,
    return_error,
    sleep_for_progress,
    emit_note,
    stream_text,
]);

async fn emit_attachment(call: &Call, media_type: &str) -> Result<()> {
    call.emit(&Output::Attachment((media_type.into(), "sample".into()))).await
}

/// Return text.
#[command("test simple-text")]
async fn return_text(_: &Call) -> Result<String> {
    Ok("sample".into())
}

/// Return an image.
#[command("test image-content")]
async fn return_image(call: &Call) -> Result<()> {
    emit_attachment(call, "image/png").await
}

/// Return audio.
#[command("test audio-content")]
async fn return_audio(call: &Call) -> Result<()> {
    emit_attachment(call, "audio/wav").await
}

/// Return a file.
#[command("test embedded-resource")]
async fn return_resource(call: &Call) -> Result<()> {
    emit_attachment(call, "text/plain").await
}

/// Return text, an image and a file.
#[command("test multiple-content-types")]
async fn return_mixed_content(call: &Call) -> Result<String> {
    emit_attachment(call, "image/png").await?;
    emit_attachment(call, "application/zip").await?;
    Ok("sample".into())
}

/// Return an error.
#[command("test error-handling")]
async fn return_error(_: &Call) -> Result<()> {
    Err(Error::failed("sample"))
}

/// Sleep long enough for three progress notifications.
#[command("test tool-with-progress", waits)]
async fn sleep_for_progress(_: &Call) -> Result<()> {
    clock::sleep(Duration::from_secs(5)).await;
    Ok(())
}

/// Emit a note, which must not reach a client as a log message.
#[command("test logging-tool")]
async fn emit_note(call: &Call) -> Result<()> {
    call.emit(&Output::Note("sample".into())).await
}

/// Stream text, which must not cause an elicitation request.
#[command("test streaming-elicitation")]
async fn stream_text(call: &Call) -> Result<()> {
    call.emit_item("one".to_owned()).await?;
    call.emit_item("two".to_owned()).await
}
