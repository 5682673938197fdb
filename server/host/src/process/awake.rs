//! A clock that stands still while the machine sleeps or the process is stopped.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(250);
/// A longer gap between two readings was spent asleep.
const LONGEST_GAP: Duration = Duration::from_secs(2);

/// Each reading moves the clock on, so the first after a sleep already leaves the sleep out.
fn now() -> Duration {
    static CLOCK: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(TICK);
                now();
            }
        });
        Mutex::new((Instant::now(), Duration::ZERO))
    });

    let (read_at, awake) = &mut *CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let gap = std::mem::replace(read_at, Instant::now()).elapsed();
    *awake += if gap > LONGEST_GAP { TICK } else { gap };
    *awake
}

#[derive(Debug, Clone, Copy)]
pub struct Stopwatch(Duration);

impl Stopwatch {
    pub fn start() -> Self {
        Self(now())
    }

    pub fn elapsed(self) -> Duration {
        now().saturating_sub(self.0)
    }
}

/// None once `limit` has been spent awake.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let (watch, mut work) = (Stopwatch::start(), std::pin::pin!(work));
    loop {
        match tokio::time::timeout(limit.saturating_sub(watch.elapsed()), &mut work).await {
            Ok(done) => return Some(done),
            Err(_) if watch.elapsed() >= limit => return None,
            Err(_) => {}
        }
    }
}
