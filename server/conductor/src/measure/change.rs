//! A branch's changed files as text, parted into its tests and the rest.

use std::collections::BTreeSet;

use diablo_core::id::CommitId;
use diablo_core::proof::scripts::whole_script;
use diablo_core::proof::test_files::{is_runner_setting, is_test};
use diablo_core::wrong_versions::ChangedFile;

use crate::Result;
use crate::git::read::Reader;
use crate::workspace::ecosystems::manifest_kind;

/// A branch that changes more is read only this far.
const MOST_FILES: usize = 500;

#[derive(Default)]
pub(crate) struct Change {
    /// What may be made wrong.
    pub product: Vec<ChangedFile>,
    pub tests: Vec<ChangedFile>,
}

impl Change {
    /// A new script that is the whole of one of `commands` is a test.
    pub fn between(
        reader: &Reader,
        base: &CommitId,
        head: &CommitId,
        commands: &[&str],
    ) -> Result<Self> {
        let scripts: Vec<_> = commands
            .iter()
            .filter_map(|command| whole_script(command))
            .collect();
        let mut change = Self::default();

        let mut paths = reader.changed_paths(base, head)?;
        paths.truncate(MOST_FILES);
        let deleted = paths.iter().filter(|path| !reader.holds(head, path));
        let deleted: BTreeSet<_> = deleted.filter_map(|path| reader.blob(base, path)).collect();
        // A file that was only moved has no new line.
        paths.retain(|path| {
            is_test(path)
                || reader.holds(base, path)
                || reader
                    .blob(head, path)
                    .is_none_or(|blob| !deleted.contains(&blob))
        });

        for path in paths {
            let is_text = |text: &String| !text.is_empty() && !text.contains(['\0', '\u{fffd}']);
            let Some(after) = reader.text(head, &path).filter(is_text) else {
                continue;
            };
            let file = ChangedFile {
                before: reader.text(base, &path),
                path,
                after,
            };

            // With one of these undone, nothing would be installed or run.
            let sets_up = manifest_kind(&file.path).is_some()
                || is_runner_setting(&file.path)
                || file.path.contains(".scratch/")
                || file.path.ends_with(diablo_core::config::FILE_NAME);
            if is_test(&file.path) || (file.before.is_none() && scripts.contains(&file.path)) {
                change.tests.push(file);
            } else if !sets_up && !file.is_same_code() {
                change.product.push(file);
            }
        }
        Ok(change)
    }

    /// The new and changed lines of its tests, inline ones included.
    pub fn new_test_text(&self) -> String {
        let inline = self
            .product
            .iter()
            .filter(|file| file.path.ends_with(".rs"))
            .map(|file| {
                let added = file.added_text();
                added
                    .find("#[test]")
                    .map(|at| added[at..].to_owned())
                    .unwrap_or_default()
            });
        self.tests
            .iter()
            .map(ChangedFile::added_text)
            .chain(inline)
            .collect()
    }
}
