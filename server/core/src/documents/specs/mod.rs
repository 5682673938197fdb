//! Other tools' specs, read where they are. Each format says which blocks are criteria, and the rest
//! is the same for all.

mod backlog;
mod kiro;
mod layout;
mod openspec;
mod reader;
mod spec_kit;
#[cfg(test)]
mod tests;

use super::issue_file::{Entry, IssueFile, Label};
use super::markdown::{Outline, Verbatim};
pub use layout::{Format, Layout};
use reader::{Found, Reader};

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
        Format::Kiro if source.name.ends_with("/bugfix.md") => kiro::read_bugfix(&mut reader),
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
