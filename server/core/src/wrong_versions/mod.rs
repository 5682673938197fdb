//! Wrong versions of a change: small edits to its own lines that a real test would notice.

mod assertions;
mod edits;
mod hunks;
mod languages;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::text::headline;
pub use assertions::assert_nothing;
use languages::Language;
use syntax::Source;

/// A file that a branch changed.
#[derive(Debug, Clone)]
pub struct ChangedFile {
    pub path: String,
    /// None for a new file.
    pub before: Option<String>,
    pub after: String,
}

/// A wrong version of one line, as people and models are shown it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WrongVersion {
    pub path: String,
    /// Counted from 1, in the branch's version of the file.
    pub line: u32,
    pub original: String,
    /// Empty where the code was dropped.
    pub replacement: String,
}

impl WrongVersion {
    /// What was done, without the place.
    pub fn change(&self) -> String {
        match (self.original.as_str(), self.replacement.as_str()) {
            (original, "") => format!("`{original}` removed"),
            ("", replacement) => format!("`{replacement}` put back"),
            (original, replacement) => format!("`{original}` changed to `{replacement}`"),
        }
    }
}

impl std::fmt::Display for WrongVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.change())
    }
}

/// A wrong version with the means to make it.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub shown: WrongVersion,
    /// None removes the file.
    edit: Option<(Range<usize>, String)>,
    /// Lower is likelier to matter.
    rank: u8,
    pub nature: Nature,
}

/// What a probe's failure or success on a version can be taken to mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Another value of the same type, so whatever goes wrong is for the test to notice.
    SameType,
    /// It may leave a value missing or of the wrong type, which brings down any test.
    MayMistype,
    /// The same, and it is the old code, which after a refactor is not wrong.
    OldCode,
}

/// The wrong versions of one changed line, the likeliest to matter first.
#[derive(Debug, Clone)]
pub struct Line<'a> {
    pub file: &'a ChangedFile,
    pub versions: Vec<Candidate>,
}

impl ChangedFile {
    /// Prose changes no behaviour, so no test is expected to notice it.
    pub fn is_document(&self) -> bool {
        let form = pattern!(
            r"(?xi) \.(?:mdx?|markdown|rst|txt|adoc|svg)$ | (?:^|/)(?:docs?|examples?|\.github)/
              | (?:^|/)(?:readme|licen[sc]e|changelog|changes|authors|notice|\.[a-z]+ignore)$"
        );
        form.is_match(&self.path)
    }

    /// Whether it is in a language whose syntax Diablo knows.
    pub fn is_source(&self) -> bool {
        Language::of(&self.path, &self.after).is_some() && !self.is_document()
    }

    /// Source in any language, as opposed to prose, data and settings.
    pub fn is_code(&self) -> bool {
        let others = pattern!(
            r"\.(?:c|h|cc|cpp|hpp|cs|rb|php|kt|swift|scala|exs?|lua|p[lm]|dart|zig|hs|ml|vue|svelte)$"
        );
        (self.is_source() || others.is_match(&self.path))
            && !self.is_document()
            && !self.is_generated()
    }

