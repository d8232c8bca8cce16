//! Incremental rendering: determines which rows of a buffer to copy, to repaint and to keep.

use std::collections::VecDeque;

use witty_protocol::{Appearance, Frame};

use crate::row_painter::{RowContent, RowCursor, RowPainter};
use crate::{Extent, Layout, Rect};

/// The maximum age of a buffer that is updated incrementally. Older buffers are fully repainted.
const MAX_BUFFER_AGE: usize = 2;
/// An upper bound on the number of columns by which a glyph overhangs its cell.
const MAX_OVERHANG_COLS: usize = 4;

/// Draws frames, repainting only the rows that differ from a buffer's content.
pub struct Renderer {
    painter: RowPainter,
    /// The scenes of the last draws, newest first.
    previous_scenes: VecDeque<Scene>,
    /// The pixel extent at which `previous_scenes` were drawn.
    extent: Extent,
}

/// A pixel buffer to draw into.
pub struct Buffer<'a> {
    /// `0x00RRGGBB` values in row-major order.
    pub pixels: &'a mut [u32],
    /// The width and height of `pixels`.
    pub extent: Extent,
    /// The buffer age: 1 if it holds the last draw, 2 if the one before, and 0 if unknown.
    pub age: u8,
}

/// A rendered frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// `0x00RRGGBB` values in row-major order.
    pub pixels: Vec<u32>,
    /// The width and height of `pixels`.
    pub extent: Extent,
}

struct Scene {
    frame: Frame,
    is_focused: bool,
}

impl Renderer {
    /// Creates a renderer and loads the font metrics. `scale` is the display's scale factor.
    pub fn new(appearance: &Appearance, scale: f32) -> Self {
        let painter = RowPainter::new(appearance, scale);
        Self { painter, previous_scenes: VecDeque::new(), extent: Extent::default() }
    }

    /// Sets the font and palette for later frames, which may change the [`Layout`].
    pub fn set_appearance(&mut self, appearance: &Appearance, scale: f32) {
        self.painter.set_appearance(appearance, scale);
        self.invalidate();
    }

    /// Returns whether the configured font family is not installed, so that the built-in one is
    /// used.
    pub fn is_family_missing(&self) -> bool {
        self.painter.glyph_cache.is_family_missing()
    }

    /// Returns the mapping between cells and pixels.
    pub fn get_layout(&self) -> Layout {
        self.painter.get_layout()
    }

    /// Makes the next draw repaint the whole buffer and report it as damaged.
    pub fn invalidate(&mut self) {
        self.previous_scenes.clear();
    }

    /// Draws the part of `frame` that fits into `buffer`, and returns the damage since the last
    /// draw.
    ///
    /// Buffer ages count draws, so each draw must be presented, even one with no damage.
    ///
    /// # Panics
    /// Panics if `buffer.pixels` is smaller than `buffer.extent`.
    pub fn draw_frame(&mut self, frame: &Frame, is_focused: bool, buffer: Buffer) -> Vec<Rect> {
        if std::mem::replace(&mut self.extent, buffer.extent) != buffer.extent {
            self.invalidate();
        }
        let scene = Scene { frame: frame.clone(), is_focused };
        let buffer_scene =
            usize::from(buffer.age).checked_sub(1).and_then(|age| self.previous_scenes.get(age));
        let damage = match buffer_scene.and(self.previous_scenes.front()) {
            Some(presented_scene) => self.compute_damage(presented_scene, &scene),
            None => vec![Rect { x: 0, y: 0, width: self.extent.width, height: self.extent.height }],
        };
        scene.paint_over(buffer_scene, buffer.pixels, buffer.extent, &mut self.painter);
        self.previous_scenes.truncate(MAX_BUFFER_AGE - 1);
        self.previous_scenes.push_front(scene);
        damage
    }

    /// Renders all of `frame` as in a focused window.
    pub fn render_image(&mut self, frame: &Frame) -> Image {
        let extent = self.get_layout().get_frame_extent(frame.size);
        let mut pixels = vec![0; extent.width * extent.height];
        let scene = Scene { frame: frame.clone(), is_focused: true };
        scene.paint_over(None, &mut pixels, extent, &mut self.painter);
        Image { pixels, extent }
    }

    /// Returns a rectangle for each run of changed rows. The rectangle of a single row, as in
    /// typing, ends after its text.
    fn compute_damage(&self, old_scene: &Scene, new_scene: &Scene) -> Vec<Rect> {
        let layout = self.get_layout();
        let changed_rows: Vec<usize> = (0..layout.count_rows(self.extent))
            .filter(|&row| old_scene.get_row(row) != new_scene.get_row(row))
            .collect();
        let get_width = |run: &[usize]| match *run {
            [row] => layout.get_col_left(
                old_scene
                    .get_row(row)
                    .count_used_cols()
                    .max(new_scene.get_row(row).count_used_cols())
                    + MAX_OVERHANG_COLS,
            ),
            _ => usize::MAX,
        };
        let to_rect = |run: &[usize]| Rect {
            x: 0,
            y: layout.get_row_top(run[0]),
            width: get_width(run).min(self.extent.width),
            height: run.len() * layout.cell.height,
        };
        changed_rows.chunk_by(|above, below| above + 1 == *below).map(to_rect).collect()
    }
}

impl Scene {
    fn get_row(&self, row: usize) -> RowContent<'_> {
        let cursor = self.frame.cursor.filter(|cursor| usize::from(cursor.position.row) == row);
        RowContent {
            line: self.frame.rows.get(row),
            cursor: cursor.map(|cursor| RowCursor {
                col: cursor.position.col.into(),
                shape: cursor.shape,
                is_focused: self.is_focused,
            }),
        }
    }

    /// Paints this scene into `pixels`, which contain `buffer_scene` if that is `Some`.
    fn paint_over(
        &self,
        buffer_scene: Option<&Self>,
        pixels: &mut [u32],
        extent: Extent,
        painter: &mut RowPainter,
    ) {
        let layout = painter.get_layout();
        let width = extent.width;
        let rows = layout.count_rows(extent);
        if buffer_scene.is_none() {
            let grid = layout.get_pixel_range(0..rows, width);
            let end = pixels.len();
            painter.fill_background(&mut pixels[..grid.start.min(end)]);
            painter.fill_background(&mut pixels[grid.end.min(end)..]);
        }

        // The scroll is computed from this buffer's own content, so it is correct at any buffer
        // age.
        let scroll = buffer_scene
            .and_then(|buffer_scene| buffer_scene.frame.detect_scroll(&self.frame))
            .filter(|scroll| scroll.from.start.max(scroll.to) + scroll.from.len() <= rows);
        if let Some(scroll) = &scroll {
            let source_range = layout.get_pixel_range(scroll.from.clone(), width);
            pixels.copy_within(source_range, layout.get_row_top(scroll.to) * width);
        }

        for row in 0..rows {
            let source_row = scroll.as_ref().map_or(row, |scroll| scroll.get_source_row(row));
            if buffer_scene
                .is_none_or(|buffer_scene| buffer_scene.get_row(source_row) != self.get_row(row))
            {
                let row_pixels = &mut pixels[layout.get_pixel_range(row..row + 1, width)];
                painter.paint_row(self.get_row(row), row_pixels, width);
            }
        }
    }
}
