//! One markdown file of an issue: its title, labels and checkboxes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use diablo_base::text::{printable, squeeze};

use super::markdown::{Block, Kind, Line, Outline, joined, only_command};
use super::problem::{Edit, Fix, Problem, Source};
use crate::CriterionId;

/// A line such as `Status: ready-for-agent`.
#[derive(Debug, Clone)]
pub struct Label {
    pub value: String,
    pub span: Range<usize>,
}

/// A list item in the criteria section that is a criterion, or nearly one.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its first line.
    pub span: Range<usize>,
    /// What is between the brackets.
    pub checkbox: Option<Range<usize>>,
    /// The id as typed. Empty, at the start of the text, when there is none.
    pub id_span: Range<usize>,
    /// The id by another tool's numbering, which is not typed as such.
    pub given_id: Option<String>,
    pub text: String,
    pub check: Option<String>,
}

/// A parsed issue file. Ids are judged by the issue, which sees all the files.
#[derive(Debug, Clone)]
pub struct IssueFile {
    pub source: Source,
    pub title: Option<(String, Range<usize>)>,
    pub(crate) status: Option<Label>,
    pub(crate) blocked_by: Vec<Label>,
    pub(crate) section: Option<Range<usize>>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) problems: Vec<Problem>,
    /// What looks like a criterion, and by its format's rules is only context.
    pub context: Vec<String>,
}

impl IssueFile {
    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The first heading and its place.
    pub fn title(&self) -> Option<(&str, Range<usize>)> {
        self.title
            .as_ref()
            .map(|(title, span)| (title.as_str(), span.clone()))
    }

    /// Outside `.scratch`. A file at the root is named `./x.md`, and a bare name has no place at all.
    pub(super) fn is_foreign(&self) -> bool {
        self.name().contains('/') && !self.name().starts_with(".scratch/")
    }

    /// A `PRD.md` is context: it holds no criteria and no labels.
    pub(crate) fn is_prd(&self) -> bool {
        self.name()
            .rsplit('/')
            .next()
            .is_some_and(|name| name.eq_ignore_ascii_case("prd.md"))
    }

    pub(super) fn read(&mut self, outline: &Outline) {
        let front_matter = pattern!(r"\A\x{feff}?---\r?\n(?s:.*?)\n---").find(&self.source.normal);
        let body = front_matter.map_or(0, |found| found.end());
        let mut headings = outline
            .blocks
            .iter()
            .filter(|block| matches!(block.kind, Kind::Heading(_)));
        self.title = headings
            .find(|heading| heading.span.start >= body && !is_section_title(&heading.text()))
            .map(|heading| (heading.text(), self.source.rest_of_line(heading.span.start)));

        if self.is_prd() {
            return;
        }

        let sections = sections(outline, &self.source);
        self.section = sections.first().cloned();
        self.read_labels(outline);
        self.read_entries(outline, &sections);
        self.find_strays(outline, &sections);

        // A file outside `.scratch` is not Diablo's to rewrite, so it needs no ids.
        let is_foreign = self.is_foreign();
        if is_foreign
            && self
                .entries
                .iter()
                .all(|entry| entry.id_span.is_empty() && !entry.text.is_empty())
        {
            for (entry, number) in self.entries.iter_mut().zip(1..) {
                entry.given_id = Some(CriterionId::numbered(number).to_string());
            }
        }
    }

    /// The first `Status:` counts, and every `Blocked by:`. Code and comments are passed over.
    fn read_labels(&mut self, outline: &Outline) {
        let form = pattern!(r"(?i)^[ \t>*_+#-]*(status|blocked[ _-]by)[*_ ]*(?::[*_]*(.*)|$)");
        let mut lines = self
            .source
            .lines()
            .filter(|(at, line)| outline.verbatim_on(*at, line).is_none())
            .peekable();
        while let Some((offset, line)) = lines.next() {
            let Some(found) = form.captures(line) else {
                continue;
            };

            let is_status = found[1].eq_ignore_ascii_case("status");
            let mut values = vec![(
                offset,
                line,
                found.get(2).map_or("", |value| value.as_str()).trim(),
            )];
            if !is_status && values[0].2.is_empty() {
                // The names follow as a list.
                let listed = |line: &str| {
                    line.trim().is_empty() || pattern!(r"^\s*[-*+]\s+[^\[]").is_match(line)
                };
                while let Some((offset, line)) =
                    lines.next_if(|(_, line)| listed(line) && !form.is_match(line))
                {
                    values.push((
                        offset,
                        line,
                        line.trim_start_matches([' ', '\t', '-', '*', '+']),
                    ));
                }
            }

            for (offset, line, value) in values {
                let label = |value: &str| Label {
                    value: value
                        .trim_matches(|c: char| c.is_whitespace() || "`*\"'[]".contains(c))
                        .to_owned(),
                    span: offset..offset + line.len(),
                };
                let in_section = self
                    .section
                    .as_ref()
                    .is_some_and(|section| section.contains(&offset));
                let is_detail = in_section && line.starts_with([' ', '\t']);
                if is_detail || value.is_empty() {
                    continue;
                } else if is_status {
                    self.status.get_or_insert_with(|| label(value));
                } else if !pattern!(r"(?i)^[ *_`(\[]*(none|nothing|n/a|-|—)([ .*_`)\]]|$)")
                    .is_match(value)
                {
                    self.blocked_by.extend(
                        value
                            .split([',', ';'])
                            .map(label)
                            .filter(|name| !name.value.is_empty()),
                    );
                }
            }
        }
    }