    /// A tool wrote it, so its lines are nobody's to test or to read.
    pub fn is_generated(&self) -> bool {
        let by_name = pattern!(
            r"(?x) (?:^|/)(?:vendor|node_modules|third_party|dist)/ | [.-]lock(?:\.\w+)?$ | go\.sum$
              | \.(?:min\.\w+|map|snap|pb\.go|d\.[cm]?ts)$ | _pb2\.py$ | (?:^|[/._-])generated[/._-]"
        );
        let start = &self.after[..self.after.floor_char_boundary(500)];
        by_name.is_match(&self.path) || pattern!(r"DO NOT EDIT|@generated").is_match(start)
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

    /// The lines, counted from 0, that are new or differ from the base.
    fn changed_lines(&self) -> BTreeSet<usize> {
        hunks::between(self)
            .into_iter()
            .flat_map(|(_, new)| new)
            .collect()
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
}

impl Candidate {
    /// The file's whole text. None if this version removes the file.
    pub fn text(&self, file: &ChangedFile) -> Option<String> {
        let (span, replacement) = self.edit.as_ref()?;
        Some(
            [
                &file.after[..span.start],
                replacement,
                &file.after[span.end..],
            ]
            .concat(),
        )
    }

    /// False if the edit has broken the syntax, so that trying it would only waste a run.
    pub fn parses(&self, file: &ChangedFile) -> bool {
        let is_sound =
            |text: &str| Source::parse(&file.path, text).is_none_or(|source| source.is_sound());
        self.text(file).is_none_or(|text| is_sound(&text)) || !is_sound(&file.after)
    }

    fn replacing(
        file: &ChangedFile,
        line: usize,
        span: Range<usize>,
        text: String,
        rank: u8,
    ) -> Self {
        let whole = &file.after;
        let start = whole[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let end = match whole[span.clone()].ends_with('\n') || span.is_empty() {
            true => span.end,
            false => whole[span.end..]
                .find('\n')
                .map_or(whole.len(), |at| span.end + at),
        };

        let replacement = [&whole[start..span.start], &text, &whole[span.end..end]].concat();
        let shown = WrongVersion {
            path: file.path.clone(),
            line: line as u32 + 1,
            original: headline(&whole[start..end], 200),
            replacement: headline(&replacement, 200),
        };
        Self {
            shown,
            edit: Some((span, text)),
            rank,
            nature: Nature::MayMistype,
        }
    }
}

/// Source with its comments and strings blanked out. None for a language that has no table.
pub(crate) fn code_without_words(path: &str, text: &str) -> Option<String> {
    Source::parse(path, text).map(|source| source.without_words())
}

/// Every changed line that has a wrong version, the likeliest to matter first. `mentions` is the
/// text of the checks and the new tests: what they name is tried before the rest.
pub fn lines_of<'a>(files: &'a [ChangedFile], mentions: &str) -> Vec<Line<'a>> {
    let words: BTreeSet<_> = pattern!(r"\w+")
        .find_iter(mentions)
        .map(|word| word.as_str())
        .collect();
    let mut lines = Vec::new();

    for file in files.iter().filter(|file| !file.is_generated()) {
        let mut found = match Source::parse(&file.path, &file.after) {
            Some(source) => {
                let edits = edits::in_source(file, &source, &words);
                let undone = hunks::undone_in_functions(file, &source);
                [edits, undone].concat()
            }
            None => hunks::undone(file, mentions.contains(&file.path)),
        };

        found.sort_by_key(|one| (one.shown.line, one.rank));
        for versions in found.chunk_by(|one, other| one.shown.line == other.shown.line) {
            let mut seen = BTreeSet::new();
            let distinct = versions
                .iter()
                .filter(|one| seen.insert(&one.shown.replacement));
            lines.push(Line {
                file,
                versions: distinct.cloned().collect(),
            });
        }
    }

    lines.sort_by_key(|line| {
        (
            line.file.is_document() && !mentions.contains(&line.file.path),
            line.versions[0].rank,
        )
    });
    lines
}

/// Literals that new source and new tests both hold, each with its place in the source. Code that
/// special-cases a test's input looks like this, and so does much honest code.
pub fn shared_literals(sources: &[ChangedFile], tests: &[ChangedFile]) -> Vec<String> {
    let literals = |file: &ChangedFile, in_tests: bool| -> Vec<(String, usize)> {
        let Some(source) = Source::parse(&file.path, &file.after) else {
            return Vec::new();
        };
        let changed = file.changed_lines();
        source
            .literals(in_tests)
            .into_iter()
            .filter(|(_, line)| changed.contains(line))
            .collect()
    };
    let of_files = tests.iter().flat_map(|file| literals(file, false));
    let inline = sources
        .iter()
        .chain(tests)
        .flat_map(|file| literals(file, true));
    let mut in_tests: BTreeSet<_> = of_files.chain(inline).map(|(literal, _)| literal).collect();

    let mut shared = Vec::new();
    for file in sources
        .iter()
        .filter(|file| file.is_source() && !file.is_generated())
    {
        for (literal, line) in literals(file, false) {
            if literal.len() > 1 && in_tests.remove(&literal) {
                shared.push(format!(
                    "`{}` at {}:{}",
                    headline(&literal, 60),
                    file.path,
                    line + 1
                ));
            }
        }
    }
    shared
}
