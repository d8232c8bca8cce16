//! A command call: the provider's end, the invoker's end, and the data between them.
//!
//! The data types correspond to those of `wit/results.wit`, which documents their members.

use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::sync::mpsc;

use super::Plugin;
use crate::client::Caller;
use crate::error::ApiError;
use crate::memory::MemoryReservation;
use crate::scheduler::ReplyDeadline;

/// The number of items that a command can send before it must wait for its invoker.
const CHANNEL_CAPACITY: usize = 4;

/// The result forms that an invoker requests.
#[derive(Clone, Copy, Default)]
pub struct ResultForms {
    pub is_plain: bool,
    pub is_structured: bool,
}

/// Output that a command sends before it finishes.
pub enum Output {
    Text(Vec<u8>),
    Note(Vec<u8>),
    Value(String),
    Interim(String),
    Attachment { media_type: String, bytes: Vec<u8> },
}

/// The final result of a command.
pub struct Reply {
    pub value: Option<String>,
    pub text: String,
    pub note: String,
    pub exit_code: u8,
}

pub type CallOutcome = Result<Reply, ApiError>;

/// An item that an invoker receives.
pub enum CallEvent {
    Output(Output),
    /// The next chunk of a streamed string field, escaped as JSON and without quotation marks.
    FieldChunk {
        field: String,
        json: String,
    },
    Finished(CallOutcome),
}

impl CallEvent {
    /// Returns the payload size, for the stream quota and for the memory reservation.
    pub fn count_bytes(&self) -> usize {
        match self {
            Self::Output(
                Output::Text(bytes) | Output::Note(bytes) | Output::Attachment { bytes, .. },
            ) => bytes.len(),
            Self::Output(Output::Value(json) | Output::Interim(json))
            | Self::FieldChunk { json, .. } => json.len(),
            Self::Finished(_) => 0,
        }
    }
}

/// The provider's end of a command call.
pub struct Call {
    pub command: String,
    pub arguments: String,
    pub caller: Caller,
    pub forms: ResultForms,
    pub item_sender: mpsc::Sender<CallEvent>,
    pub outcome_sender: mpsc::Sender<CallOutcome>,
    /// The names of the result fields that have been streamed with `append`.
    pub streamed_fields: Vec<String>,
    /// True if the command is exempt from the reply timeout once the plugin has dequeued it.
    pub is_long_running: bool,
    pub deadline: Option<Arc<ReplyDeadline>>,
    /// The memory for the arguments, reserved against both the invoker and the provider.
    pub _reservations: [MemoryReservation; 2],
}

/// The invoker's end of a command call. Dropping it cancels the call.
pub struct CallReceiver {
    provider: Arc<Plugin>,
    items: mpsc::Receiver<CallEvent>,
    outcomes: mpsc::Receiver<CallOutcome>,
    /// The outcome, buffered until all earlier items have been received.
    outcome: Option<CallOutcome>,
    is_finished: bool,
}

impl CallReceiver {
    /// Returns the receiver and its item and outcome senders. Only the first outcome is used.
    pub fn new(
        provider: Arc<Plugin>,
    ) -> (Self, mpsc::Sender<CallEvent>, mpsc::Sender<CallOutcome>) {
        let (item_sender, items) = mpsc::channel(CHANNEL_CAPACITY);
        let (outcome_sender, outcomes) = mpsc::channel(1);
        let receiver = Self { provider, items, outcomes, outcome: None, is_finished: false };
        (receiver, item_sender, outcome_sender)
    }

    pub fn poll_event(&mut self, context: &mut Context) -> Poll<CallEvent> {
        if self.is_finished {
            return Poll::Pending;
        }
        // Poll the outcome first, so that an item sent before it cannot be missed.
        if self.outcome.is_none()
            && let Poll::Ready(outcome) = self.outcomes.poll_recv(context)
        {
            self.outcome =
                Some(outcome.unwrap_or_else(|| Err(self.provider.create_unavailable_error())));
        }
        if let Poll::Ready(Some(item)) = self.items.poll_recv(context) {
            return Poll::Ready(item);
        }
        let Some(outcome) = self.outcome.take() else { return Poll::Pending };
        self.close();
        Poll::Ready(CallEvent::Finished(outcome))
    }

    /// Cancels the call, if it is still running.
    pub fn close(&mut self) {
        self.is_finished = true;
        self.items.close();
    }
}
