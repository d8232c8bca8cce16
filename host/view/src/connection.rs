//! Serves a viewer's connection.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, watch};
use witty_mux::{Caller, Mux};
use witty_protocol::{AttachRequest, ToViewer};

use crate::content::ViewerContent;
use crate::frame_scheduler::FrameScheduler;
use crate::settings::{ShortcutLookup, ViewerSettings};

const CHANNEL_CAPACITY: usize = 64;

/// Serves a viewer until it disconnects or detaches, or its session or surface ends.
pub async fn serve_viewer(
    mux: Arc<Mux>,
    find_shortcut: ShortcutLookup,
    settings: watch::Receiver<ViewerSettings>,
    caller: Caller,
    request: AttachRequest,
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    // Reading and writing run concurrently with the viewer task, so neither delays a key. The
    // output queue stays short, because a frame is sent only after the previous one is drawn.
    let (input_sender, input_receiver) = mpsc::channel(CHANNEL_CAPACITY);
    let (output_sender, mut output_receiver) = mpsc::channel(CHANNEL_CAPACITY);
    let read_task = async {
        loop {
            let message = witty_protocol::read_message_async(&mut reader).await?;
            if input_sender.send(message).await.is_err() {
                // The viewer task has exited, and its final message must still be written.
                return std::future::pending().await;
            }
        }
    };
    let write_task = async {
        while let Some(message) = output_receiver.recv().await {
            witty_protocol::write_message_async(&mut writer, &message).await?;
        }
        Ok(())
    };
    let viewer_task = async move {
        let font_override = request.font.clone();
        let final_message = match ViewerContent::open(mux, find_shortcut, caller, request).await {
            Ok(content) => {
                let scheduler =
                    FrameScheduler::new(content, settings, font_override, output_sender.clone());
                ToViewer::Disconnect(scheduler.run_event_loop(input_receiver).await.into())
            }
            Err(error) => ToViewer::Failed(error.to_string()),
        };
        _ = output_sender.send(final_message).await;
    };
    tokio::select! {
        read_result = read_task => read_result,
        ((), write_result) = futures_util::future::join(viewer_task, write_task) => write_result,
    }
}
