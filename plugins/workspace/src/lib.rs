//! Commands for sessions, tabs and panes.

mod capture;
mod create;
mod focus;
mod incremental_read;
mod list;
mod metadata;
mod panes;
mod popup;
mod read;
mod send;
mod sessions;
mod settings;
mod spawn_options;
mod tabs;
mod target;
mod wait;

witty_sdk::plugin!(commands: [
    create::create_tab, create::run_in_tab, create::split_pane, create::respawn_pane,
    focus::focus_direction, focus::focus_pane, focus::scroll_pane,
    metadata::get_pane_info, metadata::rename_pane, metadata::set_metadata,
    metadata::get_metadata, metadata::claim_pane, metadata::release_pane,
    list::list_all, list::list_tabs, list::list_panes,
    panes::close_pane, panes::close_split, panes::move_pane, panes::swap_panes,
    panes::resize_pane, panes::rotate_panes, panes::toggle_zoom,
    popup::open_popup,
    read::get_text, read::take_screenshot,
    send::send_keys, send::send_image,
    sessions::create_session, sessions::list_sessions, sessions::list_sessions_alias,
    sessions::switch_session, sessions::rename_session, sessions::kill_session,
    settings::reload_config, settings::set_theme,
    tabs::close_tab, tabs::select_next_tab, tabs::select_previous_tab, tabs::select_tab,
    tabs::move_tab, tabs::rename_tab,
    wait::wait_for_condition,
]);
