//! The `screen` interface: reads pane contents, and waits for output.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared};
use wasmtime::Result;
use wasmtime::component::Resource;
use witty_mux::{Pane, PaneId, Subscription};
use witty_package::Capability::Screen;
use witty_protocol::Frame;
use witty_term::TextFormat;

use super::patterns::{compile_literal, compile_regex};
use super::text_stream::{ChunkSource, TextStream};
use super::wit::screen::{
    Bookmark, Delta, Format, Found, Glance, Host, HostDrawing, HostEnding, HostOscs, HostSearch,
    HostTail, Osc, Pattern, Piece, Start, Text, Typing,
};
use super::wit::types::Exit;
use crate::error::ApiError;
use crate::instance::{
    HostResult, InstanceState, Pending, PendingUnit, SubscriptionHandle, spawn_blocking_operation,
};
use crate::memory::MemoryReservation;
use crate::scheduler::StreamQuota;
use crate::services::screenshot;

/// The fixed host memory of an output stream, whose backlog is metered separately.
const FOLLOWER_COST_BYTES: usize = 512 << 10;
/// The estimated host memory of a screenshot's pixels.
const SCREENSHOT_COST_BYTES: usize = 4 << 20;

pub struct OutputStream {
    events: Subscription<witty_mux::OutputEvent>,
    quota: StreamQuota,
    _guards: (Arc<()>, MemoryReservation),
}

pub struct Search {
    history_match: Shared<BoxFuture<'static, Option<String>>>,
    result: Pending<Found>,
}

pub type PendingScreenshot = Pending<Result<Vec<u8>, ApiError>>;
pub type OscSubscription = SubscriptionHandle<witty_mux::Osc>;
pub type PendingExit = Pending<Exit>;

impl InstanceState {
    fn get_readable_pane(&self, pane: u32) -> HostResult<Arc<Pane>> {
        Ok(self.require_mux(Screen)?.get_pane(PaneId(pane))?)
    }

    fn create_row_source(
        &self,
        pane: u32,
        rows: Option<u32>,
        skip_rows: u32,
        format: Format,
    ) -> HostResult<ChunkSource> {
        let format = TextFormat {
            joins_wrapped_rows: format.contains(Format::JOIN),
            keeps_styles: format.contains(Format::ANSI),
            hides_dim_text: format.contains(Format::SOLID),
        };
        let rows = rows.map(|rows| rows as usize);
        Ok(self.get_readable_pane(pane)?.read_terminal(|terminal| {
            let reader = terminal.read_rows(rows, format);
            ChunkSource::new(reader.skip_last_rows(skip_rows as usize), terminal)
        }))
    }

    fn create_delta_source(
        &self,
        pane: u32,
        bookmark: Option<Bookmark>,
        max_lines: Option<u32>,
        with_ansi: bool,
    ) -> HostResult<(ChunkSource, Delta)> {
        let pane = self.get_readable_pane(pane)?;
        let witty_mux::IncrementalRead { lines, partial_line, next_cursor, is_truncated, is_reset } =
            pane.read_since(
                bookmark.map(Into::into),
                max_lines.map_or(u64::MAX, u64::from),
                with_ansi,
            );
        let next_bookmark = Bookmark { generation: next_cursor.generation, line: next_cursor.line };
        let source = pane.read_terminal(|terminal| ChunkSource::new(lines, terminal));
        Ok((
            source,
            Delta {
                text: String::new(),
                partial: partial_line,
                next: next_bookmark,
                truncated: is_truncated,
                reset: is_reset,
            },
        ))
    }
}

impl Host for InstanceState {
    fn subscribe(&mut self, numbers: Vec<u32>) -> HostResult<Resource<OscSubscription>> {
        let numbers: BTreeSet<_> = numbers.into_iter().collect();
        let oscs = self
            .require_mux(Screen)?
            .events
            .oscs
            .subscribe(move |osc| numbers.contains(&osc.number));
        Ok(self.push_subscription(oscs)?)
    }

    fn recent_oscs(&mut self, pane: u32) -> HostResult<Vec<Osc>> {
        Ok(self
            .get_readable_pane(pane)?
            .list_recent_oscs()
            .iter()
            .map(|osc| convert_osc(osc, 0))
            .collect())
    }

