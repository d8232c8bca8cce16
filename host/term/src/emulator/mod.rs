//! The terminal state that output modifies. Each submodule implements one family of operations,
//! and `dispatch` maps sequences to them.

mod charset;
mod colors;
mod cursor;
mod dispatch;
mod edit;
mod job_modes;
mod mode_changes;
mod osc;
mod print;
mod prompt;
mod prompt_crop;
mod rectangle;
mod registers;
mod report;
mod resize;
mod sgr;
mod tab_stops;

use std::collections::VecDeque;
use std::sync::Arc;

use charset::Charsets;
pub use colors::ColorOverrides;
pub use job_modes::ForegroundJob;
use job_modes::JobModes;
pub(crate) use osc::Terminator;
use prompt::PromptState;
use prompt_crop::CroppedRows;
pub(crate) use registers::Registers;
use serde::{Deserialize, Serialize};
use tab_stops::TabStops;

use crate::event::OutputQueue;
use crate::grid::{Area, Cell, Grid, InternTables, Pen, PenId};
use crate::history::History;
use crate::input::KittyStack;
use crate::modes::Modes;
use crate::{Color, CursorShape, Position, Settings, Size, Style};

pub(crate) struct Emulator {
    settings: Arc<Settings>,
    pub output_queue: OutputQueue,

    /// The screen that output modifies: the alternate one if `is_alternate`, else the main one.
    pub screen: Screen,
    /// The inactive screen. `None` until the alternate screen is first used.
    inactive_screen: Option<Screen>,
    is_alternate: bool,
    pub tables: InternTables,
    pub history: History,
    pub generation: u64,

    pub cursor: CursorState,
    pub cursor_shape: CursorShape,
    pen: Pen,
    /// The cached id of `pen`, which is stored in each written cell.
    pen_id: PenId,
    charsets: Charsets,
    /// The character that REP repeats.
    last_printed: Option<char>,
    /// True if the last character was a zero width joiner, so the next one may continue its emoji.
    after_joiner: bool,

    margins: Area,
    tabs: TabStops,
    pub modes: Modes,
    saved_modes: Modes,
    protection: ProtectionMode,
    /// DECSACE: DECCARA and DECRARA apply to a rectangle, not to a range of cells in reading order.
    rectangular_extent: bool,
    /// The number of same-pen runs that DECCARA and DECRARA have changed in the current feed.
    restyled_run_count: usize,
    pub modify_other_keys: u16,
    job_modes: JobModes,

    /// The colours that the program has redefined.
    pub colors: ColorOverrides,
    /// The viewer's colours, which override the theme's.
    viewer_colors: Arc<ColorOverrides>,
    pub title: Option<String>,
    saved_titles: Vec<Option<String>>,
    /// The lines at which a shell has marked a prompt, in order.
    pub prompts: VecDeque<u64>,
    prompt: PromptState,
    cropped_rows: Option<Box<CroppedRows>>,
}

/// The state that is separate for the main and the alternate screen.
pub(crate) struct Screen {
    pub grid: Grid,
    pub kitty_stack: KittyStack,
    saved_cursor: SavedCursor,
}

/// The cell at which the next character is written.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct CursorState {
    pub row: usize,
    pub col: usize,
    /// True if the last column has just been written, so that the next printed character wraps
    /// first.
    pending_wrap: bool,
}

/// The state that DECSC saves and DECRC restores.
#[derive(Clone, Default, Serialize, Deserialize)]
struct SavedCursor {
    cursor: CursorState,
    pen: Pen,
    charsets: Charsets,
    origin: bool,
}

/// Selects the erase operations that skip protected cells. The last protection sequence sets it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum ProtectionMode {
    /// Set by DECSCA: only selective erase operations skip protected cells.
    Dec,
    /// Set by SPA: ED, EL and ECH skip protected cells too.
    Iso,
}

impl Screen {
    fn new(size: Size) -> Self {
        Self {
            grid: Grid::new(size),
            kitty_stack: KittyStack::default(),
            saved_cursor: SavedCursor::default(),
        }
    }
}

impl CursorState {
    /// Returns the column after the last character written.
    fn get_next_col(self) -> usize {
        self.col + usize::from(self.pending_wrap)
    }
}

