//! The binary tree of splits that divides a tab's area among its panes.

use witty_term::{Point, Size};

use super::geometry::{Axis, Divider, Rect};
use crate::id::PaneId;

/// The node count for 4,096 panes, Linux's default PTY limit. It bounds the recursion depth.
const MAX_NODE_COUNT: usize = 8191;

/// The rectangles of a tab's panes and dividers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LayoutGeometry {
    /// The pane rectangles. Within each split, left precedes right and top precedes bottom.
    pub panes: Vec<(PaneId, Rect)>,
    pub dividers: Vec<Divider>,
}

/// A pane, or a split of two layouts.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    Pane(PaneId),
    Split {
        axis: Axis,
        /// The second side's fraction of the available size.
        ratio: f32,
        sides: Box<[Layout; 2]>,
    },
}

/// One node of a layout in pre-order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayoutNode {
    /// A pane.
    Pane(PaneId),
    /// A split of the next two subtrees along this axis, with the second subtree's fraction of the
    /// extent.
    Split(Axis, f32),
}

impl Layout {
    /// Builds a layout from pre-order `nodes`. Returns `None` unless they form exactly one tree.
    pub fn from_nodes(nodes: &[LayoutNode]) -> Option<Self> {
        if nodes.len() > MAX_NODE_COUNT {
            return None;
        }
        let mut stack = Vec::new();
        for &node in nodes.iter().rev() {
            let layout = match node {
                LayoutNode::Pane(id) => Self::Pane(id),
                LayoutNode::Split(axis, ratio) if ratio > 0.0 && ratio < 1.0 => {
                    Self::Split { axis, ratio, sides: Box::new([stack.pop()?, stack.pop()?]) }
                }
                LayoutNode::Split(..) => return None,
            };
            stack.push(layout);
        }
        stack.pop().filter(|_| stack.is_empty())
    }

    /// Returns the layout's nodes in pre-order. The inverse of [`Layout::from_nodes`].
    pub fn to_nodes(&self) -> Vec<LayoutNode> {
        match self {
            Self::Pane(id) => vec![LayoutNode::Pane(*id)],
            Self::Split { axis, ratio, sides } => {
                let split = LayoutNode::Split(*axis, ratio.min(1.0 - f32::EPSILON));
                [vec![split], sides[0].to_nodes(), sides[1].to_nodes()].concat()
            }
        }
    }

    pub fn compute_geometry(&self, size: Size) -> LayoutGeometry {
        self.compute_geometry_in(Rect { origin: Point::default(), size })
    }

    pub fn compute_geometry_in(&self, area: Rect) -> LayoutGeometry {
        let mut geometry = LayoutGeometry::default();
        self.append_geometry(area, &mut geometry);
        geometry
    }

    /// Inserts `new_pane` to the right of, or below, `target`.
    pub fn split_pane(&mut self, target: PaneId, new_pane: PaneId, axis: Axis, ratio: f32) {
        match self {
            Self::Pane(id) if *id == target => {
                let sides = Box::new([Self::Pane(target), Self::Pane(new_pane)]);
                *self = Self::Split { axis, ratio, sides };
            }
            Self::Pane(_) => {}
            Self::Split { sides, .. } => {
                sides.iter_mut().for_each(|side| side.split_pane(target, new_pane, axis, ratio));
            }
        }
    }

    /// Replaces the split that contains `target` by its other side, and returns that side's first
    /// pane. A layout of one pane is unchanged.
    pub fn remove_pane(&mut self, target: PaneId) -> Option<PaneId> {
        let Self::Split { sides, .. } = self else { return None };
        match sides.iter().position(|side| *side == Self::Pane(target)) {
            Some(side) => {
                *self = std::mem::replace(&mut sides[1 - side], Self::Pane(target));
                Some(self.get_first_pane())
            }
            None => sides.iter_mut().find_map(|side| side.remove_pane(target)),
        }
    }

    /// Replaces each pane id by the result of `map_pane`, in layout order.
    pub fn map_panes(&mut self, map_pane: &mut impl FnMut(PaneId) -> PaneId) {
        match self {
            Self::Pane(id) => *id = map_pane(*id),
            Self::Split { sides, .. } => sides.iter_mut().for_each(|side| side.map_panes(map_pane)),
        }
    }

    /// Moves the nearest divider on `target_axis` so that `target` gets `requested_extent` cells of
    /// the layout's `extent`. Returns whether such a divider exists.
    pub fn resize_pane(
        &mut self,
        target: PaneId,
        target_axis: Axis,
        requested_extent: u16,
        extent: u16,
    ) -> bool {
        let Self::Split { axis, ratio, sides } = self else { return false };
        let Some(side) = sides.iter().position(|side| side.contains_pane(target)) else {
            return false;
        };
        if *axis != target_axis {
            return sides[side].resize_pane(target, target_axis, requested_extent, extent);
        }
        let available_size = extent.saturating_sub(1);
        let first_extent = compute_first_extent(sides, target_axis, *ratio, extent);
        let is_first_side = side == 0;
        let side_extent =
            if is_first_side { first_extent } else { available_size.saturating_sub(first_extent) };
        if !sides[side].resize_pane(target, target_axis, requested_extent, side_extent) {
            let second_extent = if is_first_side {
                available_size.saturating_sub(requested_extent)
            } else {
                requested_extent.min(available_size)
            };
            *ratio = compute_ratio(second_extent, available_size);
        }
        true
    }

