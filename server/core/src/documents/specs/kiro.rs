//! Kiro: the numbered criteria of each requirement, which its tasks cite as `N.M`.

use super::reader::{Reader, is_acceptance_label};
use crate::documents::issue_file::is_aside_label;
use crate::documents::markdown::{Kind, joined};

#[derive(Default)]
struct Requirement {
    number: String,
    level: usize,
    offset: usize,
    criteria: u32,
    is_listing: bool,
    /// Under a heading such as "Notes", which holds until the next.
    is_aside: bool,
}

pub(super) fn read(reader: &mut Reader) {
    let (mut open, mut count): (Option<Requirement>, u32) = (None, 0);

    for (at, block) in reader.blocks.iter().enumerate() {
        let text = block.text();
        let last_line = block.lines.last().map_or("", |line| &line.text);
        if block.kind != Kind::Item && is_acceptance_label(last_line) {
            let next = || Requirement {
                number: (count + 1).to_string(),
                level: 4,
                offset: block.span.start,
                ..Requirement::default()
            };
            let is_new = open.is_none();
            let requirement = open.get_or_insert_with(next);
            (requirement.is_listing, requirement.is_aside) = (true, false);
            count += u32::from(is_new);
        } else if let Kind::Heading(level) = block.kind {
            let number = pattern!(r"^[^0-9]{0,24}([0-9]+(?:\.[0-9]+)*)")
                .captures(&text)
                .filter(|_| level > 1);
            if let Some(open) = &mut open {
                open.is_aside = is_aside_label(&text);
            }
            let ended = open
                .take_if(|open| level <= open.level || (number.is_some() && open.criteria == 0));
            if let Some(ended) = ended.filter(|ended| ended.criteria == 0 && level <= ended.level) {
                reader.warnings.push((
                    ended.offset,
                    "no criterion of this requirement is read. List them by number.".into(),
                ));
            }
            if let Some(number) = number.filter(|_| open.is_none()) {
                open = Some(Requirement {
                    number: number[1].to_owned(),
                    level,
                    offset: block.span.start,
                    ..Requirement::default()
                });
                count += 1;
            }
        } else if reader.take_detail(at) {
            continue;
        } else if let Some(requirement) = &mut open {
            let found_before = reader.found.len();
            take(reader, requirement, at);
            if reader.found.len() == found_before && reader.sounds_required(at) {
                reader.pass_over(at);
            }
        } else if reader.number(at).is_some() || reader.sounds_required(at) {
            reader.pass_over(at);
        }
    }
}

/// A bug's spec has three numbered parts: the defect, what is expected, and what must not change.
/// The last two are its criteria.
pub(super) fn read_bugfix(reader: &mut Reader) {
    let mut part: Option<Requirement> = None;
    for (at, block) in reader.blocks.iter().enumerate() {
        if let Kind::Heading(_) = block.kind {
            let text = block.text().to_lowercase();
            let number = [
                ("defect", "1"),
                ("current", "1"),
                ("expected", "2"),
                ("unchanged", "3"),
            ]
            .into_iter()
            .find(|(word, _)| text.contains(word));
            part = number.map(|(_, number)| Requirement {
                number: number.into(),
                is_listing: true,
                ..Requirement::default()
            });
        } else if !reader.take_detail(at) {
            // Under a heading in another language, only an id that is written out tells.
            let mut unknown = Requirement {
                number: "1".into(),
                ..Requirement::default()
            };
            take(reader, part.as_mut().unwrap_or(&mut unknown), at);
        }
    }

    reader.found.retain(|found| !found.id.starts_with("1."));
    reader.context.push("the defect".into());
}

fn take(reader: &mut Reader, requirement: &mut Requirement, at: usize) {
    let block = &reader.blocks[at];
    let is_listing = requirement.is_listing && !requirement.is_aside;
    if block.kind == Kind::Item && (is_listing || reader.number(at).is_some()) {
        requirement.criteria = reader.number(at).unwrap_or(0).max(requirement.criteria + 1);
        return reader.add_block(
            format!("{}.{}", requirement.number, requirement.criteria),
            at,
        );
    }

    // Some write the whole id, which markdown takes for no list.
    let form = pattern!(r"^([0-9]+(?:\.[0-9]+)+)\.?\s+");
    for lines in block.lines.chunk_by(|_, next| !form.is_match(&next.text)) {
        let text = joined(lines);
        if let Some(found) = form.captures(&text) {
            requirement.criteria += 1;
            reader.add(
                found[1].to_owned(),
                lines[0].offset,
                text[found.get_match().end()..].to_owned(),
            );
        }
    }
}
