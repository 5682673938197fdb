//! Publishes what the step in flight is doing, and notices a request to cancel.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::commands::Observer;
use crate::store::files;
use crate::text::headline;
use crate::{Live, Paths, Update, Usage};

const BEAT: Duration = Duration::from_millis(100);
/// The file's time tells the next run how long a killed one lived.
const BEATS_PER_WRITE: u32 = 50;
pub(super) const LONGEST_SILENCE: Duration = BEAT.saturating_mul(BEATS_PER_WRITE);

pub(super) struct Pulse {
    live: Arc<Mutex<Live>>,
    task: JoinHandle<()>,
}

fn open(live: &Mutex<Live>) -> MutexGuard<'_, Live> {
    live.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pulse {
    pub fn start(paths: &Paths, cancel: CancellationToken, observer: Observer) -> Self {
        let live = Arc::<Mutex<Live>>::default();
        let (shared, paths) = (live.clone(), paths.clone());
        let task = tokio::spawn(async move {
            let mut published = Live::default();
            for beat in 1.. {
                tokio::time::sleep(BEAT).await;
                if paths.cancel_request().exists() {
                    cancel.cancel();
                }
                let now = open(&shared).clone();
                if now != published || (beat % BEATS_PER_WRITE == 0 && now != Live::default()) {
                    let _ = files::replace(&paths.live(), serde_json::to_vec(&now).unwrap_or_default());
                    observer(Update::Live(now.clone()));
                    published = now;
                }
            }
        });
        Self { live, task }
    }

    pub fn begin(&self, step: u32, label: String, usage: Usage) {
        *open(&self.live) = Live { step, label, started: Timestamp::now(), usage, ..Live::default() };
    }

    pub fn doing(&self, activity: &str) {
        open(&self.live).activity = headline(activity, 160);
    }

    pub fn retry_at(&self, time: Option<Timestamp>) {
        open(&self.live).retry_at = time;
    }

    pub fn spend(&self, usage: Usage) {
        let mut live = open(&self.live);
        live.usage += usage;
        live.step_usage += usage;
    }

    pub fn step_usage(&self) -> Usage {
        open(&self.live).step_usage
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.task.abort();
    }
}
