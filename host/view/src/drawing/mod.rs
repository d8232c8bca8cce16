//! Stateless functions that draw the parts of a frame.

mod borders;
mod surface;
mod tab_bar;
mod text;

pub use borders::{draw_box, draw_divider_row, draw_empty_box};
pub use surface::{draw_overlay, draw_surface_frame};
pub use tab_bar::{MUTED_STYLE, TabLabel, draw_pane_badges, draw_tab_bar};
pub use text::{ERROR_STYLE, NOTICE_STYLE, draw_padded_text};
