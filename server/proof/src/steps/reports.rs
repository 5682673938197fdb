//! The JUnit reports that the verify commands write.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use diablo_base::evidence::TestCase;
use diablo_base::{Error, Result};
use diablo_ecosystems::junit;
use diablo_host::files;

use crate::context::Context;

const MAX_REPORT_BYTES: usize = 32 * 1024 * 1024;

/// The time of each report's last change, which no program can set.
type Stamps = BTreeMap<String, (i64, i64)>;

/// The reports of a checkout as they were before the commands ran.
pub(super) struct Reports<'a> {
    context: &'a Context,
    folder: &'a Path,
    before: Stamps,
}

impl<'a> Reports<'a> {
    pub fn before_commands(context: &'a Context, folder: &'a Path) -> Self {
        Self {
            context,
            folder,
            before: stamps(&context.settings.junit, folder),
        }
    }

    /// The tests of the reports that the commands have just written. Any other report is left over
    /// or forged. None if there is no such report.
    pub fn fresh(&self) -> Result<Option<Vec<TestCase>>> {
        let mut fresh = stamps(&self.context.settings.junit, self.folder);
        fresh.retain(|path, changed| self.before.get(path) != Some(changed));

        let mut tests = Vec::new();
        for path in fresh.keys() {
            tests.extend(read(self.folder, path)?);
        }
        Ok((!fresh.is_empty()).then_some(tests))
    }
}

fn stamps(globs: &[String], folder: &Path) -> Stamps {
    let paths = globs.iter().flat_map(|glob| files::matching(folder, glob));
    let stamped = paths.filter_map(|path| {
        let file = fs::metadata(folder.join(&path))
            .ok()
            .filter(fs::Metadata::is_file)?;
        Some((path, (file.ctime(), file.ctime_nsec())))
    });
    stamped.collect()
}

fn read(folder: &Path, path: &str) -> Result<Vec<TestCase>> {
    let parsed = match files::read_start(&folder.join(path), MAX_REPORT_BYTES)? {
        (xml, true) => junit::parse(&xml),
        (_, false) => Err(format!("it is over the limit of {MAX_REPORT_BYTES} bytes")),
    };
    parsed.map_err(|cause| {
        Error::failed(format!("The JUnit report {path} cannot be read: {cause}"))
            .hint("Fix the command that writes it, or verify.junit.")
    })
}
