//! `--wait`: forwards a program's stdout and stderr to the caller.

use std::time::Duration;

use witty_sdk::output::{FieldWriter, Output, ResultFormats};
use witty_sdk::spawn::{self, Capture};
use witty_sdk::{Call, Result, clock, data};

#[data]
pub struct CaptureResult {
    /// The program's exit code, or 128 plus the number of the signal that terminated it
    pub exit_code: Option<u8>,
    /// True if the program was still running at the timeout
    pub timed_out: bool,
    stdout: String,
    stderr: String,
    /// Always false: the output is complete
    truncated: bool,
}

pub async fn forward_output(
    call: &Call,
    capture: Capture,
    timeout: Duration,
) -> Result<CaptureResult> {
    let mut stdout = FieldWriter::new(call, "stdout");
    let mut stderr = FieldWriter::new(call, "stderr");
    let forward_future = async {
        loop {
            let (bytes, field, output): (_, _, fn(_) -> _) = match capture.next().await? {
                spawn::CaptureEvent::Stdout(bytes) => (bytes, &mut stdout, Output::Text),
                spawn::CaptureEvent::Stderr(bytes) => (bytes, &mut stderr, Output::Note),
                spawn::CaptureEvent::Exit(exit) => return Result::<_>::Ok(exit.code),
            };
            field.write(&bytes).await?;
            if call.formats.contains(ResultFormats::PLAIN) {
                call.emit(&output(bytes)).await?;
            }
        }
    };
    let exit_code = clock::timeout(timeout, forward_future).await.transpose()?;
    Ok(CaptureResult {
        exit_code,
        timed_out: exit_code.is_none(),
        stdout: stdout.finish().await?,
        stderr: stderr.finish().await?,
        truncated: false,
    })
}
