//! A test plugin that exercises each capability, fault and limit.

mod capabilities;
mod faults;
mod limits;
mod services;

use witty_sdk::{Result, config, data, store};

witty_sdk::plugin!(
    commands: [
        capabilities::try_capability,
        capabilities::stream_events,
        capabilities::access_file,
        capabilities::show_badge,
        capabilities::show_surface,
        faults::trigger_fault,
        faults::hang,
        limits::use_resource,
    ],
    start: start,
);

#[data]
struct Settings {
    count_starts: Option<bool>,
}

async fn start() -> Result<()> {
    if config::settings::<Settings>()?.count_starts.is_some() {
        store::set("starts", store::get::<u32>("starts")?.unwrap_or(0) + 1).await?;
    }
    services::spawn_services();
    Ok(())
}
