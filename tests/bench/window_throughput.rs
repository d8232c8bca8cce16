//! The throughput of a window, and its frame rate during a flood of output.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::report::{self, Threshold, compute_median};
use crate::streams::{STREAM_KINDS, generate_stream};
use crate::terminal::TerminalKind::*;
use crate::terminal::{self, CONTENT_PIXEL_INDEX, SCREEN_WIDTH, Terminal, print_ratio_check};
use crate::throughput::{Driver, DriverListener, STREAM_BYTES, print_stream_table};

const RUN_COUNT: usize = 5;
/// The time for the previous terminal to finish drawing, and for witty to finish saving.
const SETTLE_DELAY: Duration = Duration::from_millis(1200);
const FLOOD_DURATION: Duration = Duration::from_secs(2);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(2);
/// About a row of text, which is cheap to read and differs in each frame of a flood.
const SAMPLE_PIXEL_COUNT: usize = 18 * SCREEN_WIDTH;

/// Returns the distinct frames per second on the screen while `file` is printed repeatedly.
fn measure_frame_rate(terminal: &Terminal, pane: &mut Driver, file: &Path) -> f64 {
    let read_sample = || {
        terminal
            .desktop
            .read_pixel_range(CONTENT_PIXEL_INDEX..CONTENT_PIXEL_INDEX + SAMPLE_PIXEL_COUNT)
    };
    let mut last_frame = read_sample();
    let mut previous_sample = Vec::new();
    let mut frame_count = 0;
    let start_time = Instant::now();
    thread::scope(|scope| {
        let flood_thread = scope.spawn(|| {
            while start_time.elapsed() < FLOOD_DURATION {
                pane.time_cat(file);
            }
        });
        while !flood_thread.is_finished() {
            thread::sleep(SAMPLE_INTERVAL);
            let sample = read_sample();
            // A frame counts once it is sampled twice, which excludes partly copied frames.
            if sample == previous_sample && sample != last_frame {
                last_frame.clone_from(&sample);
                frame_count += 1;
            }
            previous_sample = sample;
        }
    });
    f64::from(frame_count) / start_time.elapsed().as_secs_f64()
}

pub fn run_benchmark() {
    let kinds = terminal::filter_installed(&[
        WittyOnWayland,
        Foot,
        Alacritty,
        TmuxInFoot,
        WittyOnX11,
        Xterm,
    ]);
    let drivers = DriverListener::new();
    let open_window =
        |&kind| (Terminal::start_with_script(kind, &drivers.script), drivers.accept_driver());
    let mut windows: Vec<_> = kinds.iter().map(open_window).collect();

    let [mut speeds, mut rates] = [(); 2].map(|()| vec![Vec::new(); kinds.len()]);
    for stream in STREAM_KINDS {
        let file = drivers.sandbox.write_file("stream", generate_stream(stream, STREAM_BYTES, 1));
        let samples = report::sample_round_robin(&mut windows, RUN_COUNT, |(_, pane)| {
            thread::sleep(SETTLE_DELAY);
            pane.measure_speed(&file)
        });
        for (index, (terminal, pane)) in windows.iter_mut().enumerate() {
            speeds[index].push(compute_median(&samples[index]));
            // Measured separately from the timed runs, which sampling would slow down.
            rates[index].push(measure_frame_rate(terminal, pane, &file));
        }
    }

    let list_names = || kinds.iter().map(|kind| kind.name());
    let means = print_stream_table("Throughput in a window, MB/s", list_names().zip(speeds));
    print_stream_table("Frames per second in such a flood", list_names().zip(rates));
    let means: Vec<_> = kinds.into_iter().zip(means).collect();
    print_ratio_check(&means, WittyOnWayland, Foot, Threshold::AtLeast(1.1));
    print_ratio_check(&means, WittyOnWayland, TmuxInFoot, Threshold::AtLeast(3.0));
}
