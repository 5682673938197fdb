//! Backlog.md: a task's criteria and its definition of done, with its front matter.

use super::{Reader, is_acceptance_label};
use crate::documents::markdown::Kind;

pub(super) fn read(reader: &mut Reader) {
    let text = &reader.source.normal;
    let marked = |name: &str| {
        text.find(&format!("<!-- {name}:BEGIN"))
            .zip(text.find(&format!("<!-- {name}:END")))
    };
    let (mut heading, mut counts): (Option<&str>, _) = (None, [0_u32; 2]);

    for (at, block) in reader.blocks.iter().enumerate() {
        let words = block.text();
        let is_between = |name: &&str| {
            marked(name).is_some_and(|(start, end)| (start..end).contains(&block.span.start))
        };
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
            (Kind::Item, Some(prefix)) if words.starts_with('[') || !reader.take_detail(at) => {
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
        let value = crate::text::squeeze(field[2].trim().trim_start_matches(">-"))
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
                let ids = pattern!(r"[A-Za-z]+-[0-9.]*[0-9]").find_iter(&value);
                reader
                    .blocked_by
                    .extend(ids.map(|id| (field.get_match().start(), id.as_str().to_lowercase())));
            }
            _ => {}
        }
    }
}
