//! Reads the outer terminal's input.
//!
//! The decoder is custom because crossterm's and termina's drop the kitty protocol's base layout
//! key and replies to OSC 4, and lose Alt+[ and the second of two Escapes.

mod decoder;
mod keys;
mod mouse;

use std::io;
use std::time::{Duration, Instant};

use witty_protocol::FromViewer;
use witty_sys::fd;
use witty_term::ColorOverrides;

use self::decoder::Decoder;
use crate::terminal;

/// The maximum startup delay for replies to the colour queries.
pub const QUERY_TIMEOUT: Duration = Duration::from_millis(500);

/// A decoded input from the terminal.
#[derive(Debug, PartialEq)]
pub enum Input {
    Message(FromViewer),
    /// The terminal's colours have changed, and must be queried again.
    ThemeChanged,
}

#[derive(Default)]
pub struct InputReader {
    decoder: Decoder,
}

impl InputReader {
    /// Queries the colours of the terminal, which must be in raw mode. Returns `None` if it sends
    /// nothing within `first_reply_timeout`, or has not finished within [`QUERY_TIMEOUT`]. Keys
    /// that arrive during the query and late replies are left for [`Self::read_input`].
    pub fn query_colors(
        &mut self,
        first_reply_timeout: Duration,
    ) -> io::Result<Option<ColorOverrides>> {
        terminal::write_text(&terminal::build_color_queries())?;
        let deadline = Instant::now() + QUERY_TIMEOUT;
        let mut timeout = first_reply_timeout;
        while !timeout.is_zero() && self.read_bytes(Some(timeout))? {
            if let Some(colors) = self.decoder.take_colors() {
                return Ok(Some(colors));
            }
            timeout = deadline.saturating_duration_since(Instant::now());
        }
        Ok(None)
    }

    /// Blocks until an input is available, and returns it.
    pub fn read_input(&mut self) -> io::Result<Input> {
        loop {
            if let Some(input) = self.decoder.pop_input() {
                return Ok(input);
            }
            if !self.read_bytes(self.decoder.get_timeout())? {
                self.decoder.flush_incomplete();
            }
        }
    }

    /// Feeds one read of standard input to the decoder. Returns false if `timeout` expires first.
    fn read_bytes(&mut self, timeout: Option<Duration>) -> io::Result<bool> {
        if !fd::wait_until_readable(io::stdin(), timeout)? {
            return Ok(false);
        }
        let mut buffer = [0; 4096];
        match fd::read_unbuffered(io::stdin(), &mut buffer)? {
            0 => {
                return Err(io::Error::new(
                    io::ErrorKind::UnexpectedEof,
                    "standard input was closed",
                ));
            }
            length => self.decoder.feed(&buffer[..length]),
        }
        Ok(true)
    }
}
