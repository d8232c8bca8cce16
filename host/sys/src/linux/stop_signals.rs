//! The signals that stop the server. None is lost across the `exec` of a restart.
//!
//! Only the main thread handles a stop signal; other threads forward it with `tgkill`. While the
//! main thread blocks the signals they stay pending, and `exec` preserves its mask and pending set.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::OnceLock;
use std::{io, ptr};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

const STOP_SIGNALS: [libc::c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// An eventfd that is readable from the first stop signal on.
static STOP_EVENT: OnceLock<OwnedFd> = OnceLock::new();

/// Handles and unblocks the stop signals. With `honors_nohup`, an ignored SIGHUP stays ignored.
pub fn install_stop_handlers(honors_nohup: bool) -> io::Result<()> {
    let event = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
    STOP_EVENT.get_or_init(|| event);
    for signal in STOP_SIGNALS {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe {
            let handler = handle_stop_signal as extern "C" fn(libc::c_int);
            let previous_handler = libc::signal(signal, handler as libc::sighandler_t);
            if honors_nohup && signal == libc::SIGHUP && previous_handler == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
    change_mask(libc::SIG_UNBLOCK);
    Ok(())
}

extern "C" fn handle_stop_signal(signal: libc::c_int) {
    // SAFETY: these calls take no pointers, and `errno` is this thread's own.
    unsafe {
        let errno = *libc::__errno_location();
        let pid = libc::getpid();
        if libc::gettid() != pid {
            libc::syscall(libc::SYS_tgkill, pid, pid, signal);
        } else if let Some(event) = STOP_EVENT.get() {
            _ = rustix::io::write(event, &1u64.to_ne_bytes());
        }
        *libc::__errno_location() = errno;
    }
}

fn get_stop_event() -> &'static OwnedFd {
    STOP_EVENT.get().expect("`install_stop_handlers` runs first")
}

/// Returns a future that completes once a stop signal has arrived, even before this call.
pub fn wait_for_stop_signal() -> io::Result<impl Future<Output = ()>> {
    // SAFETY: a descriptor in a static stays open.
    let event =
        unsafe { AsyncFd::register_with_interest(get_stop_event().as_fd(), Interest::READABLE) }?;
    Ok(async move { _ = event.readable().await })
}

/// Calls `exec` on the main thread with the stop signals blocked, unless one has arrived already.
pub fn exec_unless_stopping(exec: impl FnOnce() -> io::Error) -> io::Error {
    change_mask(libc::SIG_BLOCK);
    let mut events = [PollFd::new(get_stop_event(), PollFlags::IN)];
    let is_stopping = poll(&mut events, Some(&Timespec::default())) == Ok(1);
    let error =
        if is_stopping { io::Error::other("a signal is stopping the server") } else { exec() };
    change_mask(libc::SIG_UNBLOCK);
    error
}

fn change_mask(operation: libc::c_int) {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initializes `signals`, and the previous mask is an optional output.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        for signal in STOP_SIGNALS {
            libc::sigaddset(signals.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(operation, signals.as_ptr(), ptr::null_mut());
    }
}
