//! A branch's changed files as text, parted into its tests and the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use diablo_base::Result;
use diablo_base::id::CommitId;
use diablo_ecosystems::languages::is_test;
use diablo_ecosystems::runners::is_runner_setting;
use diablo_ecosystems::scripts::whole_script;
use diablo_ecosystems::toolchains::is_manifest;
use diablo_ecosystems::wrong_versions::ChangedFile;
use diablo_host::git::read::Reader;
use diablo_host::threads::off_thread;

use crate::context::Context;

/// A branch that changes more is read only this far.
const MOST_FILES: usize = 500;

#[derive(Default)]
pub struct Change {
    /// What may be made wrong.
    pub product: Vec<Arc<ChangedFile>>,
    pub tests: Vec<Arc<ChangedFile>>,
}

impl Change {
    /// A new script that is the whole of one of `commands` is a test.
    pub async fn read(
        context: &Context,
        base: &CommitId,
        head: &CommitId,
        commands: &[&str],
    ) -> Result<Self> {
        let (repository, base, head) = (context.repository.clone(), base.clone(), head.clone());
        let commands: Vec<_> = commands.iter().map(|command| command.to_string()).collect();
        off_thread(&context.launcher.cancel, move |_| {
            Self::between(&repository.reader()?, &base, &head, &commands)
        })
        .await
    }

    fn between(
        reader: &Reader,
        base: &CommitId,
        head: &CommitId,
        commands: &[String],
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
            let before = reader.text(base, &path);
            let file = Arc::new(ChangedFile::new(path, before, after));

            // With one of these undone, nothing would be installed or run.
            let sets_up = is_manifest(&file.path)
                || is_runner_setting(&file.path)
                || file.path.contains(".scratch/")
                || file.path.ends_with(diablo_base::CONFIG_FILE);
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
        let inline = self.product.iter().flat_map(|file| {
            let tests = file.changed_inline_tests().into_iter();
            tests.map(|test| format!("{}\n", &file.after[test.bytes]))
        });
        self.tests
            .iter()
            .map(|file| file.added_text())
            .chain(inline)
            .collect()
    }

    /// Whether a command has the name of a test that is new or changed.
    pub fn has_a_test_named_in(&self, command: &str) -> bool {
        let inline = self
            .product
            .iter()
            .flat_map(|file| file.changed_inline_tests());
        let mut tests = self
            .tests
            .iter()
            .flat_map(|file| file.changed_blocks())
            .chain(inline);
        tests.any(|test| command.contains(test.name))
    }
}
