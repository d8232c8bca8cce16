//! Merges server messages, terminal input and signals into one queue, with one thread per source.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use std::{io, mem, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;
use signal_hook::low_level::signal_name;
use witty_client::{ViewerReceiver, ViewerSender};
use witty_protocol::{FromViewer, ToViewer};
use witty_term::Size;

use crate::input::{Input, InputReader};
use crate::{Error, terminal};

/// The number of queued events at which the source threads block.
const EVENT_QUEUE_CAPACITY: usize = 256;

pub enum Event {
    Server(ToViewer),
    Input(Input),
    Resized(Size),
}

type EventSender = SyncSender<Result<Event, Error>>;

/// The merged event queue. Dropping it closes the connection to the server.
pub struct EventQueue {
    receiver: Receiver<Result<Event, Error>>,
    sender: EventSender,
    received_signal_name: Arc<OnceLock<&'static str>>,
    server_sender: ViewerSender,
    has_received_colors: Cell<bool>,
}

impl EventQueue {
    /// Starts the threads that queue the messages from `server_receiver` and termination signals.
    pub fn start_listening(
        server_sender: ViewerSender,
        mut server_receiver: ViewerReceiver,
    ) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(EVENT_QUEUE_CAPACITY);
        let events = Self {
            receiver,
            sender,
            received_signal_name: Arc::default(),
            server_sender,
            has_received_colors: Cell::new(false),
        };

        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        let received_signal_name = Arc::clone(&events.received_signal_name);
        let server_sender = events.server_sender.clone();
        thread::spawn(move || {
            if let Some(signal_number) = signals.forever().next() {
                _ = received_signal_name.set(signal_name(signal_number).unwrap_or("a signal"));
                // Unlike an event, closing the connection also interrupts a write to an
                // unresponsive server.
                server_sender.close();
            }
        });

        events.spawn_forwarder(move || Ok(Event::Server(server_receiver.receive_message()?)));
        Ok(events)
    }

    /// Starts reading terminal input and resizes. `size` is the size last sent to the server.
    pub fn listen_to_terminal(&self, mut reader: InputReader, size: Size) -> io::Result<()> {
        let mut resize_signals = Signals::new([SIGWINCH])?;
        // The terminal may have been resized while connecting.
        let mut has_missed_resize = terminal::get_size() != size;
        self.spawn_forwarder(move || {
            if !mem::take(&mut has_missed_resize) {
                resize_signals.forever().next();
            }
            Ok(Event::Resized(terminal::get_size()))
        });
        self.spawn_forwarder(move || {
            // A panic that terminated only this thread would make the viewer impossible to detach.
            panic::catch_unwind(AssertUnwindSafe(|| reader.read_input()))
                .unwrap_or_else(|_| Err(io::Error::other("the input decoder panicked")))
                .map(Event::Input)
                .map_err(Error::Terminal)
        });
        Ok(())
    }

    pub fn receive_event(&self) -> Result<Event, Error> {
        let event = self.receiver.recv().expect("`self.sender` keeps the channel open");
        self.record_colors(&event);
        self.received_signal_name.get().map_or(event, |name| Err(Error::Signal(name)))
    }

    /// Discards events until the terminal has answered the colour queries, or until `deadline`.
    pub fn wait_for_colors(&self, deadline: Instant) {
        while !self.has_received_colors.get()
            && let Some(timeout) = deadline.checked_duration_since(Instant::now())
            && let Ok(event) = self.receiver.recv_timeout(timeout)
        {
            self.record_colors(&event);
        }
    }

    fn record_colors(&self, event: &Result<Event, Error>) {
        if matches!(event, Ok(Event::Input(Input::Message(FromViewer::Colors(_))))) {
            self.has_received_colors.set(true);
        }
    }

    /// Starts a thread that queues the results of `source`, up to and including its first error.
    fn spawn_forwarder(&self, mut source: impl FnMut() -> Result<Event, Error> + Send + 'static) {
        let sender = self.sender.clone();
        thread::spawn(move || {
            loop {
                let event = source();
                let is_last = event.is_err();
                if sender.send(event).is_err() || is_last {
                    break;
                }
            }
        });
    }
}

impl Drop for EventQueue {
    fn drop(&mut self) {
        self.server_sender.close();
    }
}
