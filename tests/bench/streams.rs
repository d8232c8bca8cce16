//! Seeded output of five kinds, for measuring 200x50 terminals.
//!
//! Lines end in `\n`, as in a file for `cat`. A PTY converts that to `\r\n`, and a caller that
//! feeds a terminal directly must do the same.

use std::fmt::{self, Write};

use fastrand::Rng;

const COLS: usize = 200;
const ROWS: usize = 50;

/// The workload that a generated stream simulates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    /// Plain log lines.
    Log,
    /// Words in 16-color, 256-color and true-color styles.
    Color,
    /// Accents, Cyrillic, CJK, box drawing and emoji among ASCII.
    Unicode,
    /// A table redrawn repeatedly over the whole screen.
    Redraw,
    /// Lines scrolling between a header and a status line.
    Region,
}

/// All variants of [`StreamKind`].
pub const STREAM_KINDS: [StreamKind; 5] = [
    StreamKind::Log,
    StreamKind::Color,
    StreamKind::Unicode,
    StreamKind::Redraw,
    StreamKind::Region,
];

impl StreamKind {
    /// Returns the column heading for this kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Color => "colour",
            Self::Unicode => "Unicode",
            Self::Redraw => "redraw",
            Self::Region => "region",
        }
    }
}

/// Returns at least `min_bytes` of output, which ends with the style and the margins reset.
pub fn generate_stream(kind: StreamKind, min_bytes: usize, seed: u64) -> Vec<u8> {
    let mut generator = Generator { rng: Rng::with_seed(seed), output: String::new(), millis: 0 };
    while generator.output.len() < min_bytes {
        let result = match kind {
            StreamKind::Log => generator.write_log_line(),
            StreamKind::Color => generator.write_colored_line(),
            StreamKind::Unicode => generator.write_unicode_line(),
            StreamKind::Redraw => generator.write_frame(),
            StreamKind::Region => generator.write_scroll_region(),
        };
        result.expect("writing to a `String` cannot fail");
    }
    generator.output.into_bytes()
}

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "request", "connection", "worker", "cache", "timeout", "started", "finished", "retrying", "the",
    "of", "for", "in", "to", "with", "failed", "compiling", "module", "session", "buffer", "index",
    "resolved", "dependency", "handler", "queue", "snapshot", "written", "bytes", "client", "token",
    "expected", "found", "value", "error", "thread", "pool", "migration", "checksum", "upstream",
];

#[rustfmt::skip]
const NON_ASCII_WORDS: &[&str] = &[
    "déjà", "größer", "niño", "façade", "re\u{301}sume\u{301}", "соединение", "ошибка", "запрос",
    "σύνδεση", "接続を確立", "ファイル", "编译完成", "正在处理请求", "연결되었습니다", "├──", "│", "→", "✓",
    "⠹", "🚀", "✅", "⚠\u{fe0f}", "👩\u{200d}💻",
];

struct Generator {
    rng: Rng,
    output: String,
    millis: u32,
}

impl Generator {
    fn pick_word(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn write_log_line(&mut self) -> fmt::Result {
        self.millis += self.rng.u32(..40);
        let seconds = self.millis / 1000;
        let millis = self.millis % 1000;
        let hours = seconds / 3600 % 24;
        let minutes = seconds / 60 % 60;
        let seconds = seconds % 60;
        let level = self.pick_word(&["INFO", "INFO", "INFO", "DEBUG", "DEBUG", "WARN", "ERROR"]);
        let service = self.pick_word(&["api", "db", "auth", "jobs"]);
        let module = self.pick_word(WORDS);
        write!(self.output, "2026-03-14T{hours:02}:{minutes:02}:{seconds:02}.{millis:03}Z ")?;
        write!(self.output, "{level:5} {service}::{module}:")?;
        // One line in 50 is long enough to wrap.
        let words = if self.rng.u8(..50) == 0 { 20..50 } else { 2..10 };
        for _ in 0..self.rng.usize(words) {
            let word = self.pick_word(WORDS);
            write!(self.output, " {word}")?;
        }
        writeln!(self.output, " id={:08x} took={}ms", self.rng.u32(..), self.rng.u32(..900))
    }

    fn write_colored_line(&mut self) -> fmt::Result {
        for _ in 0..self.rng.usize(4..18) {
            let word = self.pick_word(WORDS);
            let output = &mut self.output;
            let rng = &mut self.rng;
            match rng.u8(..10) {
                0..2 => write!(output, "{word} "),
                2..5 => write!(output, "\x1b[{}m{word}\x1b[0m ", rng.u8(31..38)),
                5..7 => write!(output, "\x1b[1;{}m{word}\x1b[0m ", rng.u8(91..98)),
                7..9 => write!(output, "\x1b[38;5;{}m{word}\x1b[39m ", rng.u8(16..)),
                _ => {
                    let [r, g, b] = [(); 3].map(|()| 75 + 60 * rng.u8(..4));
                    write!(output, "\x1b[38;2;{r};{g};{b}m{word}\x1b[39m ")
                }
            }?;
        }
        writeln!(self.output)
    }

    fn write_unicode_line(&mut self) -> fmt::Result {
        for _ in 0..self.rng.usize(4..20) {
            let words = if self.rng.u8(..3) == 0 { WORDS } else { NON_ASCII_WORDS };
            let word = self.pick_word(words);
            write!(self.output, "{word} ")?;
        }
        writeln!(self.output)
    }

    fn write_frame(&mut self) -> fmt::Result {
        let heading = "    PID USER       CPU%   MEM  LOAD                   COMMAND";
        write!(self.output, "\x1b[?25l\x1b[H\x1b[30;42m{heading:COLS$}\x1b[m")?;
        for row in 2..=ROWS {
            let pid = self.rng.u32(..99_999);
            let user = self.pick_word(WORDS);
            let load = self.rng.usize(..20);
            let cpu = self.rng.f32() * 100.0;
            let memory = self.rng.u32(..4096);
            write!(self.output, "\x1b[{row};1H{pid:7} \x1b[90m{user:10}\x1b[m{cpu:5.1} ")?;
            write!(
                self.output,
                "\x1b[36m{memory:4}M\x1b[m  [\x1b[32m{:20}\x1b[m] ",
                "|".repeat(load)
            )?;
            write!(self.output, "\x1b[1m/usr/bin/{user}\x1b[22m")?;
            for _ in 0..self.rng.usize(..10) {
                let word = self.pick_word(WORDS);
                write!(self.output, " --{word}")?;
            }
            write!(self.output, "\x1b[K")?;
        }
        write!(self.output, "\x1b[?25h")
    }

    fn write_scroll_region(&mut self) -> fmt::Result {
        let bottom_row = ROWS - 2;
        write!(self.output, "\x1b[3;{bottom_row}r\x1b[{bottom_row}H")?;
        for percent in 0..10 {
            (0..20).try_for_each(|_| self.write_log_line())?;
            write!(
                self.output,
                "\x1b7\x1b[{ROWS}H\x1b[7m Progress: {percent}0% \x1b[m\x1b[K\x1b8"
            )?;
        }
        write!(self.output, "\x1b[r")
    }
}