impl Emulator {
    pub fn new(size: Size, settings: Arc<Settings>) -> Self {
        let screen = Screen::new(size);
        Self {
            output_queue: OutputQueue::default(),
            inactive_screen: None,
            is_alternate: false,
            tables: InternTables::default(),
            history: History::new(settings.history_rows),
            generation: 0,
            cursor: CursorState::default(),
            cursor_shape: CursorShape::default(),
            pen: Pen::default(),
            pen_id: PenId::default(),
            charsets: Charsets::default(),
            last_printed: None,
            after_joiner: false,
            margins: screen.grid.get_area(),
            tabs: TabStops::new(size.cols.into()),
            modes: Modes::INITIAL,
            saved_modes: Modes::INITIAL,
            protection: ProtectionMode::Dec,
            rectangular_extent: false,
            restyled_run_count: 0,
            modify_other_keys: 0,
            job_modes: JobModes::default(),
            colors: ColorOverrides::default(),
            viewer_colors: Arc::default(),
            title: None,
            saved_titles: Vec::new(),
            prompts: VecDeque::new(),
            prompt: PromptState::default(),
            cropped_rows: None,
            screen,
            settings,
        }
    }

    pub fn set_settings(&mut self, settings: Arc<Settings>) {
        let is_new_theme = settings.palette != self.settings.palette;
        self.history.set_max_rows(settings.history_rows);
        self.settings = settings;
        if is_new_theme && self.modes.contains(Modes::THEME_EVENTS) {
            self.report_theme();
        }
    }

    pub fn begin_feed(&mut self) {
        self.history.begin_feed();
        self.restyled_run_count = 0;
    }

    pub fn compact(&mut self) {
        self.history.compact();
        self.screen.grid.shrink_to_fit();
        if let Some(inactive_screen) = &mut self.inactive_screen {
            inactive_screen.grid.shrink_to_fit();
        }
        if !self.tables.is_empty() {
            self.collect_garbage();
        }
    }

    /// Returns the main screen's grid, even while the alternate screen is active.
    pub fn get_main_grid(&self) -> &Grid {
        &self.inactive_screen.as_ref().filter(|_| self.is_alternate).unwrap_or(&self.screen).grid
    }

    pub fn is_alternate(&self) -> bool {
        self.is_alternate
    }

    /// Returns the text position at which the screen row `row` starts.
    pub fn get_row_start(&self, row: usize) -> Position {
        let history_end = self.history.end();
        let top_position = history_end.advance_row(0, self.is_alternate && history_end.offset > 0);
        self.screen.grid.rows().take(row).fold(top_position, |start, row| {
            let cols = if row.is_wrapped() { row.get_content().len() } else { 0 };
            start.advance_row(cols, !row.is_wrapped())
        })
    }

    pub fn get_cursor_position(&self) -> Position {
        self.get_row_start(self.cursor.row).advance_cols(self.cursor.get_next_col())
    }

    fn col_count(&self) -> usize {
        self.screen.grid.col_count()
    }

    fn row_count(&self) -> usize {
        self.screen.grid.row_count()
    }

    /// Returns the cell that erase operations write: a space with the pen's background colour.
    #[inline]
    fn get_blank_cell(&mut self) -> Cell {
        match self.pen.style.background {
            Color::Default => Cell::BLANK,
            background => {
                let pen = Pen { style: Style { background, ..Style::default() }, ..Pen::default() };
                Cell::new(' ', self.tables.get_pen_id(&pen))
            }
        }
    }

    /// Recomputes `pen_id`. Must follow every change to `pen`.
    #[inline]
    fn update_pen_id(&mut self) {
        self.pen_id = self.tables.get_pen_id(&self.pen);
        if self.pen_id.get_table_index().is_some() {
            self.collect_garbage_if_needed();
        }
    }

    /// Rebuilds `tables` if they have grown enough. Call it after adding an entry, and only while
    /// no cell is held outside the screens, because it renumbers the entries.
    fn collect_garbage_if_needed(&mut self) {
        if self.tables.needs_collection(self.col_count() * self.row_count()) {
            self.collect_garbage();
        }
    }

    #[cold]
    fn collect_garbage(&mut self) {
        let screens = self.inactive_screen.iter_mut().chain([&mut self.screen]);
        let cells = screens.flat_map(|screen| screen.grid.cells_mut());
        let cropped_cells = self.cropped_rows.iter_mut().flat_map(|rows| rows.cells_mut());
        self.tables.collect_garbage(cells.chain(cropped_cells));
        self.pen_id = self.tables.get_pen_id(&self.pen);
    }
}
