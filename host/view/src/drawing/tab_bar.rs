//! The tab bar: the session's tabs on the left, and a status text on the right.

use witty_mux::{Pane, PaneId, Tab, Tree};
use witty_term::{Attributes, Color, Line, Style};

use super::text::{create_inverse_style, draw_padded_text};

const MAX_LABEL_COLS: usize = 28;
const MIN_LABEL_COLS: usize = 10;

const BAR_STYLE: Style = Style::new(Color::Indexed(7), Color::Indexed(0));
const ACTIVE_TAB_STYLE: Style =
    Style { attributes: Attributes::BOLD.union(Attributes::INVERSE), ..create_inverse_style(4) };
pub const MUTED_STYLE: Style = Style { foreground: Color::Indexed(8), ..BAR_STYLE };

/// The clickable area of one tab in the bar. It starts at the end of the previous label.
pub struct TabLabel {
    /// The column after the label.
    pub end_col: u16,
    /// The tab's focused pane.
    pub pane: PaneId,
}

/// Returns the badges of `pane`, each after a space, styled by `get_style` from its colour index.
pub fn draw_pane_badges(pane: &Pane, get_style: impl Fn(u8) -> Style) -> Line {
    let mut line = Line::default();
    for badge in pane.list_badges() {
        line.push_str(&format!(" {}", badge.text), get_style(badge.color));
    }
    line
}

/// Returns a tab's label, at most `cols` wide plus its panes' badges. The badges are between the
/// number and the title, so that they cannot be attributed to an adjacent tab.
fn draw_label(tree: &Tree, tab: &Tab, number: usize, is_active: bool, cols: usize) -> Line {
    let style = if is_active { ACTIVE_TAB_STYLE } else { BAR_STYLE };
    // No badge colour is readable on the active tab's background in every theme.
    let get_badge_style = |color| {
        if is_active {
            ACTIVE_TAB_STYLE
        } else {
            Style { foreground: Color::Indexed(color), ..BAR_STYLE }
        }
    };
    let mut label = Line::default();
    label.push_str(&format!(" {number}"), style);
    let title_cols = cols.saturating_sub(label.width());
    for &(pane, _) in tab.get_pane_rects() {
        label.append(&draw_pane_badges(&tree[pane], get_badge_style));
    }
    let title =
        format!("{}{}", if tab.is_zoomed { "[zoomed] " } else { "" }, tree.get_tab_title(tab));
    label.append(&draw_padded_text(&title, style, title_cols));
    label
}

/// Returns the tab bar, `cols` wide with `status` on the right, and the area of each label.
pub fn draw_tab_bar(
    tree: &Tree,
    active_tab: &Tab,
    status: &Line,
    cols: usize,
) -> (Line, Vec<TabLabel>) {
    let tabs = &tree[active_tab.session].tabs;
    let available_cols = cols.saturating_sub(status.width());
    let label_cols = (available_cols / tabs.len()).clamp(MIN_LABEL_COLS, MAX_LABEL_COLS);
    let active_index = tabs.iter().position(|tab| *tab == active_tab.id).unwrap_or_default();
    // The bar scrolls so that the active tab is visible.
    let first_index = (active_index + 1).saturating_sub((available_cols / label_cols).max(1));

    let mut bar = Line::default();
    let mut labels = Vec::new();
    for (index, tab) in tabs.iter().map(|&id| &tree[id]).enumerate().skip(first_index) {
        if bar.width() >= available_cols {
            break;
        }
        bar.append(&draw_label(tree, tab, index + 1, tab.id == active_tab.id, label_cols));
        let end_col = bar.width().min(available_cols) as u16;
        labels.push(TabLabel { end_col, pane: tab.focused_pane });
    }
    bar.resize(available_cols, BAR_STYLE);
    bar.append(status);
    (bar, labels)
}
