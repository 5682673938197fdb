//! The JUnit reports that the verify commands write.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use super::Driver;
use crate::error::At;
use crate::proof::junit::{self, TestCase};
use crate::store::files;
use crate::{Error, Result};

const TESTS_FILE: &str = "junit-tests.json";
const MAX_REPORT_BYTES: usize = 32 * 1024 * 1024;

impl Driver<'_> {
    /// Each JUnit report with the time of its last change, which no program can set.
    pub(super) fn reports(&self) -> BTreeMap<String, (i64, i64)> {
        let folder = self.worktree.folder();
        let paths = self.session.config.verify.junit.iter().flat_map(|glob| files::matching(folder, glob));
        paths
            .filter_map(|path| {
                fs::metadata(folder.join(&path))
                    .ok()
                    .filter(|m| m.is_file())
                    .map(|m| (path, (m.ctime(), m.ctime_nsec())))
            })
            .collect()
    }

    /// Keeps the tests of the reports that the commands have just written. Any other report is left over or forged.
    pub(super) fn read_reports(&mut self, before: &BTreeMap<String, (i64, i64)>) -> Result<Option<u32>> {
        if self.session.config.verify.junit.is_empty() {
            return Ok(None);
        }
        let fresh: Vec<_> =
            self.reports().into_iter().filter(|(path, changed)| before.get(path) != Some(changed)).collect();
        if fresh.is_empty() {
            self.session
                .warn("The commands wrote no report that verify.junit matches, so no cited test is measured".into())?;
        }
        let mut tests = Vec::new();
        for (path, _) in fresh {
            let (xml, whole) = files::read_start(&self.worktree.folder().join(&path), MAX_REPORT_BYTES)?;
            let parsed = if whole {
                junit::parse(&xml)
            } else {
                Err(format!("it is over the limit of {MAX_REPORT_BYTES} bytes"))
            };
            let malformed = |cause| Error::failed(format!("The JUnit report {path} cannot be read: {cause}"));
            tests.extend(
                parsed.map_err(|cause| malformed(cause).hint("Mend the command that writes it, or verify.junit."))?,
            );
        }
        files::replace(&self.session.step_file(TESTS_FILE)?, serde_json::to_vec(&tests).unwrap_or_default())?;
        Ok(Some(self.state().steps))
    }

    pub(super) fn reported_tests(&self) -> Result<Vec<TestCase>> {
        let Some(step) = self.state().measurement.as_ref().and_then(|found| found.junit_step) else {
            return Ok(Vec::new());
        };
        let path = self.session.paths.step(step).join(TESTS_FILE);
        fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).at(&path)
    }
}
