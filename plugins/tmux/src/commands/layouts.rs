//! tmux's preset layouts.

use witty_sdk::arrange::{self, LayoutNode};
use witty_sdk::spawn::Axis::{self, SideBySide, Stacked};
use witty_sdk::{Error, Result, Size};

use super::panes::{compute_split_ratio, get_extent};
use crate::args::Args;
use crate::context::Context;
use crate::layout_snapshot::LayoutSnapshot;
use crate::target::TargetKind;

/// The size of the main pane: tmux's default `main-pane-width` and `main-pane-height`.
const MAIN_PANE_SIZE: Size = Size { cols: 80, rows: 24 };

pub async fn select_layout(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let window = context.resolve_target(&snapshot, args, TargetKind::Pane)?.window;
    let panes: Vec<_> = window.panes.iter().map(|pane| vec![LayoutNode::Pane(pane.id)]).collect();
    let nodes = match &*args.positionals[0] {
        "even-horizontal" => distribute_evenly(&panes, SideBySide, window.size, panes.len()),
        "even-vertical" => distribute_evenly(&panes, Stacked, window.size, panes.len()),
        "main-horizontal" => build_main_layout(&panes, Stacked, SideBySide, window.size),
        "main-vertical" => build_main_layout(&panes, SideBySide, Stacked, window.size),
        "tiled" => build_tiled_layout(&panes, window.size),
        other => return Err(Error::invalid(format!("invalid layout: {other}"))),
    };
    arrange::apply_layout(window.focus, &nodes)
}

/// Divides `size` into `slot_count` equal slots, one per item. The last item takes the remainder.
fn distribute_evenly(
    items: &[Vec<LayoutNode>],
    axis: Axis,
    size: Size,
    slot_count: usize,
) -> Vec<LayoutNode> {
    let mut nodes = Vec::new();
    let mut remaining_extent = get_extent(size, axis);
    let slot_extent = ((usize::from(remaining_extent) + 1) / slot_count) as u16;
    for (index, item) in items.iter().enumerate() {
        if index + 1 < items.len() {
            let second_extent = remaining_extent.saturating_sub(slot_extent);
            nodes.push(LayoutNode::Split((
                axis,
                compute_split_ratio(second_extent, remaining_extent),
            )));
            remaining_extent = second_extent;
        }
        nodes.extend(item);
    }
    nodes
}

fn build_main_layout(
    panes: &[Vec<LayoutNode>],
    axis: Axis,
    cross_axis: Axis,
    size: Size,
) -> Vec<LayoutNode> {
    let [first_pane, other_panes @ ..] = panes else { return Vec::new() };
    if other_panes.is_empty() {
        return first_pane.clone();
    }
    let total_extent = get_extent(size, axis);
    let split_node = LayoutNode::Split((
        axis,
        compute_split_ratio(
            total_extent.saturating_sub(get_extent(MAIN_PANE_SIZE, axis) + 1),
            total_extent,
        ),
    ));
    [
        &[split_node][..],
        first_pane,
        &distribute_evenly(other_panes, cross_axis, size, other_panes.len()),
    ]
    .concat()
}

fn build_tiled_layout(panes: &[Vec<LayoutNode>], size: Size) -> Vec<LayoutNode> {
    let row_count = (panes.len() - 1).isqrt() + 1;
    let column_count = panes.len().div_ceil(row_count);
    let rows: Vec<_> = panes
        .chunks(column_count)
        .map(|row| distribute_evenly(row, SideBySide, size, column_count))
        .collect();
    distribute_evenly(&rows, Stacked, size, row_count)
}
