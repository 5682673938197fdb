//! Spec Kit: each story's acceptance scenarios, and the `FR-` requirements.

use super::reader::{Reader, is_acceptance_label};
use crate::documents::markdown::{Kind, joined};

/// The story, or the list of scenarios outside any story, that is being read.
struct Story {
    prefix: String,
    level: usize,
    offset: usize,
    scenarios: u32,
    /// Under its label, where plain bullets count too.
    is_listing: bool,
}

pub(super) fn read(reader: &mut Reader) {
    let story_number = pattern!(
        r"(?i)^(?:user story|story|US)[ -]?#?([0-9]+[a-z]?)|^[^0-9(（]{2,30}([0-9]+[a-z]?).*[(（].*P[0-9]|^用户故事\s*([0-9]+)"
    );
    let mut story: Option<Story> = None;

    for (at, block) in reader.blocks.iter().enumerate() {
        let text = block.text();
        let found_before = reader.found.len();
        let is_requirement = requirements(reader, at);
        if let Kind::Heading(level) = block.kind {
            let number = story_number
                .captures(&text)
                .and_then(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()));
            end(
                reader,
                story.take_if(|open| level <= open.level || number.is_some()),
            );

            let is_listing = is_acceptance_label(&text) && !text.contains("Checklist");
            let prefix = number
                .map(|number| format!("US{number}"))
                .or((is_listing && story.is_none()).then(|| "AS".into()));
            match (prefix, &mut story) {
                _ if level == 1 && reader.title.is_none() => {
                    reader.title = Some(
                        pattern!(r"^[^:：]{2,40}[:：]\s*")
                            .replace(&text, "")
                            .into_owned(),
                    );
                }
                (Some(prefix), _) => {
                    story = Some(Story {
                        prefix,
                        level,
                        offset: block.span.start,
                        scenarios: 0,
                        is_listing,
                    })
                }
                (None, Some(open)) => {
                    open.is_listing = is_listing || (open.is_listing && text.contains("Scenario"))
                }
                (None, None) => {}
            }
        } else if is_requirement || reader.take_detail(at) {
            continue;
        } else if let Some(open) = &mut story {
            let is_given = pattern!(r"(?s)^(?:\[.\] )?(?:[^:]{0,60}: )?Given\b.*\b(?i:then)\b")
                .is_match(&text);
            if is_given
                || reader.number(at).is_some()
                || (block.kind == Kind::Item && open.is_listing)
            {
                open.scenarios += 1;
                reader.add_block(format!("{}-{}", open.prefix, open.scenarios), at);
            } else if let Some(last) = block.lines.last().filter(|_| block.kind == Kind::Paragraph)
            {
                open.is_listing = is_acceptance_label(&last.text)
                    || (open.is_listing && text.contains("Scenario"));
            }
        }

        let is_unread = !is_requirement
            && !matches!(block.kind, Kind::Heading(_))
            && reader.found.len() == found_before;
        if is_unread && reader.sounds_required(at) {
            reader.pass_over(at);
        }
    }
    end(reader, story);

    let status = pattern!(
        r"(?im)^\W*status\W+(completed?|done|implemented|shipped|archived|superseded|abandoned)"
    );
    let header = reader
        .source
        .normal
        .split("\n## ")
        .next()
        .unwrap_or_default();
    reader.label = status.captures(header).map(|found| found[1].to_lowercase());
}

fn end(reader: &mut Reader, story: Option<Story>) {
    if let Some(story) = story.filter(|story| story.scenarios == 0 && story.prefix != "AS") {
        reader.warnings.push((
            story.offset,
            "no scenario of this story is read. List them by number.".into(),
        ));
    }
}

/// Takes the requirements and the outcomes that start a block's lines, be it a list or a table.
fn requirements(reader: &mut Reader, at: usize) -> bool {
    let form = pattern!(
        r"^[|\s]*(?:\[.\]\s*)?[`\[]?((FR|SC|NFR)-(?:[A-Z]+-?)?[0-9]+(?:[a-z]|[.-][0-9a-z]+)?)(?:$|[^A-Za-z0-9])[\s:：|–—-]*"
    );
    let block = &reader.blocks[at];
    let parts: Vec<_> = block
        .lines
        .chunk_by(|_, next| block.kind == Kind::Item || !form.is_match(&next.text))
        .collect();

    let mut has_any = false;
    for lines in &parts {
        let text = joined(lines);
        let Some(found) = form.captures(&text) else {
            continue;
        };
        let id = found[1].to_owned();
        has_any = true;

        if &found[2] != "FR" {
            reader.context.push(id);
        } else if reader.found.iter().any(|earlier| earlier.id == id) && block.kind != Kind::Item {
            // A table that traces requirements names them again.
        } else if block.kind == Kind::Item {
            reader.add_block(id, at);
        } else {
            reader.add(
                id,
                lines[0].offset,
                text[found.get_match().end()..]
                    .trim_end_matches([' ', '|'])
                    .to_owned(),
            );
        }
    }
    has_any
}
