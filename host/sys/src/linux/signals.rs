//! Signal masks and dispositions, which a process inherits across `exec`.

use std::mem::MaybeUninit;
use std::ptr;

/// Restores the default disposition of SIGCHLD. While it is ignored, the kernel discards the exit
/// status of every child.
pub fn reset_sigchld() {
    set_disposition(libc::SIGCHLD, libc::SIG_DFL);
}

/// Ignores SIGPIPE again. A failed `exec` leaves it at its default disposition, which is fatal.
pub fn ignore_broken_pipes() {
    set_disposition(libc::SIGPIPE, libc::SIG_IGN);
}

/// Makes a write beyond `RLIMIT_FSIZE` fail with `EFBIG`, rather than terminate the process.
pub fn ignore_sigxfsz() {
    set_disposition(libc::SIGXFSZ, libc::SIG_IGN);
}

/// Unblocks every signal and restores its default disposition, for a program that is about to start.
pub fn reset_all_signals() {
    for signal in 1..=libc::SIGRTMAX() {
        // glibc's `posix_spawn` ignores its two reserved signals, which its `signal` refuses to reset.
        // SAFETY: an all-zero kernel `sigaction` is `SIG_DFL`, and the null output is optional.
        unsafe {
            libc::syscall(
                libc::SYS_rt_sigaction,
                signal,
                [0_u64; 4].as_ptr(),
                0_usize,
                size_of::<u64>(),
            )
        };
    }
    unblock_signals();
}

/// Empties this thread's signal mask. Discards pending signals first, so that a signal sent long
/// before a restart does not terminate the restarted server.
pub fn unblock_signals() {
    let mut signals = MaybeUninit::uninit();
    let zero_timeout = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `sigfillset` initializes `signals`, and the null pointers are optional outputs.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        while libc::sigtimedwait(signals.as_ptr(), ptr::null_mut(), &zero_timeout) > 0 {}
        libc::pthread_sigmask(libc::SIG_UNBLOCK, signals.as_ptr(), ptr::null_mut());
    }
}

fn set_disposition(signal: libc::c_int, disposition: libc::sighandler_t) {
    // SAFETY: the callers pass only `SIG_DFL` and `SIG_IGN`, which run no handler.
    unsafe { libc::signal(signal, disposition) };
}
