//! Tests the rendered buffer, and a screen that is updated only from the damage rectangles.

use std::collections::{HashSet, VecDeque};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use witty_protocol::{Appearance, Frame};
use witty_render::{Buffer, Extent, Rect, Renderer};
use witty_term::{
    Attributes, Color, Cursor, CursorShape, Line, Palette, Point, Size, Style, Underline,
};

const SIZE: Size = Size { cols: 8, rows: 6 };
const CURSOR_SHAPES: [CursorShape; 3] =
    [CursorShape::Block, CursorShape::Underline, CursorShape::Bar];
const UNDERLINES: [Underline; 6] = {
    use Underline::*;
    [None, Single, Double, Curly, Dotted, Dashed]
};
/// No colour that the renderer writes has the top byte set.
const UNINITIALIZED_PIXEL: u32 = 0xdead_beef;

fn create_appearance(font_size: f32) -> Appearance {
    Appearance { font_family: None, font_size, palette: Palette::default() }
}

fn create_line(text: &str, style: Style) -> Line {
    let mut line = Line::default();
    line.push_str(text, style);
    line
}

fn create_frame(rows: impl IntoIterator<Item = Line>) -> Frame {
    Frame { size: SIZE, rows: rows.into_iter().collect(), ..Frame::default() }
}

/// A window system that cycles through `buffer_count` buffers, or allocates one per frame if 0.
#[derive(Default)]
struct MockWindow {
    buffer_count: u8,
    /// The presented buffers, oldest first. As on Wayland, a resize does not reset their ages.
    presented_buffers: VecDeque<Vec<u32>>,
    extent: Extent,
    screen: Vec<u32>,
}

impl MockWindow {
    fn present_frame(
        &mut self,
        renderer: &mut Renderer,
        frame: &Frame,
        is_focused: bool,
    ) -> Vec<Rect> {
        let extent @ Extent { width, height } = self.extent;
        let is_reused =
            self.buffer_count > 0 && self.presented_buffers.len() == usize::from(self.buffer_count);
        let mut pixels =
            if is_reused { self.presented_buffers.pop_front().unwrap() } else { Vec::new() };
        pixels.resize(width * height, UNINITIALIZED_PIXEL);
        self.screen.resize(width * height, UNINITIALIZED_PIXEL);

        let age = if is_reused { self.buffer_count } else { 0 };
        let damage =
            renderer.draw_frame(frame, is_focused, Buffer { pixels: &mut pixels, extent, age });
        for rect in &damage {
            for start in (rect.y..rect.y + rect.height).map(|y| y * width + rect.x) {
                self.screen[start..][..rect.width].copy_from_slice(&pixels[start..][..rect.width]);
            }
        }
        assert!(pixels == self.screen, "the buffer changed outside the damage");
        self.presented_buffers.push_back(pixels);
        damage
    }
}

#[derive(Clone, Debug)]
enum Change {
    Write(usize, Line),
    Scroll { top: usize, is_upward: bool },
    Cursor(Option<Cursor>),
    Focus(bool),
    Resize(Extent),
    Zoom(f32),
}

fn generate_line() -> impl Strategy<Value = Line> {
    let style =
        (any::<u8>(), any::<u8>(), select(&UNDERLINES)).prop_map(|(bits, color, underline)| {
            let attributes = Attributes::from_bits_retain(bits);
            Style { background: Color::Indexed(color), underline, attributes, ..Style::default() }
        });
    vec(("[ Wfj_┼█漢\u{301}]{1,4}", style), 0..4).prop_map(|spans| {
        let mut line = Line::default();
        spans.iter().for_each(|(text, style)| line.push_str(text, *style));
        line
    })
}

fn generate_change() -> impl Strategy<Value = Change> {
    let cursor = (0..10u16, 0..7u16, select(&CURSOR_SHAPES))
        .prop_map(|(col, row, shape)| Cursor { position: Point { col, row }, shape });
    prop_oneof![
        6 => (0..6usize, generate_line()).prop_map(|(row, line)| Change::Write(row, line)),
        8 => (0..4usize, any::<bool>()).prop_map(|(top, up)| Change::Scroll { top, is_upward: up }),
        4 => proptest::option::of(cursor).prop_map(Change::Cursor),
        2 => any::<bool>().prop_map(Change::Focus),
        1 => (1..70usize, 1..90usize).prop_map(|(width, height)| Change::Resize(Extent { width, height })),
        1 => (4.0..9.0f32).prop_map(Change::Zoom),
    ]
}