    /// Moves the divider at `divider_index` in [`LayoutGeometry::dividers`] towards `position`.
    pub fn move_divider(&mut self, rect: Rect, divider_index: &mut isize, position: Point) {
        let Self::Split { axis, ratio, sides } = self else { return };
        let axis = *axis;
        let extent = axis.get_extent(rect.size);
        let first_extent = compute_first_extent(sides, axis, *ratio, extent);
        sides[0].move_divider(rect.slice_along(axis, 0, first_extent), divider_index, position);
        if *divider_index == 0 {
            let offset = match axis {
                Axis::SideBySide => position.col.saturating_sub(rect.origin.col),
                Axis::Stacked => position.row.saturating_sub(rect.origin.row),
            };
            let available_size = extent.saturating_sub(1);
            *ratio = compute_ratio(available_size.saturating_sub(offset), available_size);
        }
        *divider_index -= 1;
        sides[1].move_divider(
            rect.slice_along(axis, first_extent.saturating_add(1), u16::MAX),
            divider_index,
            position,
        );
    }

    fn contains_pane(&self, pane: PaneId) -> bool {
        match self {
            Self::Pane(id) => *id == pane,
            Self::Split { sides, .. } => sides.iter().any(|side| side.contains_pane(pane)),
        }
    }

    fn get_first_pane(&self) -> PaneId {
        match self {
            Self::Pane(id) => *id,
            Self::Split { sides, .. } => sides[0].get_first_pane(),
        }
    }

    /// Returns the minimum extent on `target_axis` at which every pane has at least [`Size::MIN`].
    fn get_min_extent(&self, target_axis: Axis) -> u16 {
        match self {
            Self::Pane(_) => target_axis.get_extent(Size::MIN),
            Self::Split { axis, sides, .. } => {
                let [first_extent, second_extent] =
                    sides.each_ref().map(|side| side.get_min_extent(target_axis));
                if *axis == target_axis {
                    first_extent.saturating_add(second_extent).saturating_add(1)
                } else {
                    first_extent.max(second_extent)
                }
            }
        }
    }

    fn append_geometry(&self, rect: Rect, geometry: &mut LayoutGeometry) {
        let (axis, ratio, sides @ [first_side, second_side]) = match self {
            Self::Pane(id) => return geometry.panes.push((*id, rect)),
            Self::Split { axis, ratio, sides } => (*axis, ratio, &**sides),
        };
        let first_extent = compute_first_extent(sides, axis, *ratio, axis.get_extent(rect.size));
        first_side.append_geometry(rect.slice_along(axis, 0, first_extent), geometry);
        geometry.dividers.push(Divider { axis, rect: rect.slice_along(axis, first_extent, 1) });
        second_side.append_geometry(
            rect.slice_along(axis, first_extent.saturating_add(1), u16::MAX),
            geometry,
        );
    }
}

/// Returns the ratio that allocates `cell_count` of `available_size` cells to the second side.
/// Adding 0.5 compensates for the truncation in [`compute_first_extent`].
fn compute_ratio(cell_count: u16, available_size: u16) -> f32 {
    ((f32::from(cell_count) + 0.5) / f32::from(available_size)).min(1.0)
}

/// Returns the number of cells of `extent` that the first side of a split gets.
fn compute_first_extent(
    [first_side, second_side]: &[Layout; 2],
    axis: Axis,
    ratio: f32,
    extent: u16,
) -> u16 {
    let available_size = extent.saturating_sub(1);
    let requested_extent = available_size - (f32::from(available_size) * ratio) as u16;
    requested_extent
        .min(available_size.saturating_sub(second_side.get_min_extent(axis)))
        .max(first_side.get_min_extent(axis))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn generate_layouts() -> impl Strategy<Value = Layout> {
        let split = (any::<Index>(), any::<bool>(), 0.01f32..0.99);
        prop::collection::vec(split, 0..12).prop_map(|splits| {
            let mut layout = Layout::Pane(PaneId(0));
            for (new_pane, (target, is_stacked, ratio)) in (1..).zip(splits) {
                let axis = if is_stacked { Axis::Stacked } else { Axis::SideBySide };
                layout.split_pane(
                    PaneId(target.index(new_pane as usize) as u32),
                    PaneId(new_pane),
                    axis,
                    ratio,
                );
            }
            layout
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn tiles_tab_with_panes_and_dividers(
            layout in generate_layouts(),
            cols in 2u16..50,
            rows in 1u16..30,
        ) {
            let LayoutGeometry { panes, dividers } = layout.compute_geometry(Size { cols, rows });
            let mut rects: Vec<_> = panes.iter().map(|(_, rect)| *rect).collect();
            rects.extend(dividers.iter().map(|divider| divider.rect));
            for point in (0..=rows).flat_map(|row| (0..=cols).map(move |col| Point { col, row })) {
                let covering_count =
                    rects.iter().filter_map(|rect| rect.to_relative_point(point)).count();
                prop_assert_eq!(covering_count, usize::from(point.col < cols && point.row < rows));
            }
        }

        #[test]
        fn gives_each_pane_minimum_size_at_min_extent(layout in generate_layouts()) {
            let cols = layout.get_min_extent(Axis::SideBySide);
            let size = Size { cols, rows: layout.get_min_extent(Axis::Stacked) };
            for (_, rect) in layout.compute_geometry(size).panes {
                prop_assert_eq!(rect.size, rect.size.clamp_to_limits());
            }
        }

        #[test]
        fn restores_layout_when_split_pane_is_removed(layout in generate_layouts()) {
            let mut changed_layout = layout.clone();
            changed_layout.split_pane(PaneId(0), PaneId(99), Axis::Stacked, 0.5);
            prop_assert_eq!(changed_layout.remove_pane(PaneId(99)), Some(PaneId(0)));
            prop_assert_eq!(changed_layout, layout);
        }
    }
}
