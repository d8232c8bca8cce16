//! A single-threaded executor for the plugin's futures. Dropping a future cancels its host call.
//!
//! ```no_run
//! use std::time::Duration;
//! use witty_sdk::{clock, log, task::Task};
//!
//! let reminder = Task::new(async {
//!     clock::sleep(Duration::from_secs(60)).await;
//!     log::info("one minute has passed");
//! });
//! drop(reminder); // Cancels the task.
//! ```

use std::cell::{OnceCell, RefCell};
use std::task::{Poll, Waker};

use futures_executor::{LocalPool, LocalSpawner};
pub use futures_lite::future::{or as race, zip as join};
use futures_task::LocalSpawn;
use futures_util::future::{AbortHandle, abortable};
use slab::Slab;

use crate::bindings::witty::plugin::types::Pending;
use crate::{Result, log};

thread_local! {
    static POOL: RefCell<LocalPool> = RefCell::default();
    static SPAWNER: OnceCell<LocalSpawner> = const { OnceCell::new() };
    /// The waker of each future that is waiting for the host, indexed by token.
    static WAKERS: RefCell<Slab<Waker>> = const { RefCell::new(Slab::new()) };
}

/// Runs `future` to completion as a detached task.
pub fn spawn(future: impl Future<Output = ()> + 'static) {
    SPAWNER.with(|spawner| {
        let spawner = spawner.get().expect("the first `wake` call initializes the spawner");
        spawner.spawn_local_obj(Box::pin(future).into()).expect("the pool is never dropped");
    });
}

/// A handle to a task, which is cancelled when the handle is dropped.
#[must_use]
pub struct Task(AbortHandle);

impl Task {
    /// Spawns `future` as a cancellable task.
    pub fn new(future: impl Future<Output = ()> + 'static) -> Self {
        let (future, handle) = abortable(future);
        spawn(async { _ = future.await });
        Self(handle)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Like [`spawn`], but logs the error and aborts the plugin if `future` fails.
pub fn spawn_required(future: impl Future<Output = Result<()>> + 'static) {
    spawn(async {
        if let Err(error) = future.await {
            log::write(log::Level::Panic, &error.message);
            std::process::abort();
        }
    });
}

/// Wakes the futures that wait on `tokens`, and polls until every task is pending. The first
/// call also runs `start`.
#[doc(hidden)]
pub fn wake(tokens: Vec<u32>, start: impl FnOnce()) {
    let pool_spawner = POOL.with_borrow(LocalPool::spawner);
    let is_first_call = SPAWNER.with(|spawner| spawner.set(pool_spawner)).is_ok();
    if is_first_call {
        std::panic::set_hook(Box::new(|panic| log::write(log::Level::Panic, &panic.to_string())));
        start();
    }
    WAKERS.with_borrow(|wakers| {
        tokens.iter().filter_map(|&token| wakers.get(token as usize)).for_each(Waker::wake_by_ref);
    });
    POOL.with_borrow_mut(LocalPool::run_until_stalled);
}

/// An index into `WAKERS`, which is freed on drop.
struct Token(usize);

impl Drop for Token {
    fn drop(&mut self) {
        WAKERS.with_borrow_mut(|wakers| wakers.remove(self.0));
    }
}

/// Calls a host `poll` function each time its token is woken, until it returns `Some`.
pub(crate) async fn poll_host<T>(mut poll: impl FnMut(u32) -> Option<T>) -> T {
    let token = Token(WAKERS.with_borrow_mut(|wakers| wakers.insert(Waker::noop().clone())));
    std::future::poll_fn(|context| {
        WAKERS.with_borrow_mut(|wakers| wakers[token.0].clone_from(context.waker()));
        poll(token.0 as u32).map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

/// Waits until the host completes `pending_operation`.
pub(crate) async fn await_pending(pending_operation: Pending) -> Result<()> {
    poll_host(|token| pending_operation.poll(token)).await
}

/// Returns the output of `future`, or `None` if `cancellation` completes first.
pub(crate) async fn run_until_cancelled<T>(
    cancellation: Pending,
    future: impl Future<Output = T>,
) -> Option<T> {
    race(async { Some(future.await) }, async {
        _ = await_pending(cancellation).await;
        None
    })
    .await
}
