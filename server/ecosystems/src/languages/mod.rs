//! The languages whose syntax Diablo knows, and what their tables say of a path.

mod c;
mod cpp;
mod go;
mod java;
mod javascript;
mod python;
mod ruby;
mod rust;
mod shell;
pub(crate) mod table;
mod typescript;

use crate::patterns::{joined, lists};
use table::Language;

pub(crate) const ALL: &[&Language] = &[
    &c::C,
    &cpp::CPP,
    &go::GO,
    &java::JAVA,
    &javascript::JAVASCRIPT,
    &python::PYTHON,
    &ruby::RUBY,
    &rust::RUST,
    &shell::SHELL,
    &typescript::TSX,
    &typescript::TYPESCRIPT,
];

/// Languages that have no table yet.
const OTHER_EXTENSIONS: &str = "cs php kt swift scala ex exs lua pl pm dart zig hs ml vue svelte";

const TEST_CASES: &str = r"(?:^|/)test_[^/]*$ | [._-](?:tests?|spec)\.[a-z]+$
    | (?:Tests?|Spec)\.(?:kt|cs|php|swift|scala)$";
const TEST_HELPERS: &str = r"(?:^|/)(?:tests?|specs?|testdata|e2e)/ | (?:^|/)tests?\.[a-z]+$";
const GENERATED: &str = r"(?:^|/)(?:vendor|third_party|dist)/ | [.-]lock(?:\.\w+)?$
    | (?:^|[/._-])generated[/._-]";

/// One field of every table.
pub(crate) fn each(field: fn(&Language) -> &'static str) -> impl Iterator<Item = &'static str> {
    ALL.iter().map(move |language| field(language))
}

pub(crate) fn of(path: &str, text: &str) -> Option<&'static Language> {
    let name = path.rsplit('/').next()?;
    let is_it = |language: &&Language| match name.rsplit_once('.') {
        Some((_, extension)) => lists(language.extensions, extension),
        None => interpreter(text).is_some_and(|named| lists(language.interpreter, named)),
    };
    ALL.iter().copied().find(is_it)
}

fn interpreter(text: &str) -> Option<&str> {
    let shebang = pattern!(r"\A#! ?(?:\S*/env +(?:-\S+ +)*|\S*/)?([a-z]+)[0-9.]*(?:\s|$)");
    Some(shebang.captures(text)?.get(1)?.as_str())
}

/// Whether two files are in one language, or in two that load each other.
pub fn are_akin(one: &str, other: &str) -> bool {
    let family = |path| of(path, "").map(|language| language.interpreter);
    family(one).is_some_and(|family| !family.is_empty()) && family(one) == family(other)
}

/// Whether it is source in any language, with a table or without.
pub fn is_code(path: &str, text: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    of(path, text).is_some() || lists(OTHER_EXTENSIONS, extension)
}

/// Whether a file belongs to the tests, by the naming habits of the ecosystems.
pub fn is_test(path: &str) -> bool {
    let helpers = joined!(each(|language| language.paths.test_helpers).chain([TEST_HELPERS]));
    (holds_test_cases(path) || helpers.is_match(path))
        && !pattern!(r"(?:^|/)src/main/").is_match(path)
        && !path.starts_with(".scratch/")
        && !path.ends_with("/tasks.md")
}

/// For source that only a folder such as `specs/` makes a test, that folder. Products have those
/// too. A shell script there is collected by no runner, so its place must decide.
pub fn is_test_only_by_its_folder(path: &str) -> Option<&str> {
    let folder = pattern!(r"^(?:.*/)?specs?/").find(path)?.as_str();
    let is_collected_by_name =
        of(path, "").is_some_and(|language| language.extensions != shell::SHELL.extensions);
    (is_collected_by_name && !holds_test_cases(path) && !is_test(folder.trim_end_matches('/')))
        .then_some(folder)
}

/// Whether a test file holds tests itself, as opposed to their helpers, settings or data.
pub fn holds_test_cases(path: &str) -> bool {
    joined!(each(|language| language.paths.test_cases).chain([TEST_CASES])).is_match(path)
}

/// A tool wrote it, so its lines are nobody's to test or to read.
pub fn is_generated(path: &str, text: &str) -> bool {
    let by_name = joined!(each(|language| language.paths.generated).chain([GENERATED]));
    let start = &text[..text.floor_char_boundary(500)];
    by_name.is_match(path) || pattern!(r"DO NOT EDIT|@generated").is_match(start)
}

/// Prose changes no behaviour, so no test is expected to notice it.
pub fn is_document(path: &str) -> bool {
    let form = pattern!(
        r"(?xi) \.(?:mdx?|markdown|rst|txt|adoc|svg)$ | (?:^|/)(?:docs?|examples?|\.github)/
          | (?:^|/)(?:readme|licen[sc]e|changelog|changes|authors|notice|\.[a-z]+ignore)$"
    );
    form.is_match(path)
}

/// Whether a script's name says that it judges, and is not itself the product.
pub fn is_named_like_a_judge(path: &str) -> bool {
    pattern!(r"(?i)(?:^|[/_.-])(?:checks?|verify|tests?|lint|validate|ci)(?:[/_.-]|$)")
        .is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patterns::compiled;

    #[test]
    fn each_table_names_only_what_its_grammar_has() {
        for language in ALL {
            let (grammar, code, names) =
                ((language.grammar)(), language.code, language.definitions);
            let kinds = [
                names.functions,
                names.suites,
                names.attributes,
                code.returns,
                code.tails,
                code.choices,
                code.branches,
                code.inverted,
                code.binary,
                code.calls,
                code.droppable,
                code.bodies,
                code.bindings,
                code.subscripts,
                code.numbers,
                code.strings,
                language.tests.tables,
            ];
            for kind in kinds.iter().flat_map(|list| list.split_whitespace()) {
                assert_ne!(
                    grammar.id_for_node_kind(kind, true),
                    0,
                    "{}: {kind}",
                    language.extensions
                );
            }

            let patterns = [
                language.wrong.absent,
                language.wrong.present,
                language.wrong.blank,
                names.titled,
                names.imported,
                code.quiet_calls,
                language.tests.inline,
                language.errors.while_loading,
            ];
            for pattern in patterns
                .into_iter()
                .chain(language.wrong.values.iter().map(|row| row.0))
            {
                assert!(!compiled(pattern).is_match(""), "{pattern}");
            }
        }
    }

    #[test]
    fn a_script_is_known_by_its_first_line() {
        for (line, extensions) in [
            ("#!/usr/bin/env python3.12", Some("py")),
            ("#!/bin/bash -e", Some("sh bash")),
            ("#!/usr/bin/env -S node --test", Some("js mjs cjs jsx")),
            ("#!/usr/bin/perl", None),
        ] {
            assert_eq!(
                of("bin/run", line).map(|found| found.extensions),
                extensions,
                "{line}"
            );
        }
    }
}
