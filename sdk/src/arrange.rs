//! Changing the layout, names, metadata and focus, and closing panes. A tab is identified by any
//! of its panes.
//!
//! ```no_run
//! # fn example(call: &witty_sdk::Call, pane: u32) -> witty_sdk::Result<()> {
//! use witty_sdk::arrange;
//!
//! arrange::rename_tab(pane, Some("build"))?;
//! arrange::focus(&call.caller, pane)?;
//! # Ok(()) }
//! ```

pub use crate::bindings::witty::plugin::arrange::{
    Destination, Part as LayoutNode, close, focus, get_linger as get_keep_open,
    lay_out as apply_layout, move_pane, move_tab, reload, rename_pane, rename_session, rename_tab,
    resize, rotate, scroll, select_pane, select_tab, set_linger as set_keep_open, set_meta,
    set_theme, stop_if_empty, swap, themes as list_themes, zoom,
};
