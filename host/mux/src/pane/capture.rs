//! Capture of a program's stdout and stderr through pipes. The output is also fed to its pane.

use std::io;
use std::os::fd::OwnedFd;

use tokio::net::unix::pipe;
use tokio::sync::{RwLock, mpsc, watch};
use witty_sys::ExitStatus;
use witty_sys::fd::count_unread_bytes;

const CHUNK_SIZE: usize = 64 << 10;

/// An event from a program whose output is captured.
pub enum CaptureEvent {
    /// A chunk of stdout.
    Stdout(Vec<u8>),
    /// A chunk of stderr.
    Stderr(Vec<u8>),
    /// The program has exited. This is the last event.
    Exit(ExitStatus),
}

/// The read ends of a program's stdout and stderr pipes, and the channel to their consumer.
pub struct Capture {
    pub pipes: [pipe::Receiver; 2],
    pub sender: mpsc::Sender<CaptureEvent>,
}

impl Capture {
    /// Creates both pipes, and also returns their write ends. Must be called within the runtime
    /// that will read them.
    pub fn open_pipes(sender: mpsc::Sender<CaptureEvent>) -> io::Result<(Self, [OwnedFd; 2])> {
        let (stdout_reader, stdout_writer) = io::pipe()?;
        let (stderr_reader, stderr_writer) = io::pipe()?;
        let capture = Self::from_fds([stdout_reader.into(), stderr_reader.into()], sender)?;
        Ok((capture, [stdout_writer.into(), stderr_writer.into()]))
    }

    pub fn from_fds(
        [stdout, stderr]: [OwnedFd; 2],
        sender: mpsc::Sender<CaptureEvent>,
    ) -> io::Result<Self> {
        let pipes =
            [pipe::Receiver::from_owned_fd(stdout)?, pipe::Receiver::from_owned_fd(stderr)?];
        Ok(Self { pipes, sender })
    }

    /// Forwards the program's output to `sender`, with backpressure, and to `feed_terminal`. Once
    /// `exit_receiver` is true, only buffered bytes are read: orphaned children are not awaited.
    pub async fn relay_output<F: Future>(
        &self,
        exit_receiver: watch::Receiver<bool>,
        relay_lock: &RwLock<()>,
        feed_terminal: impl Fn(Vec<u8>) -> F,
    ) {
        let relay_pipe = async |pipe: &pipe::Receiver, to_event: fn(Vec<u8>) -> CaptureEvent| {
            let mut exit_receiver = exit_receiver.clone();
            let mut remaining_bytes = None;
            while remaining_bytes != Some(0) {
                tokio::select! {
                    biased;
                    _ = exit_receiver.wait_for(|&has_exited| has_exited),
                        if remaining_bytes.is_none() =>
                    {
                        remaining_bytes = Some(count_unread_bytes(pipe).unwrap_or_default());
                        continue;
                    }
                    _ = pipe.readable() => {}
                }
                let mut bytes = Vec::with_capacity(CHUNK_SIZE);
                let relay_guard = relay_lock.read().await;
                match pipe.try_read_buf(&mut bytes) {
                    Ok(length @ 1..) => {
                        remaining_bytes = remaining_bytes.map(|count| count.saturating_sub(length));
                    }
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                    Ok(0) => break,
                    Err(error) => {
                        tracing::warn!("cannot read captured output: {error}");
                        break;
                    }
                }
                feed_terminal(convert_lf_to_crlf(&bytes)).await;
                drop(relay_guard);
                // The program keeps running after the receiver is dropped.
                _ = self.sender.send(to_event(bytes)).await;
            }
        };
        let [stdout, stderr] = &self.pipes;
        tokio::join!(
            relay_pipe(stdout, CaptureEvent::Stdout),
            relay_pipe(stderr, CaptureEvent::Stderr)
        );
    }
}

/// Replaces each LF by CR LF, as the terminal driver does with `ONLCR`.
fn convert_lf_to_crlf(bytes: &[u8]) -> Vec<u8> {
    bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}
