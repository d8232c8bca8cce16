//! Attaches a note to each pane, to record which agent has which task.

use std::cell::RefCell;
use std::collections::BTreeMap;

use witty_sdk::layout::{self, Change};
use witty_sdk::{Call, Hold, PaneId, Report, Result, command, data, store, ui};

const YELLOW: u8 = 3;

thread_local! {
    /// Each badge is displayed until its `Hold` is dropped.
    static BADGES: RefCell<BTreeMap<PaneId, Hold>> = RefCell::default();
}

/// A note on one pane.
#[data]
struct Note {
    /// The pane's id.
    pane: PaneId,
    /// The note's text.
    text: String,
}

impl Report for Note {
    fn text(self) -> String {
        format!("{}\t{}\n", self.pane, self.text)
    }
}

/// Set or remove a pane's note.
#[command("note set")]
async fn set_note(
    call: &Call,
    /// The note; omit it to remove the existing one
    #[param(positional)]
    text: Option<String>,
    /// The pane; by default, the current one
    #[param(short = 'p')]
    pane: Option<String>,
) -> Result<()> {
    let pane = layout::find_pane(&call.caller, pane.as_deref())?;
    let Some(text) = text else { return remove_note(pane).await };
    show_badge(pane, &text)?;
    store::set(&pane.to_string(), Note { pane, text }).await
}

/// List the notes, oldest pane first.
#[command("note list", effect = reads)]
async fn list_notes(_call: &Call) -> Result<Vec<Note>> {
    load_notes()
}

fn load_notes() -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    for key in store::keys()? {
        notes.extend(store::get::<Note>(&key)?);
    }
    notes.sort_by_key(|note| note.pane);
    Ok(notes)
}

fn show_badge(pane: PaneId, text: &str) -> Result<()> {
    let badge = ui::badge(pane, &text[..text.floor_char_boundary(ui::MAX_BADGE)], YELLOW)?;
    BADGES.with_borrow_mut(|badges| badges.insert(pane, badge));
    Ok(())
}

async fn remove_note(pane: PaneId) -> Result<()> {
    BADGES.with_borrow_mut(|badges| badges.remove(&pane));
    store::remove(&pane.to_string()).await
}

fn is_pane_open(pane: PaneId) -> Result<bool> {
    Ok(layout::list_panes()?.iter().any(|open_pane| open_pane.id == pane))
}

/// Restores the badges of stored notes, and removes each note when its pane closes.
async fn watch_panes() -> Result<()> {
    // Subscribe first, so that no close event is missed.
    let events = layout::watch()?;
    for Note { pane, text } in load_notes()? {
        if is_pane_open(pane)? {
            show_badge(pane, &text)?;
        }
    }
    loop {
        for Note { pane, .. } in load_notes()? {
            if !is_pane_open(pane)? {
                remove_note(pane).await?;
            }
        }
        while events.next().await.change != Change::Closed {}
    }
}

witty_sdk::plugin!(commands: [set_note, list_notes], start: watch_panes);
