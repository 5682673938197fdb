//! The folder in which the runners of one command leave their reports.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_ecosystems::runners::asking::{self, Selection};
use diablo_host::files;
use diablo_host::process::Process;
use tempfile::TempDir;

use super::printout::Printout;
use super::taps;
use crate::context::Context;

/// A longer report is passed over.
const MOST_BYTES: usize = 64 * 1024 * 1024;

pub(super) struct Reports(TempDir);

impl Reports {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("diablo-results-").tempdir();
        folder.map(Self).at(&std::env::temp_dir())
    }

    /// A folder for what a person should see.
    pub fn for_evidence(&self) -> Result<PathBuf> {
        let folder = self.0.path().join("evidence");
        std::fs::create_dir(&folder).at(&folder).map(|()| folder)
    }

    pub fn asked_of(
        &self,
        process: Process,
        context: &Context,
        checkout: &Path,
        selection: Option<&Selection>,
    ) -> Result<Process> {
        let (folder, environment) = (self.0.path(), &context.launcher.environment);
        let Some(hooks) = &environment.hooks else {
            return Ok(process);
        };

        let (own, unique) = (
            environment.variables(checkout),
            folder.file_name().unwrap_or_default(),
        );
        let variables = asking::variables(
            &hooks.to_string_lossy(),
            &unique.to_string_lossy(),
            |name| own.get(name),
        );
        let mut variables = Vec::from(variables.map(|(name, value)| (name.to_owned(), value)));
        let mut process = process.env(asking::RESULTS, folder).writing(folder);
        if let Some(selection) = selection {
            let file = folder.join("asked/selection.json");
            files::replace(&file, serde_json::json!(selection).to_string())?;
            process = process.env(asking::SELECTION, file);
            variables.extend(selection.variables(&hooks.to_string_lossy(), |name| own.get(name)));
        }
        Ok(variables
            .into_iter()
            .fold(process, |process, (name, value)| process.env(&name, value)))
    }

    /// What runners reported and taps copied, in the order in which it was written.
    pub fn read_into(&self, printout: &mut Printout, context: &Context, checkout: &Path) {
        let entries = std::fs::read_dir(self.0.path()).into_iter().flatten();
        // A model's code may have put a link or a FIFO there.
        let plain = entries.flatten().filter_map(|entry| {
            let found = entry.metadata().ok().filter(Metadata::is_file)?;
            Some((found.modified().ok()?, entry.path()))
        });

        let (mut printed, mut has_bad_status) = (String::new(), false);
        let root = format!("{}/", checkout.display());
        for (_, path) in BTreeSet::from_iter(plain) {
            let (text, _) = files::read_start(&path, MOST_BYTES).unwrap_or_default();
            let text = context.secrets.mask(&text);
            match path.extension().and_then(OsStr::to_str) {
                Some("json") => printout.results.read_report(&text, &root),
                Some("printed") => printed += &text,
                Some("status") => has_bad_status |= text.trim() != "0",
                _ => {}
            }
        }
        taps::read_into(printout, &printed, has_bad_status);
    }
}