#[test]
fn matches_full_repaint_after_incremental_draws() {
    let renderers =
        std::cell::RefCell::new([(); 2].map(|()| Renderer::new(&create_appearance(6.0), 1.0)));
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let cases = (0..=3u8, vec(generate_line(), 6), vec(generate_change(), 1..24));
    let test_result = TestRunner::new(config).run(&cases, |(buffer_count, rows, changes)| {
        let mut renderers = renderers.borrow_mut();
        let set_font_size = |renderers: &mut [Renderer; 2], size| {
            renderers
                .iter_mut()
                .for_each(|renderer| renderer.set_appearance(&create_appearance(size), 1.0));
        };
        set_font_size(&mut renderers, 6.0);
        let extent = renderers[0].get_layout().get_frame_extent(SIZE);
        let mut window = MockWindow { buffer_count, extent, ..MockWindow::default() };
        let mut frame = create_frame(rows);
        let mut is_focused = true;
        for change in changes {
            match change {
                Change::Write(row, line) => frame.rows[row] = line,
                Change::Scroll { top, is_upward: true } => frame.rows[top..].rotate_left(1),
                Change::Scroll { top, is_upward: false } => frame.rows[top..].rotate_right(1),
                Change::Cursor(cursor) => frame.cursor = cursor,
                Change::Focus(has_focus) => is_focused = has_focus,
                Change::Resize(extent) => window.extent = extent,
                Change::Zoom(size) => set_font_size(&mut renderers, size),
            }
            let mut reference_window =
                MockWindow { extent: window.extent, ..MockWindow::default() };
            window.present_frame(&mut renderers[0], &frame, is_focused);
            reference_window.present_frame(&mut renderers[1], &frame, is_focused);
            prop_assert!(window.screen == reference_window.screen);
            prop_assert!(!reference_window.screen.contains(&UNINITIALIZED_PIXEL));
        }
        Ok(())
    });
    test_result.unwrap();
}

#[test]
fn damages_only_changed_rows() {
    let mut renderer = Renderer::new(&create_appearance(11.0), 1.0);
    let layout = renderer.get_layout();
    let create_plain_line = |text| create_line(text, Style::default());
    let extent = layout.get_frame_extent(SIZE);
    for buffer_count in [1, 2] {
        let mut window = MockWindow { buffer_count, extent, ..MockWindow::default() };
        let mut present_rows = |rows: [_; 3]| {
            window.present_frame(&mut renderer, &create_frame(rows.map(create_plain_line)), true)
        };
        present_rows(["a", "b", "c"]);
        present_rows(["a", "b", "C"]);
        let overhang_end = layout.get_cell_rect(Point { col: 5, row: 1 });
        assert_eq!(
            present_rows(["a", "B", "C"]),
            [Rect { x: 0, width: overhang_end.x, ..overhang_end }]
        );
        assert_eq!(present_rows(["a", "B", "C"]), []);
    }
}

#[test]
fn renders_each_style_and_cursor_distinctly() {
    let default_style = Style::default();
    let attributes = (Attributes::all() - Attributes::BLINK).iter();
    let styles = (attributes.map(|attributes| Style { attributes, ..default_style }))
        .chain(UNDERLINES.map(|underline| Style { underline, ..default_style }));
    let cursors = CURSOR_SHAPES.map(|shape| Frame {
        cursor: Some(Cursor { shape, position: Point::default() }),
        ..create_frame([create_line("ag", default_style)])
    });
    let mut renderer = Renderer::new(&create_appearance(11.0), 1.0);
    let mut seen_images = HashSet::new();
    for frame in styles.map(|style| create_frame([create_line("ag", style)])).chain(cursors) {
        assert!(seen_images.insert(renderer.render_image(&frame).pixels), "{frame:?}");
    }
}

#[test]
fn draws_missing_glyph_at_any_font_size() {
    let mut renderer = Renderer::new(&create_appearance(11.0), 1.0);
    for font_size in [f32::NAN, -1.0, 0.0, 11.0, 1e9] {
        renderer.set_appearance(&create_appearance(font_size), 1.0);
        let mut render_line =
            |line| renderer.render_image(&Frame { size: Size::MIN, ..create_frame([line]) });
        let blank_image = render_line(Line::default());
        assert!(
            render_line(create_line("\u{10fffd}", Style::default())) != blank_image,
            "at {font_size}"
        );
    }
}
