//! Publishes what the step in flight is doing, and notices a request to cancel.

use std::sync::Arc;
use std::time::Duration;

use diablo_base::secrets::Secrets;
use diablo_host::files;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::store::step::CurrentStep;
use crate::{Live, Paths};

const BEAT: Duration = Duration::from_millis(100);
/// The file's time tells the next run how long a killed one lived.
const BEATS_PER_WRITE: u32 = 50;
pub(super) const LONGEST_SILENCE: Duration = BEAT.saturating_mul(BEATS_PER_WRITE);

/// It beats until it is dropped.
pub(crate) struct Heartbeat(JoinHandle<()>);

impl Heartbeat {
    /// An issue's `paths` let other processes watch and cancel it.
    pub fn start(
        step: CurrentStep,
        secrets: Arc<Secrets>,
        cancel: CancellationToken,
        paths: Option<Paths>,
        show: impl Fn(Live) + Send + 'static,
    ) -> Self {
        Self(tokio::spawn(async move {
            let mut published = Live::default();
            for beat in 1.. {
                tokio::time::sleep(BEAT).await;
                if paths
                    .as_ref()
                    .is_some_and(|paths| paths.cancel_request().exists())
                {
                    cancel.cancel();
                }

                let now = secrets.mask_inside(step.live()).unwrap_or_default();
                if now != published || (beat % BEATS_PER_WRITE == 0 && now != Live::default()) {
                    if let Some(paths) = &paths {
                        let _ = files::replace(
                            &paths.live(),
                            serde_json::to_vec(&now).unwrap_or_default(),
                        );
                    }
                    show(now.clone());
                    published = now;
                }
            }
        }))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.0.abort();
    }
}