    /// A nested item with no checkbox of its own is part of the entry above it.
    fn read_entries(&mut self, outline: &Outline, sections: &[Range<usize>]) {
        // For each item, the entry that it is or belongs to.
        let mut owners = HashMap::new();
        for (index, item) in outline.blocks.iter().enumerate() {
            if item.kind != Kind::Item || !inside(sections, item.span.start) {
                continue;
            }
            // A check that is indented too little, as under `1.`,
            // still belongs to the criterion above it.
            let above = self
                .entries
                .len()
                .checked_sub(1)
                .filter(|_| item.lines.first().is_some_and(is_check));
            let owner = item
                .parent
                .and_then(|parent| owners.get(&parent).copied())
                .or(above);

            let entry = self.entry(item);
            let owner = match owner {
                Some(owner) if entry.checkbox.is_none() => owner,
                _ => {
                    self.entries.push(entry);
                    self.entries.len() - 1
                }
            };
            owners.insert(index, owner);
            self.add_item(owner, item);
        }

        for entry in &mut self.entries {
            let lead = pattern!(
                r"(?i)^\s*(?:\[\s*x?\s*\])?\s*(?:[`\[(]?AC[^0-9a-z]?[0-9][0-9a-z]*[`\])]?[\s:：.)–—-]*)?"
            );
            entry.text = lead.replace(&entry.text, "").trim().to_owned();
        }

        // A plain bullet with checkboxes under it is a caption for them.
        let captions: HashSet<_> = outline
            .blocks
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((*owners.get(&item.parent?)?, *owners.get(&index)?)))
            .filter_map(|(outer, inner)| (outer != inner).then_some(outer))
            .collect();

        let entries = std::mem::take(&mut self.entries).into_iter().enumerate();
        let kept = entries.filter(|(at, e)| {
            e.checkbox.is_some() || !e.id_span.is_empty() || !captions.contains(at)
        });
        self.entries = kept.map(|(_, entry)| entry).collect();
    }

    /// Finds the checkbox and the id on an item's first line. The words are added afterwards.
    pub(super) fn entry(&self, item: &Block) -> Entry {
        let source = &self.source.normal[item.span.clone()];
        let start = item.span.start + source.len()
            - source
                .trim_start_matches([' ', '\t', '\r', '\n', '>'])
                .len();
        let span = self.source.rest_of_line(start);

        let form = pattern!(
            r"(?i)^(?:[-*+]|[0-9]+[.)])?\s*(?:\[(\s*x?\s*)\]\s*)?()(?:[*_`\[(]*(AC[^0-9a-z]?[0-9][0-9a-z]*))?"
        );
        let found = form.captures(&self.source.normal[span.clone()]);
        let group = |n| {
            found
                .as_ref()?
                .get(n)
                .map(|group| start + group.start()..start + group.end())
        };

        let id_span = group(3).or(group(2)).unwrap_or(start..start);
        Entry {
            checkbox: group(1),
            id_span,
            span,
            given_id: None,
            text: String::new(),
            check: None,
        }
    }

    /// Adds an item's wording, and any `check:` in it, to an entry.
    pub(super) fn add_item(&mut self, owner: usize, item: &Block) {
        let entry = &mut self.entries[owner];
        let mut add_words =
            |words: String| entry.text = format!("{} {words}", entry.text).trim().to_owned();

        // A check's command may be wrapped onto the next line.
        for lines in item
            .lines
            .chunk_by(|line, next| is_check(line) && line.code_spans.is_empty() && !is_check(next))
        {
            let error = |message: &str| {
                self.source.error(
                    "ac-bad-check",
                    self.source.rest_of_line(lines[0].offset),
                    message,
                )
            };

            if !is_check(&lines[0]) {
                if pattern!(r"(?i)\bchecks?\s*:\s*`").is_match(&lines[0].text) {
                    let message =
                        "this is not run. A check has a line of its own: - check: `command`";
                    self.problems.push(error(message).warning());
                }
                add_words(joined(lines));
                continue;
            }

            match only_command(lines) {
                Some(_) if entry.check.is_some() => self.problems.push(error(
                    "a criterion takes one check. Join the commands with `&&`.",
                )),
                Some(command) => entry.check = Some(command),
                None => {
                    let mut problem =
                        error("a check is one command in backticks. Write it as: check: `command`");
                    problem.fix =
                        quoting_fix(&self.source, lines[0].offset).filter(|_| lines.len() == 1);
                    self.problems.push(problem);
                }
            }
        }

        add_words(squeeze(&printable(&item.code)));
    }
}

