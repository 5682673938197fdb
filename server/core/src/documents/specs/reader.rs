//! What the formats' readers share.

use diablo_base::text::headline;

use crate::documents::markdown::{Block, Kind};
use crate::documents::problem::Source;

/// What a format's reader is given, and fills in.
pub(super) struct Reader<'a> {
    pub source: &'a Source,
    pub blocks: &'a [Block],
    pub found: Vec<Found>,
    pub context: Vec<String>,
    /// Each with the offset of its line.
    pub warnings: Vec<(usize, String)>,
    pub title: Option<String>,
    /// Why it is not ready.
    pub label: Option<String>,
    pub blocked_by: Vec<(usize, String)>,
}

/// A criterion: its id, the offset of its line, and its words, which the blocks add to.
pub(super) struct Found {
    pub id: String,
    pub offset: usize,
    pub words: String,
    pub blocks: Vec<usize>,
}

impl Reader<'_> {
    pub fn add(&mut self, id: String, offset: usize, words: String) {
        self.found.push(Found {
            id,
            offset,
            words,
            blocks: Vec::new(),
        });
    }

    pub fn add_block(&mut self, id: String, at: usize) {
        let offset = self.offset(at);
        self.found.push(Found {
            id,
            offset,
            words: String::new(),
            blocks: vec![at],
        });
    }

    pub fn extend_last(&mut self, at: usize) {
        if let Some(last) = self.found.last_mut() {
            last.blocks.push(at);
        }
    }

    /// A nested item, or a check that is indented too little, goes with the criterion above it.
    pub fn take_detail(&mut self, at: usize) -> bool {
        let (block, last) = (
            &self.blocks[at],
            self.found.last().map_or(&[][..], |last| &last.blocks),
        );
        let is_check = block
            .lines
            .first()
            .is_some_and(crate::documents::issue_file::is_check);
        let is_last = |other: usize| {
            last.contains(&other)
                || self.found.last().is_some_and(|last| {
                    last.blocks.is_empty() && self.blocks[other].span.contains(&last.offset)
                })
        };
        let belongs = match block.parent {
            Some(parent) => last.contains(&parent),
            None => is_check && at > 0 && is_last(at - 1),
        };

        if belongs {
            self.extend_last(at);
        } else if is_check {
            let words = "this check is under no criterion, so it is not run.";
            self.warnings.push((self.offset(at), words.into()));
        }
        belongs || is_check || block.parent.is_some()
    }

    /// Lists a block that counts for nothing, so that the person can see that.
    pub fn pass_over(&mut self, at: usize) {
        let line = self.source.line_at(self.offset(at));
        self.context.push(format!(
            "line {line}, {}",
            headline(&self.blocks[at].text(), 50)
        ));
    }

    pub fn sounds_required(&self, at: usize) -> bool {
        pattern!(r"(?s)\b(?:MUST|SHALL)\b|^\W*FR\W?[0-9]|\bGiven\b.*\bThen\b")
            .is_match(&self.blocks[at].text())
    }

    pub fn offset(&self, at: usize) -> usize {
        let written = &self.source.normal[self.blocks[at].span.clone()];
        self.blocks[at].span.end - written.trim_start().len()
    }

    /// The number that an item of an ordered list is written with.
    pub fn number(&self, at: usize) -> Option<u32> {
        let found =
            pattern!(r"^([0-9]+)[.)]\s").captures(&self.source.normal[self.offset(at)..])?;
        found[1]
            .parse()
            .ok()
            .filter(|_| self.blocks[at].kind == Kind::Item)
    }
}

/// Whether the words introduce criteria, in any of the languages that these tools are used in.
pub(super) fn is_acceptance_label(text: &str) -> bool {
    let label = pattern!(
        r"(?i)acceptance|accept?ation|aceptaci|aceita|accettazione|akzeptanz|abnahme|при[её]мк|验收|驗收|受け?入れ?|인수|수용|승인"
    );
    text.chars().count() < 60 && label.is_match(text)
}
