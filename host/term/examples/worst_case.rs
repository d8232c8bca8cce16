//! Times 4 KB of each expensive sequence on each worst-case screen, and prints the slowest pairs.

use std::time::{Duration, Instant};

use witty_term::{Size, Terminal};

const FEED_BYTES: usize = 4096;
const SIZE: Size = Size { cols: 200, rows: 50 };
const CELL_COUNT: usize = SIZE.cols as usize * SIZE.rows as usize;

#[rustfmt::skip]
const SEQUENCES: &[&str] = &[
    // Rectangle operations: DECCARA, DECRARA, DECCRA, DECFRA and DECERA.
    "\x1b[$r", "\x1b[$t", "\x1b[;;;;38;2;1;2;3$r", "\x1b[$v", "\x1b[;;;;;2;2$v", "\x1b[88$x", "\x1b[$z",
    "\x1b[${",
    // Erasing and resetting.
    "\x1b[J", "\x1b[?2J", "\x1b[3J", "\x1b#8", "\x1bc", "\x1b[?1049h\x1b[?1049l",
    "\x1b[?40;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3h",
    // Sequences with large repeat counts.
    "\x1b[2000b", "\x1b[999b", "\x1b[99S", "\x1b#8\x1b[99S", "\x1b[99T", "\x1b[99L", "\x1b[99M",
    "\x1b[999@", "\x1b[65535I", "\x1b[?1045h\x1b[65535D",
    // Scrolling in every direction.
    "x", "\n", "\x1bM", "\x1b[L", "\x1b[M", "\x1b[ @", "\x1b[ A", "\x1b6", "\x1b9",
    // Clusters, marks and queries.
    "\u{301}", "e\u{301}", "👩\u{200d}", "🇫", "\x1b]133;A\x07", "\x1bP+q6b6273\x1b\\",
];

fn build_screens() -> [(&'static str, String); 10] {
    let full_screen_text = "x".repeat(CELL_COUNT);
    let gradient_cells =
        (0..CELL_COUNT).map(|cell| format!("\x1b[38;2;{};{};1mx", cell % 256, cell / 256));
    [
        ("plain text", full_screen_text.clone()),
        ("wide text on true colour", format!("\x1b[48;2;1;2;3m{}", "世".repeat(CELL_COUNT / 2))),
        ("a colour for each cell", gradient_cells.collect()),
        ("a long link", format!("\x1b]8;;{}\x07{full_screen_text}", "l".repeat(2000))),
        ("long clusters", format!("e{}", "\u{301}".repeat(23)).repeat(CELL_COUNT)),
        ("wide side margins", format!("{full_screen_text}\x1b[?69h\x1b[2;199s\x1b[1;2H\x1b[41mx")),
        ("narrow side margins", "\x1b[?69h\x1b[2;3s\x1b[50;2H世".into()),
        ("insert mode", "\x1b[4hx".into()),
        ("protection", "\x1bV\x1bW\x1b[41mx".into()),
        ("the alternate screen", "\x1b[?1049h\x1b[41mx".into()),
    ]
}

fn measure_feed(screen: &str, output: &str) -> Duration {
    let mut terminal = Terminal::new(SIZE, Default::default());
    terminal.feed(screen.as_bytes());
    let start_time = Instant::now();
    terminal.feed(output.as_bytes());
    start_time.elapsed()
}

fn main() {
    let mut results = Vec::new();
    for (name, screen) in build_screens() {
        for sequence in SEQUENCES {
            let output = sequence.repeat(FEED_BYTES / sequence.len());
            let min_duration =
                (0..5).map(|_| measure_feed(&screen, &output)).min().unwrap_or_default();
            results.push((min_duration, sequence, name));
        }
    }
    results.sort();
    for (duration, sequence, screen) in results.iter().rev().take(10) {
        println!("{duration:>8.1?}  {sequence:?} with {screen}");
    }
}