pub(super) fn is_check(line: &Line) -> bool {
    pattern!(r"(?i)^\s*check\s*[:：]").is_match(&line.text)
}

/// It makes words into a command that runs, so a person must choose it.
fn quoting_fix(source: &Source, offset: usize) -> Option<Fix> {
    let line = source.rest_of_line(offset);
    let command = pattern!(r"(?i)check[*_]*\s*[:：](?:[*_]+\s)?\s*([^`]*[^`\s])\s*$")
        .captures(&source.text[line.clone()])?
        .get(1)?;

    let edit = Edit {
        span: line.start + command.start()..line.start + command.end(),
        text: format!("`{}`", command.as_str()),
    };
    Some(Fix {
        title: "Put the command in backticks".into(),
        edit,
        mechanical: false,
    })
}

/// The sections must be in order of position.
pub(super) fn inside(sections: &[Range<usize>], offset: usize) -> bool {
    let after = sections.partition_point(|section| section.start <= offset);
    after > 0 && sections[after - 1].contains(&offset)
}

fn is_section_title(text: &str) -> bool {
    pattern!(r"(?i)^[^a-z]*acceptance(?:[\s_-]+criteri(?:a|as|on))?\s*(?:\([^)]*\))?[^a-z]*$")
        .is_match(text)
}

/// Whether the words introduce a list of something else than what must hold.
pub(super) fn is_aside_label(text: &str) -> bool {
    let label = pattern!(
        r"(?ix)^\W*(?: out.of.scope | not\ (?:in\ scope|included|needed|required) | non.?goals? | excluded
          | (?:\w+\ )?(?:notes?|questions|context) | background | references | links | related | see\ also
          | future\ work | follow.?ups? | nice.to.haves? | steps\ to\ reproduce )\W*$"
    );
    label.is_match(text)
}

/// The criteria sections. One runs to the next heading of its own level or above. Under a label, it
/// leaves out plain bullets that are labelled as something else, up to the next label or box.
fn sections(outline: &Outline, source: &Source) -> Vec<Range<usize>> {
    const UNDER_ANY_HEADING: usize = 7;
    let mut sections: Vec<Range<usize>> = Vec::new();
    let (mut open_level, mut is_in_aside) = (None, false);
    let is_box = |block: &Block| {
        block.kind == Kind::Item && pattern!(r"(?i)^\[\s*x?\s*\]").is_match(&block.text())
    };

    for (at, block) in outline.blocks.iter().enumerate() {
        let is_label =
            block.kind == Kind::Paragraph && at > 0 && outline.blocks[at - 1].kind == Kind::Item;
        if is_in_aside && (is_label || is_box(block)) {
            (open_level, is_in_aside) = (Some(UNDER_ANY_HEADING), false);
            sections.push(block.span.start..source.text.len() + 1);
        }

        let (level, title) = match block.kind {
            Kind::Heading(level) => (level, block.text()),
            Kind::Paragraph => (
                UNDER_ANY_HEADING,
                joined(&block.lines[block.lines.len().saturating_sub(1)..]),
            ),
            Kind::Item => continue,
        };

        let next = outline.blocks.get(at + 1);
        let is_aside = is_aside_label(&title) && next.is_some_and(|next| !is_box(next));
        is_in_aside &= block.kind == Kind::Paragraph;
        if let Some(section) = sections.last_mut()
            && (block.kind != Kind::Paragraph || is_aside)
            && open_level.take_if(|open| level <= *open).is_some()
        {
            section.end = block.span.start;
            is_in_aside = block.kind == Kind::Paragraph;
        }

        if open_level.is_none() && is_section_title(&title) {
            (open_level, is_in_aside) = (Some(level), false);
            sections.push(block.span.start..source.text.len() + 1);
        }
    }

    sections
}
