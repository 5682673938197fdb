//! Many wrong versions in one build: each is a copy of its function's body, behind a switch.

use std::collections::BTreeMap;
use std::ops::Range;

use super::candidate::Candidate;
use super::changed_file::ChangedFile;
use crate::patterns::compiled;
use crate::syntax::Source;

/// A file whose code, as it starts, reads the number of the version to be from another file.
pub struct Switched {
    pub text: String,
    /// The lines of each version that it holds, counted from 1.
    pub lines: BTreeMap<usize, Range<usize>>,
}

impl Switched {
    /// `versions` have numbers above 0, which is the right code. None for a language with no switch.
    pub fn of(file: &ChangedFile, versions: &[(usize, &Candidate)], setting: &str) -> Option<Self> {
        let source = Source::parse(&file.path, &file.after).filter(Source::is_sound)?;
        let (probes, outline) = (source.language.probes?, source.outline());
        let switch = probes.switch?;

        let mut by_body: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (number, version) in versions {
            let Some((span, text)) = &version.edit else {
                continue;
            };
            let node = outline.nodes[0].descendant_for_byte_range(span.start, span.end)?;
            let function = outline
                .ancestors(node)
                .filter(|one| source.is_function(*one))
                .last()
                .filter(|one| !compiled(probes.forbidden_in).is_match(source.of(*one)));
            let body = function.and_then(|one| one.child_by_field_name("body"));
            if let Some(body) = body.map(|body| body.byte_range())
                && body.start <= span.start
                && span.end <= body.end
                && version.parses(file)
            {
                let around = (body.start..span.start, span.end..body.end);
                let copy = [&file.after[around.0], text, &file.after[around.1]].concat();
                by_body
                    .entry((body.start, body.end))
                    .or_default()
                    .push((*number, copy));
            }
        }

        let (mut text, mut lines, mut done) = (String::new(), BTreeMap::new(), 0);
        for ((start, end), copies) in by_body {
            text += &file.after[done..start];
            text += &switch.before.replace("SETTING", setting);
            let mut line = text.matches('\n').count() + 1;
            for (number, copy) in copies {
                let case =
                    switch.case.replace("NUMBER", &number.to_string()) + &copy + switch.between;
                let next = line + case.matches('\n').count();
                lines.insert(number, line..next);
                (line, text) = (next, text + &case);
            }
            text += &[switch.otherwise, &file.after[start..end], switch.after].concat();
            done = end;
        }
        text += &file.after[done..];
        Some(Self { text, lines })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::wrong_versions::lines_of;

    #[test]
    fn each_version_inside_a_plain_function_has_lines_of_its_own() {
        let code = "const A: u8 = 1;\nconst fn c() -> u8 {\n    2\n}\nfn f(x: u8) -> bool {\n    x < 3\n}\n";
        let file = Arc::new(ChangedFile::new("a.rs".into(), None, code.into()));
        let lines = lines_of(&file, "").unwrap();
        let versions: Vec<_> = (1..)
            .zip(lines.iter().flat_map(|line| &line.versions))
            .collect();

        let Switched { text, lines } = Switched::of(&file, &versions, "/setting").unwrap();
        assert!(Source::parse("a.rs", &text).unwrap().is_sound(), "{text}");
        for (number, version) in versions {
            assert_eq!(
                lines.contains_key(&number),
                version.shown.line == 6,
                "{}",
                version.shown
            );
            for own in lines.get(&number).into_iter() {
                let copy: String = text.lines().skip(own.start - 1).take(own.len()).collect();
                assert!(copy.contains(&version.shown.replacement), "{copy}");
            }
        }
    }
}
