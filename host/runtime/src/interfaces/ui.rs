//! The `ui` interface: surfaces, badges and notifications.

use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;
use witty_mux::{Badge, Mux, PaneId, Subscription, SurfaceEvent};
use witty_package::Capability::Ui;
use witty_protocol::{Alert, ToClient};
use witty_term::{MouseAction, MouseButton, Terminal};

use super::check_size;
use super::types::GuardHandle;
use super::wit::types::Size;
use super::wit::ui::{Event, Host, HostSurface, Site};
use crate::client::Caller;
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState};
use crate::memory::MemoryReservation;
use crate::plugin::log::sanitize_line;
use crate::services::alerts::{ALERT_INTERVAL, MAX_ALERTS_PER_INTERVAL};

const MAX_WRITE_BYTES: usize = 1 << 20;
const MAX_BADGE_BYTES: usize = 16;
/// The estimated host memory of a surface.
const SURFACE_COST_BYTES: usize = 4 << 20;

pub struct Surface {
    surface: Arc<witty_mux::Surface>,
    events: Subscription<SurfaceEvent>,
    _reservation: MemoryReservation,
}

impl Drop for Surface {
    fn drop(&mut self) {
        self.surface.close();
    }
}

/// Removes a badge and notifies the viewers when dropped.
struct BadgeGuard {
    badge: Option<Arc<Badge>>,
    mux: Arc<Mux>,
}

impl Drop for BadgeGuard {
    fn drop(&mut self) {
        self.badge = None;
        self.mux.notify_changed();
    }
}

impl Host for InstanceState {
    fn open(
        &mut self,
        caller: Resource<Caller>,
        site: Site,
        title: String,
    ) -> HostResult<Resource<Surface>> {
        let mux = self.require_mux(Ui)?;
        let reservation = self.reserve_memory(SURFACE_COST_BYTES)?;
        let title = self.prefix_plugin_name(&title);
        let (surface, events) = match site {
            Site::Overlay => mux.update_tree(|tree| tree.viewers.open_overlay(title))?,
            Site::Terminal => {
                let terminal = self.table.get(&caller)?.terminal.as_ref();
                let Some((client, size)) =
                    terminal.and_then(|(client, size)| Some((client.upgrade()?, *size)))
                else {
                    let message = "this command requires a terminal as its standard output";
                    return Err(HostError::new(ErrorKind::Conflict, message));
                };
                let (surface, events) = witty_mux::Surface::new(title, size);
                client.send_message(&ToClient::ShowSurface(
                    mux.update_tree(|tree| tree.register_surface(&surface)),
                ));
                (surface, events)
            }
        };
        Ok(self.push_resource(Surface { surface, events, _reservation: reservation })?)
    }

    fn badge(&mut self, pane: u32, text: String, color: u8) -> HostResult<Resource<GuardHandle>> {
        let mux = self.require_mux(Ui)?.clone();
        check_size("badge", text.len(), MAX_BADGE_BYTES)?;
        let badge = mux.get_pane(PaneId(pane))?.add_badge(Badge { text, color });
        mux.notify_changed();
        Ok(self.push_resource(GuardHandle::new(BadgeGuard { badge: Some(badge), mux }))?)
    }

    fn keys(&mut self) -> HostResult<Vec<(String, String)>> {
        Ok(self.require_preferences(Ui)?.list_key_bindings())
    }

    fn notify(&mut self, text: String) -> HostResult<()> {
        self.require_mux(Ui)?
            .update_tree(|tree| tree.viewers.broadcast_notice(&self.prefix_plugin_name(&text)));
        Ok(())
    }

    fn alert(&mut self, title: String, body: String) -> HostResult<()> {
        let alerts = self.require_alerts()?;
        let alert = Alert { title: self.prefix_plugin_name(&title), body: sanitize_line(&body) };
        if alerts.submit_alert(self.plugin.name(), alert) {
            return Ok(());
        }
        let message = format!(
            "limit of {MAX_ALERTS_PER_INTERVAL} notifications per {ALERT_INTERVAL:?} exceeded; \
             the notification is deferred to a summary"
        );
        Err(HostError::new(ErrorKind::Limit, message))
    }
}

impl InstanceState {
    /// Returns `text` prefixed with the plugin's name, so that it cannot spoof another source.
    fn prefix_plugin_name(&self, text: &str) -> String {
        format!("{}: {}", self.plugin.name(), sanitize_line(text))
    }
}

impl HostSurface for InstanceState {
    fn size(&mut self, surface: Resource<Surface>) -> Result<Size> {
        Ok(self.table.get(&surface)?.surface.read_terminal(Terminal::size).into())
    }

    fn write(&mut self, surface: Resource<Surface>, bytes: Vec<u8>) -> HostResult<()> {
        check_size("surface write", bytes.len(), MAX_WRITE_BYTES)?;
        self.table.get(&surface)?.surface.write(&bytes);
        Ok(())
    }

    fn poll(&mut self, surface: Resource<Surface>, token: u32) -> Result<Option<Event>> {
        let events = &self.table.get(&surface)?.events;
        let mut pending_events = std::iter::from_fn(|| {
            self.plugin.mailbox.poll(token, |context| events.poll_receive(context))
        });
        Ok(pending_events.find_map(|(event, _)| convert_event(&event)))
    }

    fn drop(&mut self, surface: Resource<Surface>) -> Result<()> {
        self.delete_resource(surface)
    }
}

fn convert_event(event: &SurfaceEvent) -> Option<Event> {
    Some(match event {
        SurfaceEvent::Key(key) => Event::Key((*key).into()),
        SurfaceEvent::Text(text) => Event::Text(text.clone()),
        SurfaceEvent::Mouse(mouse) => match mouse.action {
            MouseAction::Press(MouseButton::Left) => {
                Event::Click((mouse.position.col, mouse.position.row))
            }
            MouseAction::Press(MouseButton::WheelUp) => Event::Wheel(-1),
            MouseAction::Press(MouseButton::WheelDown) => Event::Wheel(1),
            _ => return None,
        },
        SurfaceEvent::Resized(size) => Event::Resized((*size).into()),
        SurfaceEvent::Closed => Event::Closed,
    })
}
