//! Restarts background tasks that fail, and reports failures and panics in `server status`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;
use witty_mux::Mux;

use crate::backoff::Backoff;

/// The minimum delay before a task restarts, however often clients connect.
const MIN_RESTART_DELAY: Duration = Duration::from_secs(1);
/// A failure after at least this much run time starts a new [`Backoff`].
const BACKOFF_RESET_INTERVAL: Duration = Duration::from_secs(60);

/// Installs a hook that reports every panic in this process, including those that are caught.
pub fn report_panics(mux: &Mux) {
    let problems = mux.problems.clone();
    let log_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic_info| {
        log_panic(panic_info);
        let thread = std::thread::current();
        let thread_name = thread.name().unwrap_or("unnamed");
        let cause = panic_info.to_string().replace('\n', " ");
        let message = format!("internal error: thread `{thread_name}` {cause}");
        problems.report_in_status("panic", message);
    }));
}

/// Runs the task that `create_task` returns, and a new one after each error or panic: with a
/// [`Backoff`], or when `connections` changes. The failure is reported as the problem `name`, which
/// the task clears once it has recovered.
pub fn spawn_supervised<T>(
    mux: &Arc<Mux>,
    name: &'static str,
    mut connections: watch::Receiver<()>,
    create_task: impl Fn() -> T + Send + 'static,
) where
    T: Future<Output = io::Result<!>> + Send + 'static,
{
    let problems = mux.problems.clone();
    tokio::spawn(async move {
        let mut backoff = Backoff::default();
        loop {
            let start_time = Instant::now();
            connections.mark_unchanged();
            let Err(error) = tokio::spawn(create_task())
                .await
                .unwrap_or_else(|panic| Err(io::Error::other(panic)));
            problems.report_in_status(name, format!("{name} failed and is being retried: {error}"));
            if start_time.elapsed() >= BACKOFF_RESET_INTERVAL {
                backoff = Backoff::default();
            }
            tokio::time::sleep(MIN_RESTART_DELAY).await;
            tokio::select! {
                Ok(()) = connections.changed() => {}
                () = backoff.wait_for_retry() => {}
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use witty_mux::ServerPaths;

    use super::*;

    #[tokio::test]
    async fn reports_and_restarts_panicking_task() {
        let paths = ServerPaths {
            socket: "".into(),
            helper: "".into(),
            bin_directory: "".into(),
            id_file: "".into(),
        };
        let mux = Mux::start_with_paths(paths).unwrap();
        report_panics(&mux);
        let start_count = AtomicUsize::new(0);
        let (restart_sender, mut restarts) = tokio::sync::mpsc::unbounded_channel();
        spawn_supervised(&mux, "counting", watch::channel(()).1, move || {
            let is_first = start_count.fetch_add(1, Ordering::Relaxed) == 0;
            let restart_sender = restart_sender.clone();
            async move {
                assert!(!is_first, "deliberate failure");
                restart_sender.send(()).unwrap();
                std::future::pending().await
            }
        });
        restarts.recv().await.unwrap();
        let messages = mux.problems.list_messages();
        assert!(messages[0].starts_with("counting failed"), "{messages:?}");
        assert!(messages[1].starts_with("internal error"), "{messages:?}");
    }
}
