//! A file that a branch changed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

use crate::definitions::{Definition, Kind, blocks_in};
use crate::languages;
use crate::syntax::Source;

/// A hunk's lines before and after, counted from 0.
pub(super) type Hunk = (Range<usize>, Range<usize>);

#[derive(Debug, Clone)]
pub struct ChangedFile {
    pub path: String,
    /// None for a new file.
    pub before: Option<String>,
    pub after: String,
    hunks: OnceLock<Vec<Hunk>>,
}

impl ChangedFile {
    pub fn new(path: String, before: Option<String>, after: String) -> Self {
        Self {
            path,
            before,
            after,
            hunks: OnceLock::new(),
        }
    }

    pub fn is_document(&self) -> bool {
        languages::is_document(&self.path)
    }

    pub fn has_a_grammar(&self) -> bool {
        languages::of(&self.path, &self.after).is_some()
    }

    pub fn is_generated(&self) -> bool {
        languages::is_generated(&self.path, &self.after)
    }

    /// Source in any language, as opposed to prose, data and settings.
    pub fn is_code(&self) -> bool {
        languages::is_code(&self.path, &self.after) && !self.is_document() && !self.is_generated()
    }

    /// Whether it is source with functions, and more changed than the tests inside it.
    pub fn may_change_functions(&self) -> bool {
        let without_tests = |text: &str| {
            let source = Source::parse(&self.path, text);
            let tests = source.map(|source| source.outline().inline_tests_at_top());
            let mut rest = text.to_owned();
            for test in tests.into_iter().flatten().rev() {
                rest.replace_range(test, "");
            }
            rest
        };
        let before = self.before.as_deref().map(without_tests);
        let rest = Self::new(self.path.clone(), before, without_tests(&self.after));
        rest.is_code() && !blocks_in(&rest.path, &rest.after).is_empty() && !rest.is_same_code()
    }

    /// Whether it is source in which only comments and layout changed, so no test could notice.
    pub fn is_same_code(&self) -> bool {
        let structure = |text| {
            let source = Source::parse(&self.path, text).filter(Source::is_sound)?;
            Some(source.structure())
        };
        let before = self.before.as_deref().and_then(structure);
        before.is_some() && before == structure(&self.after)
    }

    /// A line's ending is no change.
    pub(super) fn hunks(&self) -> &[Hunk] {
        self.hunks.get_or_init(|| {
            let before: Vec<_> = self.before.as_deref().unwrap_or_default().lines().collect();
            let after: Vec<_> = self.after.lines().collect();
            let diff = TextDiff::configure()
                .timeout(Duration::from_secs(2))
                .diff_slices(&before, &after);

            let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
            changes.map(|op| (op.old_range(), op.new_range())).collect()
        })
    }

    /// The lines, counted from 0, that are new or differ from the base.
    pub(super) fn changed_lines(&self) -> BTreeSet<usize> {
        self.hunks()
            .iter()
            .flat_map(|(_, new)| new.clone())
            .collect()
    }

    /// The changed lines and those next to them, counted from 1.
    pub fn touched_lines(&self) -> Vec<usize> {
        let hunks = self.hunks().iter();
        hunks.flat_map(|(_, new)| new.start..=new.end + 1).collect()
    }

    /// Counted from 1.
    pub fn first_changed_line(&self) -> Option<u32> {
        self.hunks().first().map(|(_, new)| new.start as u32 + 1)
    }

    /// The new and changed lines as one text.
    pub fn added_text(&self) -> String {
        let changed = self.changed_lines();
        let lines = self.after.split_inclusive('\n').enumerate();
        lines
            .filter(|(number, _)| changed.contains(number))
            .map(|(_, line)| line)
            .collect()
    }

    /// The tests, suites and functions with a line that is new or changed.
    pub fn changed_blocks(&self) -> Vec<Definition<'_>> {
        let (mut blocks, changed) = (blocks_in(&self.path, &self.after), self.changed_lines());
        blocks.retain(|one| changed.range(one.lines.clone()).next().is_some());
        blocks
    }

    /// Those among them that are tests inside a source file.
    pub fn changed_inline_tests(&self) -> Vec<Definition<'_>> {
        let language = languages::of(&self.path, &self.after);
        let may_have_them = language.is_some_and(|language| !language.tests.inline.is_empty());
        let blocks = may_have_them
            .then(|| self.changed_blocks())
            .into_iter()
            .flatten();
        blocks.filter(|one| one.kind == Kind::InlineTest).collect()
    }
}
