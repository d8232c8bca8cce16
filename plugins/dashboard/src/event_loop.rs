//! The dashboard's event loop, which redraws the surface until it closes.

use std::time::Duration;

use tokio::sync::mpsc;
use witty_sdk::task::{Task, race};
use witty_sdk::ui::{self, Event, SurfacePlacement};
use witty_sdk::{Call, Result, clock};

use crate::dashboard::{Dashboard, LoopAction};
use crate::events::{self, DashboardEvent};
use crate::view;

/// The minimum time between two frames.
const FRAME_INTERVAL: Duration = Duration::from_millis(50);
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

enum WakeReason {
    UserInput(Event),
    BackgroundEvent(Option<DashboardEvent>),
    PaneOutput,
    Timer,
}

pub async fn run_event_loop(call: &Call, site: SurfacePlacement) -> Result<()> {
    let (event_sender, mut event_receiver) = mpsc::unbounded_channel();
    let mut dashboard = Dashboard::new(call, event_sender.clone());
    dashboard.agent_list.replace_active(events::list_agents(&call.caller).await?);
    dashboard.agent_list.replace_resumable(events::list_resumable(&call.caller).await?);
    let _poll_task = Task::new(events::poll_resumable(call.clone_caller(), event_sender.clone()));
    let _watch_task = Task::new(events::forward_agent_changes(call.clone_caller(), event_sender));
    let surface = ui::open(&call.caller, site, "agents")?;
    let mut terminal = surface.create_terminal()?;

    let mut next_frame = Duration::ZERO;
    let mut next_refresh = Duration::ZERO;
    let mut is_stale = true;
    loop {
        let now = clock::get_monotonic_time();
        if now >= next_refresh {
            dashboard.agent_list.refresh();
            next_refresh = now + REFRESH_INTERVAL;
            is_stale = true;
        }
        if is_stale && now >= next_frame {
            dashboard.refresh_preview();
            terminal.draw(|frame| view::draw_dashboard(frame, &mut dashboard))?;
            next_frame = now + FRAME_INTERVAL;
            is_stale = false;
        }

        let user_input = async { WakeReason::UserInput(surface.next().await) };
        let background_event = async { WakeReason::BackgroundEvent(event_receiver.recv().await) };
        let timer = async {
            let deadline = if is_stale { next_frame } else { next_refresh };
            // Timers have millisecond resolution. Round up, so that the timer does not fire early.
            clock::sleep(deadline - now + Duration::from_millis(1)).await;
            WakeReason::Timer
        };
        let output = async {
            if is_stale {
                std::future::pending::<()>().await;
            }
            dashboard.preview.wait_for_change().await;
            WakeReason::PaneOutput
        };
        match race(race(user_input, background_event), race(timer, output)).await {
            WakeReason::UserInput(event) => match dashboard.handle_ui_event(event).await {
                LoopAction::Continue => {}
                LoopAction::Repaint => terminal.clear()?,
                LoopAction::Quit => return Ok(()),
            },
            WakeReason::BackgroundEvent(Some(event)) => dashboard.apply_event(event),
            WakeReason::BackgroundEvent(None) | WakeReason::PaneOutput | WakeReason::Timer => {}
        }
        is_stale = true;
    }
}
