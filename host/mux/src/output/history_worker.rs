//! A thread pool that decodes history outside the PTY thread and the plugin threads.

use std::num::NonZero;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use witty_term::TextReader;

/// A runtime of which only the blocking pool is used: a FIFO queue whose threads exit when idle.
/// The pool uses at most half of the cores, so that large reads do not starve other work.
static WORKERS: LazyLock<Runtime> = LazyLock::new(|| {
    let core_count = std::thread::available_parallelism().map_or(1, NonZero::get);
    Builder::new_current_thread()
        .max_blocking_threads(core_count.div_ceil(2))
        .thread_name("history")
        .build()
        .expect("a runtime without drivers acquires no resources")
});

/// Reads the next chunk of `reader` on a worker, and calls `process_chunk` there. Each reader has
/// one chunk queued at a time, so readers are served round-robin.
pub fn spawn_chunk_read<T: Send + 'static>(
    mut reader: TextReader,
    process_chunk: impl FnOnce(String) -> T + Send + 'static,
) -> JoinHandle<(TextReader, T)> {
    WORKERS.spawn_blocking(move || {
        let result = process_chunk(reader.read_chunk());
        (reader, result)
    })
}
