//! Other tools' specs, read where they are. Each format says which blocks are criteria, and the rest
//! is the same for all.

mod backlog;
mod kiro;
mod openspec;
mod spec_kit;
#[cfg(test)]
mod tests;

use diablo_base::text::headline;

use super::issue_file::{Entry, IssueFile, Label};
use super::markdown::{Block, Kind, Outline, Verbatim};
use super::problem::Source;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    SpecKit,
    Kiro,
    OpenSpec,
    Backlog,
}

/// The spec that a file of criteria belongs to, as its path tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout<'a> {
    pub format: Format,
    /// Its folder, or a task's own file.
    pub source: &'a str,
    /// The folder's name, or a task's id.
    pub name: &'a str,
    pub is_archived: bool,
}

impl<'a> Layout<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let forms = [
            (
                Format::OpenSpec,
                pattern!(r"^((?:.*/)?openspec/changes/(?:archive/)?([^/]+))/specs/.+\.md$"),
            ),
            (
                Format::Kiro,
                pattern!(r"^((?:.*/)?\.kiro/specs/(?:.*/)?([^/]+))/requirements\.md$"),
            ),
            (
                Format::Backlog,
                pattern!(
                    r"^((?:.*/)?\.?backlog/(?:archive/)?(?:tasks|completed|drafts)/([^/ ]+-[0-9.]*[0-9])(?: [^/]*)?\.md)$"
                ),
            ),
            (
                Format::SpecKit,
                pattern!(r"^((?:.*/)?specs/(?:.*/)?([^/]+))/spec\.md$"),
            ),
        ];
        if path.starts_with(".scratch/") || path.contains("openspec/specs/") {
            return None;
        }

        forms.into_iter().find_map(|(format, form)| {
            let found = form.captures(path)?;
            let source = found.get(1)?.as_str();
            let is_archived =
                pattern!(r"(?i)/_?(?:archived?|completed|drafts|done)/").is_match(source);
            Some(Self {
                format,
                source,
                name: found.get(2)?.as_str(),
                is_archived,
            })
        })
    }
}

/// What a format's reader is given, and fills in.
struct Reader<'a> {
    source: &'a Source,
    blocks: &'a [Block],
    found: Vec<Found>,
    context: Vec<String>,
    /// Each with the offset of its line.
    warnings: Vec<(usize, String)>,
    title: Option<String>,
    /// Why it is not ready.
    label: Option<String>,
    blocked_by: Vec<(usize, String)>,
}

/// A criterion: its id, the offset of its line, and its words, which the blocks add to.
struct Found {
    id: String,
    offset: usize,
    words: String,
    blocks: Vec<usize>,
}

impl Reader<'_> {
    fn add(&mut self, id: String, offset: usize, words: String) {
        self.found.push(Found {
            id,
            offset,
            words,
            blocks: Vec::new(),
        });
    }

    fn add_block(&mut self, id: String, at: usize) {
        let offset = self.offset(at);
        self.found.push(Found {
            id,
            offset,
            words: String::new(),
            blocks: vec![at],
        });
    }

    fn extend_last(&mut self, at: usize) {
        if let Some(last) = self.found.last_mut() {
            last.blocks.push(at);
        }
    }

    /// A nested item, or a check that is indented too little, goes with the criterion above it.
    fn take_detail(&mut self, at: usize) -> bool {
        let (block, last) = (
            &self.blocks[at],
            self.found.last().map_or(&[][..], |last| &last.blocks),
        );
        let is_check = block.lines.first().is_some_and(super::issue_file::is_check);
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
    fn pass_over(&mut self, at: usize) {
        let line = self.source.line_at(self.offset(at));
        self.context.push(format!(
            "line {line}, {}",
            headline(&self.blocks[at].text(), 50)
        ));
    }

    fn sounds_required(&self, at: usize) -> bool {
        pattern!(r"(?s)\b(?:MUST|SHALL)\b|^\W*FR\W?[0-9]|\bGiven\b.*\bThen\b")
            .is_match(&self.blocks[at].text())
    }

    fn offset(&self, at: usize) -> usize {
        let written = &self.source.normal[self.blocks[at].span.clone()];
        self.blocks[at].span.end - written.trim_start().len()
    }

    /// The number that an item of an ordered list is written with.
    fn number(&self, at: usize) -> Option<u32> {
        let found =
            pattern!(r"^([0-9]+)[.)]\s").captures(&self.source.normal[self.offset(at)..])?;
        found[1]
            .parse()
            .ok()
            .filter(|_| self.blocks[at].kind == Kind::Item)
    }
}

