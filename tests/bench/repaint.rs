//! The renderer alone, painting every pixel of a 4K screen.

use witty_protocol::{Appearance, Frame};
use witty_render::{Buffer, Extent, Renderer};
use witty_term::{Palette, Size, Terminal};

use crate::report::{self, compute_median, compute_percentile};
use crate::streams::{StreamKind, generate_stream};
use crate::terminal::FONT_POINTS;

const SCREEN_EXTENT: Extent = Extent { width: 3840, height: 2160 };
const RUN_COUNT: usize = 100;

/// Returns a frame of `size` that is filled with colored words.
fn create_full_frame(size: Size) -> Frame {
    // Escape sequences make up most of the stream's bytes.
    let mut words =
        generate_stream(StreamKind::Color, 10 * usize::from(size.cols) * usize::from(size.rows), 1);
    words.retain(|&byte| byte != b'\n');
    let mut terminal = Terminal::new(size, Default::default());
    terminal.feed(&words);
    Frame { size, rows: terminal.get_viewport_rows(None), ..Frame::default() }
}

pub fn run_benchmark() {
    let appearance =
        Appearance { font_family: None, font_size: FONT_POINTS, palette: Palette::default() };
    report::print_heading("A full repaint at 3840x2160, ms", &["first", "median", "p99"]);
    for scale in [2.0, 1.0] {
        let mut renderer = Renderer::new(&appearance, scale);
        let size = renderer.get_layout().fit_frame_size(SCREEN_EXTENT);
        let frame = create_full_frame(size);
        let mut pixels = vec![0; SCREEN_EXTENT.width * SCREEN_EXTENT.height];
        let mut repaint = || {
            let buffer = Buffer { pixels: &mut pixels, extent: SCREEN_EXTENT, age: 0 };
            report::time_milliseconds(|| drop(renderer.draw_frame(&frame, true, buffer)))
        };
        // The first repaint also rasterizes the glyphs and faults in the buffer's pages.
        let first_repaint_ms = repaint();
        let times = [(); RUN_COUNT].map(|()| repaint());
        report::print_row(
            &format!("scale {scale}, {}x{} cells", size.cols, size.rows),
            &[first_repaint_ms, compute_median(&times), compute_percentile(&times, 0.99)],
        );
    }
}