    fn glance_at(&mut self, pane: u32) -> HostResult<Glance> {
        let witty_mux::PaneStatus {
            revision,
            idle_duration,
            title,
            cursor_line,
            cursor,
            history_line_count,
            has_bracketed_paste,
            input_counters,
        } = self.get_readable_pane(pane)?.get_status();
        let witty_mux::InputCounters { pending_char_count, enter_count, interrupt_count } =
            input_counters;

        Ok(Glance {
            moment: revision,
            quiet: idle_duration.as_millis() as u64,
            title,
            line: cursor_line,
            cursor,
            history: history_line_count,
            bracketed_paste: has_bracketed_paste,
            typing: Typing {
                unsent: pending_char_count,
                enters: enter_count,
                interrupts: interrupt_count,
            },
        })
    }

    fn changed(&mut self, pane: u32, revision: u64) -> HostResult<Resource<PendingUnit>> {
        let pane = self.get_readable_pane(pane)?;
        Ok(self.push_future(async move { pane.wait_for_change(revision).map(Ok).await })?)
    }

    fn read(&mut self, pane: u32, rows: Option<u32>, format: Format) -> HostResult<Text> {
        self.create_row_source(pane, rows, 0, format)?
            .read_to_end(self.plugin.spec.limits.memory_bytes / 2)
    }

    fn read_since(
        &mut self,
        pane: u32,
        bookmark: Option<Bookmark>,
        with_ansi: bool,
    ) -> HostResult<Delta> {
        let (source, delta) = self.create_delta_source(pane, bookmark, None, with_ansi)?;
        Ok(Delta {
            text: source.read_to_end(self.plugin.spec.limits.memory_bytes / 2)?.text,
            ..delta
        })
    }

    fn stream_rows(
        &mut self,
        pane: u32,
        rows: Option<u32>,
        skip_rows: u32,
        format: Format,
    ) -> HostResult<Resource<TextStream>> {
        self.push_text_stream(self.create_row_source(pane, rows, skip_rows, format)?)
    }

    fn stream_since(
        &mut self,
        pane: u32,
        bookmark: Option<Bookmark>,
        max_lines: Option<u32>,
        with_ansi: bool,
    ) -> HostResult<(Resource<TextStream>, Delta)> {
        let (source, delta) = self.create_delta_source(pane, bookmark, max_lines, with_ansi)?;
        Ok((self.push_text_stream(source)?, delta))
    }

    fn follow(&mut self, pane: u32) -> HostResult<Resource<OutputStream>> {
        let (follow_guard, events) = self.get_readable_pane(pane)?.follow_output();
        events.set_meter(self.create_meter());
        let _guards = (follow_guard, self.reserve_memory(FOLLOWER_COST_BYTES)?);
        Ok(self.push_resource(OutputStream { events, quota: StreamQuota::default(), _guards })?)
    }

    fn draw(&mut self, pane: u32) -> HostResult<Resource<PendingScreenshot>> {
        let frame = self.get_readable_pane(pane)?.read_terminal(|terminal| Frame {
            size: terminal.size(),
            rows: terminal.get_viewport_rows(None),
            cursor: terminal.get_cursor(),
            title: String::new(),
        });
        let appearance = self.require_appearance()?;
        let screenshot =
            spawn_blocking_operation(self.reserve_memory(SCREENSHOT_COST_BYTES)?, move || {
                screenshot::render_png(&frame, &appearance)
            });
        Ok(self.push_future(screenshot)?)
    }

    fn find(&mut self, pane: u32, pattern: Pattern, start: Start) -> HostResult<Resource<Search>> {
        let pane = self.get_readable_pane(pane)?;
        let mut pattern = match pattern {
            Pattern::Text(text) => compile_literal(&text),
            Pattern::Regex(regex) => compile_regex(&regex),
        }?;
        let start = match start {
            Start::Screen => witty_mux::SearchStart::Screen,
            Start::Since(bookmark) => pane.get_search_start(bookmark.into()),
            Start::After(echoed_text) => witty_mux::SearchStart::AfterInput(echoed_text),
        };
        let reservation = self.reserve_pattern_memory(&mut pattern)?;
        let (history_search, later_match) = pane.search_output(pattern, start);
        let history_match = async { history_search?.find_line().await }.boxed().shared();
        let earlier_match = history_match.clone();
        let result = async {
            match earlier_match.await {
                Some(line) => Found::Line(line),
                None => later_match.await.map_or_else(|exit| Found::Exit(exit.into()), Found::Line),
            }
        };
        Ok(self.push_resource(Search {
            history_match,
            result: Pending::new(reservation.hold_during(result)),
        })?)
    }

