//! The step in flight, as the parts that work for it share it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use diablo_base::error::At;
use diablo_base::id::StepId;
use diablo_base::text::headline;
use diablo_proof::Watcher;
use jiff::Timestamp;

use super::live::Live;
use super::project::step_folder;
use crate::{Result, Usage};

/// Where the step's files go, what it is doing, and the warnings that wait for the log.
#[derive(Clone)]
pub(crate) struct CurrentStep {
    /// The or the errand's own.
    folder: PathBuf,
    shared: Arc<Mutex<Shared>>,
    part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Step,
    /// The run on the base, which goes on beside the steps.
    Base,
    /// An errand has no steps.
    Whole,
}

#[derive(Default)]
struct Shared {
    /// Work between two steps files its output under the earlier one.
    latest: StepId,
    live: Live,
    /// Stands before each activity of the step.
    progress: String,
    warnings: Vec<String>,
    caveats: Vec<String>,
}

impl CurrentStep {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            shared: Arc::default(),
            part: Part::Step,
        }
    }

    /// Its files have a folder of their own, and it shows what it does only between steps.
    pub fn for_base(&self) -> Self {
        Self {
            part: Part::Base,
            ..self.clone()
        }
    }

    pub fn for_errand(&self) -> Self {
        Self {
            part: Part::Whole,
            ..self.clone()
        }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn id(&self) -> StepId {
        self.shared().latest
    }

    pub fn set_id(&self, step: StepId) {
        self.shared().latest = step;
    }

    /// `usage` is the so far.
    pub fn begin(&self, step: StepId, label: String, usage: Usage) {
        self.shared().progress.clear();
        self.shared().live = Live {
            step,
            label,
            started: Timestamp::now(),
            usage,
            ..Live::default()
        };
    }

    /// A file in the step's folder.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let folder = match self.part {
            Part::Step => step_folder(&self.folder, self.id()),
            Part::Base => self.folder.join("base"),
            Part::Whole => self.folder.clone(),
        };
        std::fs::create_dir_all(&folder)
            .at(&folder)
            .map(|()| folder.join(name))
    }

    pub fn live(&self) -> Live {
        self.shared().live.clone()
    }

    pub fn doing(&self, activity: &str) {
        let Shared { live, progress, .. } = &mut *self.shared();
        if self.part != Part::Base || live.step == StepId::default() {
            live.activity = headline(&format!("{progress}{activity}"), 160);
        }
    }

    pub fn retry_at(&self, time: Option<Timestamp>) {
        self.shared().live.retry_at = time;
    }

    pub fn spend(&self, usage: Usage) {
        let live = &mut self.shared().live;
        live.usage += usage;
        live.step_usage += usage;
    }

    pub fn step_usage(&self) -> Usage {
        self.shared().live.step_usage
    }

    /// It reaches the log before the next event does.
    pub fn warn(&self, text: impl Into<String>) {
        self.shared().warnings.push(text.into());
    }

    pub fn add_caveats(&self, caveats: Vec<String>) {
        self.shared().caveats.extend(caveats);
    }

    pub fn take_caveats(&self) -> Vec<String> {
        std::mem::take(&mut self.shared().caveats)
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.shared().warnings)
    }
}

impl Watcher for CurrentStep {
    fn log(&self) -> Result<PathBuf> {
        self.file("output.log")
    }

    fn doing(&self, activity: &str) {
        self.doing(activity);
    }

    fn counting(&self, progress: &str) {
        self.shared().progress = format!("{progress} · ");
    }

    fn warn(&self, text: String) {
        self.warn(text);
    }
}
