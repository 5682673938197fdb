//! The heartbeat: what the step in flight is doing now. It stays out of the log.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Usage;

/// Written by the run, and read by whoever watches it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Live {
    pub(crate) step: diablo_base::id::StepId,
    /// The stage and who is at work on it.
    pub label: String,
    pub(crate) started: Timestamp,
    /// The agent's current tool, or a command's latest line.
    pub(crate) activity: String,
    /// For the issue so far, this step included.
    pub usage: Usage,
    pub(crate) step_usage: Usage,
    /// When the provider is tried again.
    pub(crate) retry_at: Option<Timestamp>,
}

impl Live {
    pub(crate) fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    /// When the heartbeat was last written.
    pub(crate) fn last_beat(path: &Path) -> Option<std::time::SystemTime> {
        path.metadata().ok()?.modified().ok()
    }

    pub fn elapsed_ms(&self) -> u64 {
        Timestamp::now()
            .duration_since(self.started)
            .as_millis()
            .max(0) as u64
    }

    /// What it is doing, or how long until the provider is tried again.
    pub fn doing(&self) -> String {
        match self.retry_at {
            Some(at) => format!(
                "next try at {}, in {}",
                at.to_zoned_datetime(jiff::tz::TimeZone::system())
                    .strftime("%H:%M"),
                diablo_base::text::duration(
                    at.duration_since(Timestamp::now()).as_millis().max(0) as u64
                )
            ),
            None => self.activity.clone(),
        }
    }
}
