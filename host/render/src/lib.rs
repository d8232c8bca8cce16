//! A software renderer from cells to pixels, independent of any window system.
//!
//! Glyphs, underlines and cursors are all coverage masks, rasterized once and blended in any
//! colour. No mask is drawn outside its row, so a row can be repainted or moved independently.

mod coverage_mask;
mod decoration;
mod font;
mod glyph_cache;
mod layout;
mod renderer;
mod row_painter;
mod shaper;
mod shapes;
mod system_fonts;
mod typeface;

pub use layout::{Extent, Layout, Rect};
pub use renderer::{Buffer, Image, Renderer};
