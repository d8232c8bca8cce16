//! The public [`Terminal`] type. Its read methods are in `read`, and its encoders in `input`.

use std::sync::Arc;

use crate::emulator::Emulator;
use crate::modes::Modes;
use crate::parse::StreamParser;
use crate::{ColorOverrides, Event, ForegroundJob, Settings, Size};

/// A terminal emulator, which parses a program's output into a screen with scrollback history.
pub struct Terminal {
    pub(crate) parser: StreamParser,
    pub(crate) emulator: Emulator,
}

impl Terminal {
    /// Creates an empty terminal. `size` is clamped to [`Size::MIN`] and [`Size::MAX`].
    pub fn new(size: Size, settings: Arc<Settings>) -> Self {
        Self {
            parser: StreamParser::default(),
            emulator: Emulator::new(size.clamp_to_limits(), settings),
        }
    }

    /// Replaces the settings. Queues a theme report if the palette changed and mode 2031 is set.
    pub fn set_settings(&mut self, settings: Arc<Settings>) {
        self.emulator.set_settings(settings);
    }

    /// Sets the viewer's colours, which override the theme's in replies to colour queries. Queues a
    /// theme report if they changed and mode 2031 is set.
    pub fn set_viewer_colors(&mut self, colors: Arc<ColorOverrides>) {
        self.emulator.set_viewer_colors(colors);
    }

    /// Returns whether output has changed an input mode or ended a command, in which case
    /// [`Terminal::sync_job_modes`] must follow the feed.
    pub fn has_mode_changes(&self) -> bool {
        self.emulator.has_mode_changes()
    }

    /// Returns whether an input mode depends on the foreground job, in which case
    /// [`Terminal::sync_job_modes`] must precede the encoding of input.
    pub fn has_job_modes(&self) -> bool {
        self.emulator.has_job_modes()
    }

    /// Assigns newly set input modes to `foreground`, disables those of jobs that have left the
    /// foreground, and restores those of a job that has returned to it.
    pub fn sync_job_modes(&mut self, foreground: &impl ForegroundJob) {
        self.emulator.sync_job_modes(foreground);
    }

    /// Applies a program's output, which may be split at any byte.
    ///
    /// Lines that leave the screen stay readable until the next call, regardless of the history
    /// limit.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.feed_while(bytes, || true);
    }

    /// Like [`Terminal::feed`], but applies a synchronized update only while `has_time` returns
    /// true. Later feeds apply any [unparsed input](Terminal::has_unparsed_input).
    pub fn feed_while(&mut self, bytes: &[u8], has_time: impl FnMut() -> bool) {
        self.emulator.begin_feed();
        self.parser.feed(&mut self.emulator, bytes, has_time);
    }

    /// Returns whether there is queued output that the next feed, even an empty one, will apply.
    pub fn has_unparsed_input(&self) -> bool {
        self.parser.has_unparsed_input()
    }

    /// Removes and returns the replies to the program's queries, which the caller must write to it.
    pub fn take_replies(&mut self) -> Vec<u8> {
        self.emulator.output_queue.take_replies()
    }

    /// Removes and returns the queued events, oldest first, then the last write to each clipboard.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.emulator.output_queue.take_events()
    }

    /// Returns the serial number of the synchronized update (mode 2026) that is being buffered. One
    /// feed can end an update and begin the next, so restart any timeout when the number changes.
    pub fn get_pending_sync_update(&self) -> Option<u64> {
        self.parser.get_pending_sync_update()
    }

    /// Ends the buffered synchronized update without its end marker. The next feed applies it.
    pub fn end_sync_update(&mut self) {
        self.parser.end_sync_update(&mut self.emulator);
    }

    /// Returns the size of the screen.
    pub fn size(&self) -> Size {
        self.emulator.screen.grid.get_size()
    }

    /// Resizes the screen to `size`, clamped to the size limits, and reflows the text.
    pub fn resize(&mut self, size: Size) {
        self.emulator.resize(size.clamp_to_limits());
    }

    /// Compresses a bounded part of history, and returns whether more remains. After the last step,
    /// [`Terminal::compact`] takes little time.
    pub fn compress_history_step(&mut self) -> bool {
        self.emulator.history.compress_step()
    }

    /// Compresses history and frees unused capacity. Call it when output has paused.
    pub fn compact(&mut self) {
        self.parser.compact();
        self.emulator.compact();
    }

    /// Returns the title that the program set, without control characters.
    pub fn title(&self) -> Option<&str> {
        self.emulator.title.as_deref()
    }

    /// Returns whether the alternate screen is active.
    pub fn is_alternate(&self) -> bool {
        self.emulator.is_alternate()
    }

    /// Returns whether the program has enabled bracketed paste (mode 2004).
    pub fn is_bracketed_paste_enabled(&self) -> bool {
        self.emulator.modes.contains(Modes::BRACKETED_PASTE)
    }

    /// Returns whether the program has enabled a mouse tracking mode.
    pub fn is_mouse_tracking_enabled(&self) -> bool {
        self.emulator.modes.intersects(Modes::MOUSE_TRACKING)
    }

    /// Returns a counter that increases whenever line numbers stop identifying append-only output:
    /// when the screen is cleared or reset, or the active screen changes.
    pub fn generation(&self) -> u64 {
        self.emulator.generation
    }
}
