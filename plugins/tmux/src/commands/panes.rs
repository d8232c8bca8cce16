//! Commands that move and resize panes.

use witty_sdk::arrange::{self, Destination};
use witty_sdk::layout::{self, Direction};
use witty_sdk::spawn::{Axis, Split};
use witty_sdk::{Error, PaneId, Result, Size};

use super::create;
use crate::args::{Args, apply_percentage, parse_number};
use crate::context::Context;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};
use crate::target::TargetKind;

/// witty's minimum pane size.
const MIN_PANE_SIZE: Size = Size { cols: 2, rows: 1 };

pub fn get_extent(size: Size, axis: Axis) -> u16 {
    if axis == Axis::SideBySide { size.cols } else { size.rows }
}

/// Returns the split ratio that allocates `cells` of `total` to the second pane, which includes the
/// divider.
pub fn compute_split_ratio(cells: u16, total: u16) -> f32 {
    // Add half a cell, because the host rounds the size down.
    ((f32::from(cells) + 0.5) / f32::from(total.max(2) - 1)).min(0.9999)
}

/// Returns the split of `target` that `-h`, `-l`, `-p` and `-b` request.
pub fn parse_split(target: PaneLocation, args: &Args) -> Result<Split> {
    let axis = if args.has_flag('h') { Axis::SideBySide } else { Axis::Stacked };
    let total = get_extent(target.pane.size, axis);
    if total <= 2 * get_extent(MIN_PANE_SIZE, axis) {
        return Err(Error::failed("no space for new pane"));
    }
    let percentage_cells =
        args.parse_number('p', "percentage")?.map(|percentage| apply_percentage(percentage, total));
    let ratio = match args.parse_cell_count('l', "size", total)?.or(percentage_cells) {
        Some(cells) if args.has_flag('b') => {
            compute_split_ratio((total - 1).saturating_sub(cells), total)
        }
        Some(cells) => compute_split_ratio(cells, total),
        None => 0.5,
    };
    Ok(Split { target: target.pane.id, axis, ratio })
}

/// Applies `-b` and `-d` to `pane`, which has just been inserted after `target`.
pub fn finish_split(
    context: &mut Context,
    args: &Args,
    pane: PaneId,
    target: PaneLocation,
) -> Result<()> {
    if args.has_flag('b') {
        arrange::swap(pane, target.pane.id)?;
    }
    if !args.has_flag('d') {
        arrange::select_pane(pane)?;
        context.current_pane = Some(pane);
    }
    Ok(())
}

fn resolve_source<'w>(
    context: &Context,
    snapshot: &'w LayoutSnapshot,
    args: &Args,
) -> Result<PaneLocation<'w>> {
    context
        .create_resolver(snapshot)
        .resolve(args.get_value('s').unwrap_or_default(), TargetKind::Pane)
}

pub async fn join_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let pane = resolve_source(context, &snapshot, args)?.pane.id;
    let target = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    if pane == target.pane.id {
        return Err(Error::invalid("source and target panes must be different"));
    }
    arrange::move_pane(pane, Destination::Split(parse_split(target, args)?))?;
    finish_split(context, args, pane, target)?;
    if args.has_flag('d') { Ok(()) } else { arrange::select_tab(pane) }
}

pub async fn break_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let source = resolve_source(context, &snapshot, args)?;
    let (destination, index) = create::resolve_new_window(context, &snapshot, args)?;
    let pane = source.pane.id;
    let Size { cols, rows } = source.window.size;
    arrange::move_pane(pane, Destination::Tab(destination.session.id))?;
    // Resizing fails only if an attached viewer sets the window size.
    _ = arrange::resize(pane, Some(cols), Some(rows));
    create::finish_new_window(context, args, pane, index)
}

pub async fn swap_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let source = resolve_source(context, &snapshot, args)?;
    let target = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    arrange::swap(source.pane.id, target.pane.id)?;
    match (args.has_flag('d'), source.window.id == target.window.id) {
        (false, true) => arrange::select_pane(target.pane.id),
        (false, false) => {
            arrange::select_pane(source.pane.id)?;
            arrange::select_pane(target.pane.id)
        }
        (true, true) if source.window.focus == source.pane.id => {
            arrange::select_pane(target.pane.id)
        }
        (true, true) if source.window.focus == target.pane.id => {
            arrange::select_pane(source.pane.id)
        }
        (true, _) => Ok(()),
    }
}

pub async fn resize_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let PaneLocation { window, pane, .. } =
        context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    if args.has_flag('Z') {
        return arrange::zoom(pane.id, !window.zoomed && window.panes.len() > 1);
    }
    arrange::zoom(pane.id, false)?;
    let size = layout::describe_pane(pane.id)?.pane.size;
    let step: u16 =
        args.get_positional(0).map_or(Ok(1), |step| parse_number(step, "adjustment"))?;
    let get_requested_extent = |axis,
                                [exact_flag, backward_flag, forward_flag]: [char; 3],
                                label,
                                forward_direction|
     -> Result<_> {
        let current_extent = get_extent(size, axis);
        let total_extent = get_extent(window.size, axis);
        // `-L`, `-R`, `-U` and `-D` move the divider after the pane, or before it for the last
        // pane.
        let is_last = layout::find_neighbor(pane.id, forward_direction)?.is_none();
        let adjusted_extent =
            (args.has_flag(backward_flag) || args.has_flag(forward_flag)).then(|| {
                let is_growing = args.has_flag(forward_flag) != is_last;
                if is_growing {
                    current_extent.saturating_add(step)
                } else {
                    current_extent.saturating_sub(step)
                }
            });
        let cells = args.parse_cell_count(exact_flag, label, total_extent)?.or(adjusted_extent);
        // A pane that spans its window has no divider to move.
        Ok(cells
            .filter(|_| current_extent < total_extent)
            .map(|cells| cells.min(total_extent).max(get_extent(MIN_PANE_SIZE, axis))))
    };
    let cols = get_requested_extent(Axis::SideBySide, ['x', 'L', 'R'], "width", Direction::Right)?;
    let rows = get_requested_extent(Axis::Stacked, ['y', 'U', 'D'], "height", Direction::Down)?;
    arrange::resize(pane.id, cols, rows)
}
