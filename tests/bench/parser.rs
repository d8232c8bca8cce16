//! The parser and grid alone, with history enabled, fed in chunks the size of a PTY read.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;
use witty_term::{Size, Terminal};

use crate::report::{self, Threshold, compute_median};
use crate::streams::{STREAM_KINDS, generate_stream};
use crate::throughput::print_stream_table;

const STREAM_BYTES: usize = 16_000_000;
const RUN_COUNT: usize = 5;
const READ_CHUNK_BYTES: usize = 4096;

fn parse_with_witty(stream: &[u8]) {
    let mut terminal = Terminal::new(Size { cols: 200, rows: 50 }, Default::default());
    for chunk in stream.chunks(READ_CHUNK_BYTES) {
        terminal.feed(chunk);
    }
    std::hint::black_box(terminal);
}

fn parse_with_alacritty(stream: &[u8]) {
    let config = Config { scrolling_history: 10_000, ..Config::default() };
    let mut terminal = Term::new(config, &TermSize::new(200, 50), VoidListener);
    let mut parser = <Processor>::new();
    for chunk in stream.chunks(READ_CHUNK_BYTES) {
        parser.advance(&mut terminal, chunk);
    }
    std::hint::black_box(terminal);
}

/// Returns the median MB/s of witty and of `alacritty_terminal` on `stream`.
fn measure_speeds(stream: &[u8]) -> [f64; 2] {
    let measure_speed =
        |parse: fn(&[u8])| stream.len() as f64 / 1e3 / report::time_milliseconds(|| parse(stream));
    let (witty_speeds, alacritty_speeds): (Vec<_>, Vec<_>) = (0..RUN_COUNT)
        .map(|_| (measure_speed(parse_with_witty), measure_speed(parse_with_alacritty)))
        .unzip();
    [compute_median(&witty_speeds), compute_median(&alacritty_speeds)]
}

pub fn run_benchmark() {
    let convert_newlines = |stream| String::from_utf8(stream).unwrap().replace('\n', "\r\n");
    let streams = STREAM_KINDS.map(|kind| {
        measure_speeds(convert_newlines(generate_stream(kind, STREAM_BYTES, 1)).as_bytes())
    });
    let rows = ["witty", "alacritty_terminal"].into_iter().enumerate();
    let means = print_stream_table(
        "Parser and grid alone, MB/s",
        rows.map(|(index, name)| (name, streams.map(|pair| pair[index]).into())),
    );
    report::print_threshold_check(
        "witty / alacritty_terminal",
        means[0] / means[1],
        Threshold::AtLeast(2.5),
    );
    let worst_ratio = streams
        .iter()
        .map(|[witty_speed, alacritty_speed]| witty_speed / alacritty_speed)
        .fold(f64::MAX, f64::min);
    report::print_threshold_check(
        "The same, on the worst stream",
        worst_ratio,
        Threshold::AtLeast(1.5),
    );

    // Recorded output of real programs, for which the parser was not tuned.
    report::print_heading("Recordings, repeated; MB/s", &["witty", "alacritty_terminal"]);
    let entries =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/recordings")).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "raw"));
    files.sort();
    for file in files {
        let recording = std::fs::read(&file).unwrap();
        report::print_row(
            &file.file_prefix().unwrap().to_string_lossy(),
            &measure_speeds(&recording.repeat(STREAM_BYTES / 8 / recording.len())),
        );
    }
}
