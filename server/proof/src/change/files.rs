//! A branch's changed files as text, parted into its tests and the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use diablo_base::Result;
use diablo_base::id::CommitId;
use diablo_ecosystems::definitions::{Definition, Kind};
use diablo_ecosystems::languages;
use diablo_ecosystems::output::own_name;
use diablo_ecosystems::runners::is_runner_setting;
use diablo_ecosystems::scripts::whole_script;
use diablo_ecosystems::toolchains::is_manifest;
use diablo_ecosystems::wrong_versions::ChangedFile;
use diablo_host::git::read::Reader;
use diablo_host::threads::off_thread;

use super::test_files::TestFiles;
use crate::context::Context;
use crate::memory::collected;

/// Past this many, changed files that are not code are left out.
const MOST_OTHER_FILES: usize = 500;

fn is_an_agents_setting(path: &str) -> bool {
    diablo_base::pattern!(r"^\.(?:claude|codex|cursor|gemini|pi)/[^/]*\.(?:json|toml)$")
        .is_match(path)
}

#[derive(Default)]
pub struct Change {
    /// What may be made wrong.
    pub product: Vec<Arc<ChangedFile>>,
    pub tests: Vec<Arc<ChangedFile>>,
    /// Code that cannot be made wrong, each with why.
    pub unexamined: Vec<(String, &'static str)>,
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
        let (globs, collected) = (context.settings.tests.clone(), collected::known(context));
        off_thread(&context.launcher.cancel, move |_| {
            let reader = repository.reader()?;
            let tests = TestFiles::new(&globs, reader.paths(&head))
                .with_collected(collected, &reader, &head);
            Self::between(&reader, &base, &head, &commands, &tests)
        })
        .await
    }

    fn between(
        reader: &Reader,
        base: &CommitId,
        head: &CommitId,
        commands: &[String],
        tests: &TestFiles,
    ) -> Result<Self> {
        let scripts: Vec<_> = commands
            .iter()
            .filter_map(|command| whole_script(command))
            .collect();
        let mut change = Self::default();

        let mut paths = reader.changed_paths(base, head)?;
        let mut others = 0..MOST_OTHER_FILES;
        let is_test = |path: &str| tests.has(path);
        let is_code =
            |path: &str| languages::is_code(path, "") && !languages::is_generated(path, "");
        paths.retain(|path| is_code(path) || others.next().is_some());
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

        let submodules = reader.text(head, ".gitmodules").unwrap_or_default();
        for path in paths {
            let after = match reader.text(head, &path) {
                Some(text) if !text.is_empty() && !text.contains(['\0', '\u{fffd}']) => text,
                Some(text)
                    if is_code(&path) && !is_test(&path) && reader.size(head, &path) > Some(0) =>
                {
                    change.unexamined.push((
                        path,
                        if text.is_empty() {
                            "is too large"
                        } else {
                            "is not UTF-8"
                        },
                    ));
                    continue;
                }
                // Its one wrong version is that it is not there.
                Some(_) if !is_code(&path) && !reader.holds(base, &path) => String::new(),
                None if submodules
                    .lines()
                    .any(|line| line.trim_end().ends_with(&format!("= {path}"))) =>
                {
                    change.unexamined.push((path, "is a submodule"));
                    continue;
                }
                _ => continue,
            };
            let before = reader.text(base, &path);
            let file = Arc::new(ChangedFile::new(path, before, after));

            // With one of these undone, nothing would be installed or run.
            let sets_up = is_manifest(&file.path)
                || is_runner_setting(&file.path)
                || file.path.contains(".scratch/")
                || is_an_agents_setting(&file.path)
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

    /// Whether a runner's name for a test is that of one that is new or changed.
    pub fn has_test(&self, test: &str) -> bool {
        !self.new_among([test].into_iter()).is_empty()
    }

    /// The same for many names, at the cost of one.
    pub fn new_among<'t>(&self, tests: impl Iterator<Item = &'t str>) -> BTreeSet<&'t str> {
        let blocks: Vec<_> = self.changed_tests().collect();
        let is_new = |test: &&str| {
            let own = own_name(test);
            blocks.iter().any(|block| {
                own == block.name || (block.kind == Kind::Titled && test.ends_with(block.name))
            })
        };
        tests.filter(is_new).collect()
    }

    /// Whether a command has the name of a test that is new or changed.
    pub fn has_a_test_named_in(&self, command: &str) -> bool {
        self.changed_tests().any(|test| command.contains(test.name))
    }

    pub fn new_test_names(&self) -> Vec<&str> {
        self.changed_tests().map(|test| test.name).collect()
    }

    fn changed_tests(&self) -> impl Iterator<Item = Definition<'_>> {
        let in_files = self.tests.iter().flat_map(|file| file.changed_blocks());
        let inline = self
            .product
            .iter()
            .flat_map(|file| file.changed_inline_tests());
        in_files.chain(inline)
    }
}
