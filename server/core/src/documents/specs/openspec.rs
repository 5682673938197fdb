//! OpenSpec: each scenario of a change, and each requirement that it removes.

use super::reader::Reader;
use crate::documents::issue_file::is_check;
use crate::documents::markdown::Kind;

pub(super) fn read(reader: &mut Reader) {
    let (mut section, mut requirement) = (String::new(), String::new());
    // A requirement stands for itself until a scenario of its own comes, or if it has a check.
    let (mut is_open, mut is_bare) = (false, false);

    for (at, block) in reader.blocks.iter().enumerate() {
        let (text, offset) = (block.text(), block.span.start);
        let name = pattern!(r"^[^:：]{2,24}[:：]\s*")
            .replace(&text, "")
            .into_owned();
        let is_removed = section.contains("REMOVED");

        match block.kind {
            Kind::Heading(1 | 2) => {
                (section, is_open, is_bare) = (text.to_uppercase(), false, false);
                reader.context.extend(
                    section
                        .contains("RENAMED")
                        .then(|| "the renamed requirements".into()),
                );
            }
            _ if section.contains("RENAMED") => {}
            Kind::Heading(3) if is_removed => {
                reader.add(
                    format!("removed-{}", slug(&name, "requirement")),
                    offset,
                    format!("This requirement is removed: {name}."),
                );
                is_open = true;
            }
            Kind::Heading(3) => {
                reader.add(slug(&name, "requirement"), offset, format!("{name}:"));
                (requirement, is_open, is_bare) = (name, true, true);
            }
            Kind::Heading(4) if !is_removed => {
                if std::mem::take(&mut is_bare) {
                    reader.found.pop();
                }
                reader.add(
                    slug(&name, "scenario"),
                    offset,
                    format!("{requirement}, {name}:"),
                );
                is_open = true;
            }
            _ if is_open => {
                is_bare &= !block.lines.iter().any(is_check);
                reader.extend_last(at);
            }
            Kind::Item if is_removed => reader.add(
                format!("removed-{}", slug(&name, "requirement")),
                reader.offset(at),
                format!("This is removed: {text}"),
            ),
            _ => {}
        }
    }
}

/// `fallback` serves a name with no Latin letters.
fn slug(name: &str, fallback: &str) -> String {
    let words: Vec<_> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let slug = words.join("-").to_lowercase();
    if slug.len() < 3 {
        fallback.to_owned()
    } else {
        slug
    }
}
