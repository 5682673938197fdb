//! A way for tests to stop the process between any two effects.

/// In a debug build, `DIABLO_CRASH_AT=n` kills the process at the nth call.
pub fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::sync::atomic::{AtomicU32, Ordering};

        use rustix::process::{Signal, getpid, kill_process};

        static PASSED: AtomicU32 = AtomicU32::new(0);
        let number = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
        if std::env::var("DIABLO_CRASH_AT").is_ok_and(|wanted| wanted == number.to_string()) {
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}
