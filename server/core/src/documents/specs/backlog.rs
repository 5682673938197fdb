//! Backlog.md: a task's criteria and its definition of done, with its front matter.

use super::layout::Layout;
use super::reader::{Reader, is_acceptance_label};
use crate::documents::markdown::Kind;

pub(super) fn read(reader: &mut Reader) {
    let text = &reader.source.normal;
    let marked = |name: &str| {
        let place = |end| {
            let mark = format!("<!-- {name}:{end}");
            text.match_indices(&mark)
                .map(|(at, _)| at)
                .find(|at| !text[..*at].ends_with('`'))
        };
        place("BEGIN").zip(place("END"))
    };
    let (mut heading, mut counts): (Option<&str>, _) = (None, [0_u32; 2]);

    for (at, block) in reader.blocks.iter().enumerate() {
        let words = block.text();
        let is_between = |name: &&str| {
            marked(name).is_some_and(|(start, end)| (start..end).contains(&block.span.start))
        };
        // A nested box with no number is a step of the criterion above it, and takes no other's id.
        let is_own_box = words.starts_with('[')
            && (block.parent.is_none() || pattern!(r"^\[.?\]\s*#[0-9]").is_match(&words));
        let by_marks = ["AC", "DOD"].into_iter().find(is_between);

        match (
            block.kind,
            by_marks.or(heading.filter(|name| marked(name).is_none())),
        ) {
            (Kind::Heading(..=2), _) if is_acceptance_label(&words) => heading = Some("AC"),
            (Kind::Heading(..=2), _) => {
                heading = words
                    .to_lowercase()
                    .contains("definition of done")
                    .then_some("DOD")
            }
            (Kind::Item, Some(prefix)) if is_own_box || !reader.take_detail(at) => {
                let count = &mut counts[usize::from(prefix == "DOD")];
                let written = pattern!(r"^\[.?\]\s*#([0-9]{1,6})").captures(&words);
                *count = written
                    .and_then(|found| found[1].parse().ok())
                    .unwrap_or(*count + 1);
                reader.add_block(format!("{prefix}-{count}"), at);
            }
            (Kind::Item, None) if heading.is_some() && words.starts_with('[') => {
                reader.warnings.push((
                    reader.offset(at),
                    "this is outside the BEGIN and END marks, so it does not count.".into(),
                ));
            }
            _ => {}
        }
    }
    front_matter(reader);
}

fn front_matter(reader: &mut Reader) {
    let Some(front) = pattern!(r"\A\x{feff}?---\r?\n(?s:.*?)\n---").find(&reader.source.normal)
    else {
        return;
    };
    // A value runs on over the lines that are indented or listed under its key.
    let fields = pattern!(r"(?m)^(\w+):(.*(?:\n(?:[ \t]|- ).*)*)").captures_iter(front.as_str());

    for field in fields {
        let value = diablo_base::text::squeeze(field[2].trim().trim_start_matches(">-"))
            .trim_matches(['"', '\''])
            .to_owned();
        match &field[1] {
            "title" => reader.title = Some(value),
            "status"
                if !pattern!(r"(?i)^(?:to.?do|open|new|ready.*|backlog|)$").is_match(&value) =>
            {
                reader.label = Some(value)
            }
            "dependencies" => {
                let own =
                    Layout::of(&reader.source.name).and_then(|layout| layout.name.rsplit_once('-'));
                for id in pattern!(r"([A-Za-z]+-)?([0-9.]*[0-9])").captures_iter(&value) {
                    let name = match id.get(1) {
                        Some(_) => id[0].to_owned(),
                        None => format!("{}-{}", own.map_or("task", |(prefix, _)| prefix), &id[2]),
                    };
                    reader
                        .blocked_by
                        .push((field.get_match().start(), name.to_lowercase()));
                }
            }
            _ => {}
        }
    }
}