/// Whether the words introduce criteria, in any of the languages that these tools are used in.
fn is_acceptance_label(text: &str) -> bool {
    let label = pattern!(
        r"(?i)acceptance|accept?ation|aceptaci|aceita|accettazione|akzeptanz|abnahme|при[её]мк|验收|驗收|受け?入れ?|인수|수용|승인"
    );
    text.chars().count() < 60 && label.is_match(text)
}

/// Returns false for a file of no known format, or with nothing in its format's form.
pub(super) fn read(file: &mut IssueFile, outline: &Outline) -> bool {
    let source = file.source.clone();
    let layout = Layout::of(&source.name);
    let by_content = || match file.is_foreign() {
        true if source.text.contains("<!-- AC:BEGIN -->") => Some(Format::Backlog),
        true if source.text.contains("# Feature Specification") => Some(Format::SpecKit),
        _ => None,
    };
    let Some(format) = layout.map(|layout| layout.format).or_else(by_content) else {
        return false;
    };

    let mut reader = Reader {
        source: &source,
        blocks: &outline.blocks,
        found: Vec::new(),
        context: Vec::new(),
        warnings: Vec::new(),
        title: None,
        label: None,
        blocked_by: Vec::new(),
    };
    match format {
        Format::SpecKit => spec_kit::read(&mut reader),
        Format::Kiro => kiro::read(&mut reader),
        Format::OpenSpec => openspec::read(&mut reader),
        Format::Backlog => backlog::read(&mut reader),
    }
    if reader.found.is_empty() && matches!(format, Format::SpecKit | Format::Kiro) {
        return false;
    }

    for (offset, line) in source
        .lines()
        .filter(|(_, line)| line.contains("[NEEDS CLARIFICATION"))
    {
        let is_instruction = pattern!(r"(?i)\bno \[NEEDS|`\[NEEDS").is_match(line);
        if !is_instruction
            && outline
                .verbatim_on(offset, line)
                .is_none_or(|kind| kind == Verbatim::Indented)
        {
            reader.warnings.push((
                offset,
                "this NEEDS CLARIFICATION is open, so the agents will guess. Settle it first."
                    .into(),
            ));
        }
    }
    if layout.is_some_and(|layout| layout.is_archived) {
        reader.label = Some("archived".into());
    }
    reader.title = reader
        .title
        .take()
        .or(layout.map(|layout| layout.name.replace(['-', '_'], " ")));
    fill(file, reader);
    true
}

fn fill(file: &mut IssueFile, reader: Reader) {
    let source = reader.source;
    let line = |offset| source.rest_of_line(offset);
    for Found {
        id,
        offset,
        words,
        blocks,
    } in reader.found
    {
        let own_item = blocks
            .first()
            .map(|at| &reader.blocks[*at])
            .filter(|_| words.is_empty());
        let checkbox = own_item.and_then(|item| file.entry(item).checkbox);
        file.entries.push(Entry {
            span: line(offset),
            checkbox,
            id_span: offset..offset,
            given_id: Some(id),
            text: words,
            check: None,
        });

        let owner = file.entries.len() - 1;
        blocks
            .iter()
            .for_each(|at| file.add_item(owner, &reader.blocks[*at]));
        let lead = pattern!(
            r"^(?:\[[ xX]?\]\s*)?(?:#[0-9]+\s+|[`\[]?FR-[A-Za-z0-9.-]*[A-Za-z0-9][`\]]?\s*[:：–—-]?\s*)?"
        );
        let text = &mut file.entries[owner].text;
        *text = lead.replace(text, "").into_owned();
    }

    let label = |(offset, value)| Label {
        value,
        span: line(offset),
    };
    let warnings = reader.warnings.into_iter();
    file.problems.extend(
        warnings.map(|(offset, message)| source.error("spec", line(offset), message).warning()),
    );
    file.title = reader.title.map(|title| (title, line(source.start())));
    file.status = reader.label.map(|value| label((source.start(), value)));
    file.blocked_by = reader.blocked_by.into_iter().map(label).collect();
    file.context = reader.context;
}
