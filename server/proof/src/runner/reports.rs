//! The folder in which the runners of one command leave their reports.

use std::path::{Path, PathBuf};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_ecosystems::output::Results;
use diablo_ecosystems::runners::asking::{self, Selection};
use diablo_host::files;
use diablo_host::process::Process;
use tempfile::TempDir;

use crate::context::Context;

/// A longer report is passed over.
const MOST_BYTES: usize = 64 * 1024 * 1024;

pub(super) struct Reports(TempDir);

impl Reports {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("diablo-results-").tempdir();
        folder.map(Self).at(&std::env::temp_dir())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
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

    pub fn read_into(&self, results: &mut Results, context: &Context, checkout: &Path) {
        let is_report = |path: &Path| path.extension().is_some_and(|kind| kind == "json");
        let entries = std::fs::read_dir(self.0.path())
            .into_iter()
            .flatten()
            .flatten();
        let mut written: Vec<_> = entries
            .filter_map(|entry| {
                Some((
                    entry
                        .metadata()
                        .ok()
                        .filter(|found| found.is_file() && is_report(&entry.path()))?
                        .modified()
                        .ok()?,
                    entry.path(),
                ))
            })
            .collect();
        written.sort();

        for (_, path) in written {
            let (json, _) = files::read_start(&path, MOST_BYTES).unwrap_or_default();
            results.read_report(
                &context.secrets.mask(&json),
                &format!("{}/", checkout.display()),
            );
        }
    }
}
