//! A wrong version with the means to make it.

use std::ops::Range;

use diablo_base::evidence::WrongVersion;
use diablo_base::text::headline;

use super::changed_file::ChangedFile;
use crate::syntax::Source;

#[derive(Debug, Clone)]
pub struct Candidate {
    pub shown: WrongVersion,
    /// None removes the file.
    pub edit: Option<(Range<usize>, String)>,
    /// Lower is likelier to matter.
    pub(super) rank: u8,
    pub nature: Nature,
    /// It changes what the code does, and not only a constant.
    pub is_logic: bool,
    /// It moves a boundary by one, as `<=` for `<` does.
    pub is_boundary: bool,
}

/// What a probe's failure or success on a version can be taken to mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Another value of the same type, so whatever goes wrong is for the test to notice.
    SameType,
    /// It may leave a value missing or of the wrong type, which brings down any test.
    MayMistype,
    /// The same, with no value at all. A test that notices only that asks for too little.
    Nothing,
    /// It may mistype, and it is the old code, which after a refactor is not wrong.
    OldCode,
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

    /// Lower matters more to whoever reads of it as a survivor.
    pub fn weight(&self) -> u8 {
        if self.is_boundary { 0 } else { self.rank + 1 }
    }

    /// False if the edit has broken the syntax, so that trying it would only waste a run.
    pub fn parses(&self, file: &ChangedFile) -> bool {
        let is_sound =
            |text: &str| Source::parse(&file.path, text).is_none_or(|source| source.is_sound());
        self.text(file).is_none_or(|text| is_sound(&text)) || !is_sound(&file.after)
    }

    pub(super) fn replacing(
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
            reached: true,
        };
        Self {
            shown,
            edit: Some((span, text)),
            rank,
            nature: Nature::MayMistype,
            is_logic: true,
            is_boundary: false,
        }
    }
}