    fn quiet(&mut self, pane: u32, milliseconds: u32) -> HostResult<Resource<PendingUnit>> {
        let pane = self.get_readable_pane(pane)?;
        let idle_duration = Duration::from_millis(milliseconds.into());
        Ok(self.push_future(async move { pane.wait_until_idle(idle_duration).map(Ok).await })?)
    }

    fn await_exit(&mut self, pane: u32) -> HostResult<Resource<PendingExit>> {
        let pane = self.get_readable_pane(pane)?;
        Ok(self.push_future(async move { pane.wait_for_exit().await.into() })?)
    }
}

impl HostSearch for InstanceState {
    fn poll(&mut self, search: Resource<Search>, token: u32) -> Result<Option<Found>> {
        Ok(self.table.get_mut(&search)?.result.poll(&self.plugin.mailbox, token))
    }

    fn history_searched(&mut self, search: Resource<Search>) -> Result<Resource<PendingUnit>> {
        self.push_future(self.table.get(&search)?.history_match.clone().map(|_| Ok(())))
    }

    fn drop(&mut self, search: Resource<Search>) -> Result<()> {
        self.delete_resource(search)
    }
}

impl HostEnding for InstanceState {
    fn poll(&mut self, handle: Resource<PendingExit>, token: u32) -> Result<Option<Exit>> {
        self.poll_pending(&handle, token)
    }

    fn drop(&mut self, handle: Resource<PendingExit>) -> Result<()> {
        self.delete_resource(handle)
    }
}

impl HostOscs for InstanceState {
    fn poll(&mut self, oscs: Resource<OscSubscription>, token: u32) -> Result<Option<Osc>> {
        self.poll_subscription(&oscs, token, convert_osc)
    }

    fn take(&mut self, oscs: Resource<OscSubscription>) -> Result<Option<Osc>> {
        self.try_receive_subscription(&oscs, convert_osc)
    }

    fn drop(&mut self, oscs: Resource<OscSubscription>) -> Result<()> {
        self.delete_resource(oscs)
    }
}

fn convert_osc(osc: &witty_mux::Osc, missed_count: u64) -> Osc {
    let witty_mux::Osc { pane, number, serial, foreground_group, .. } = *osc;
    Osc {
        pane: pane.0,
        number,
        payload: osc.payload.clone(),
        serial,
        job: foreground_group,
        missed: missed_count,
    }
}

impl_pending_resource!(HostDrawing, PendingScreenshot, Vec<u8>);

impl HostTail for InstanceState {
    fn poll(&mut self, stream: Resource<OutputStream>, token: u32) -> Result<Option<(Piece, u64)>> {
        let OutputStream { events, quota, .. } = self.table.get_mut(&stream)?;
        let count_bytes = |(output, _): &(Arc<witty_mux::OutputEvent>, u64)| match &**output {
            witty_mux::OutputEvent::Lines(text) => text.len(),
            _ => 0,
        };
        let mailbox = &self.plugin.mailbox;
        let received_event =
            mailbox.poll_stream(token, quota, count_bytes, |context| events.poll_receive(context));
        let Some((event, missed_count)) = received_event else { return Ok(None) };
        let event = match &*event {
            witty_mux::OutputEvent::Lines(text) => Piece::Lines(text.clone()),
            witty_mux::OutputEvent::Mark(payload) => Piece::Mark(payload.clone()),
            witty_mux::OutputEvent::Exited(exit) => Piece::Ended((*exit).into()),
        };
        Ok(Some((event, missed_count)))
    }

    fn drop(&mut self, stream: Resource<OutputStream>) -> Result<()> {
        self.delete_resource(stream)
    }
}

impl From<Bookmark> for witty_mux::ReadCursor {
    fn from(Bookmark { generation, line }: Bookmark) -> Self {
        Self { generation, line }
    }
}
