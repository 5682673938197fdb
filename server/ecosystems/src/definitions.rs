//! The tests, suites, functions and other named things in a file.

use std::ops::Range;

use tree_sitter::Node;

use crate::languages;
use crate::patterns::{compiled, lists};
use crate::syntax::{Outline, Source, children, is_comment};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// A test or a suite that is known by its title.
    Titled,
    /// A test that is marked as one inside a source file.
    InlineTest,
    Suite,
    /// A type, a constant or a variable.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub kind: Kind,
    /// With the attributes and comments before it.
    pub bytes: Range<usize>,
    /// The same, counted from 0.
    pub lines: Range<usize>,
    /// The line with its name.
    pub named_on: usize,
}

/// Without the names that a file only imports.
pub fn own_definitions<'a>(path: &str, text: &'a str) -> Vec<Definition<'a>> {
    let imported = languages::of(path, text).map_or("", |language| language.definitions.imported);
    let mut all = in_file(path, text);
    all.retain(|one| {
        one.kind != Kind::Other || !compiled(imported).is_match(&text[one.bytes.clone()])
    });
    all
}

/// In the order of the text. There are none in a language that has no table.
pub fn in_file<'a>(path: &str, text: &'a str) -> Vec<Definition<'a>> {
    let Some(source) = Source::parse(path, text) else {
        return Vec::new();
    };
    let outline = source.outline();
    let named = outline.nodes.iter().filter(|node| node.is_named());
    named
        .filter_map(|node| definition(&source, &outline, *node))
        .collect()
}

/// The same without the types, constants and variables.
pub fn blocks_in<'a>(path: &str, text: &'a str) -> Vec<Definition<'a>> {
    let mut found = in_file(path, text);
    found.retain(|one| one.kind != Kind::Other);
    found
}

fn definition<'a>(source: &Source<'a>, outline: &Outline, node: Node) -> Option<Definition<'a>> {
    let (kind, name) = kind_and_name(source, outline, node)?;
    let wrappers = source.language.definitions.wrappers;
    let around = outline
        .ancestors(node)
        .take_while(|above| lists(wrappers, above.kind()));
    let whole = around.last().unwrap_or(node);
    let is_at_top = outline.ancestors(whole).nth(1).is_none();
    if kind == Kind::Other && !is_at_top {
        return None;
    }

    // A comment at the end of the line before belongs to that line, and one set apart to none.
    let mut first = whole;
    for one in outline.preamble(whole) {
        let before = source.text[..one.start_byte()].trim_end_matches([' ', '\t']);
        let is_apart = one.end_position().row + 1 < first.start_position().row;
        if is_comment(one) && (is_apart || !(before.is_empty() || before.ends_with('\n'))) {
            break;
        }
        first = one;
    }
    Some(Definition {
        name: source.of(name).trim_matches(['"', '\'', '`']),
        kind,
        bytes: first.start_byte()..whole.end_byte(),
        lines: first.start_position().row
            ..whole.end_position().row + usize::from(whole.end_position().column > 0),
        named_on: name.start_position().row,
    })
}

fn kind_and_name<'t>(
    source: &Source,
    outline: &Outline<'t>,
    node: Node<'t>,
) -> Option<(Kind, Node<'t>)> {
    let (table, code) = (&source.language.definitions, &source.language.code);
    let is_titled = |callee: Node| compiled(table.titled).is_match(source.of(callee));

    if source.is_function(node) {
        let stored_under = || outline.parent(node)?.child_by_field_name("name");
        let name = name_of(node).or_else(stored_under)?;
        let parameters = outline.parent(name)?.child_by_field_name("parameters");
        match parameters.filter(|_| is_titled(name)) {
            Some(list) => Some((Kind::Titled, children(list).pop()?)),
            None if outline.is_inline_test(node) => Some((Kind::InlineTest, name)),
            None => Some((Kind::Function, name)),
        }
    } else if lists(code.calls, node.kind()) {
        let callee = ["function", "method"]
            .iter()
            .find_map(|field| node.child_by_field_name(field));
        callee.filter(|callee| is_titled(*callee))?;
        let title = node.child_by_field_name("arguments")?.named_child(0)?;
        lists(code.strings, title.kind()).then_some((Kind::Titled, title))
    } else if lists(table.suites, node.kind()) {
        Some((Kind::Suite, name_of(node)?))
    } else if lists(table.others, node.kind()) {
        Some((
            Kind::Other,
            name_of(node).or(node.child_by_field_name("left"))?,
        ))
    } else {
        None
    }
}

/// In C, the name lies at the heart of a declarator.
pub(crate) fn name_of(node: Node<'_>) -> Option<Node<'_>> {
    let mut declarators =
        std::iter::successors(Some(node), |outer| outer.child_by_field_name("declarator"));
    declarators.next();
    let holder = declarators.last();
    holder
        .unwrap_or(node)
        .child_by_field_name("name")
        .or(holder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_definition_has_its_attributes_and_nothing_in_a_string_is_one() {
        for (path, code, expected) in [
            (
                "a.py",
                "X = 1\n@mark(\n1)\ndef a():\n    '''\ndef b(): pass\n    '''\n",
                "X Other 0..1, a Function 1..7",
            ),
            (
                "a.rs",
                "fn a() {} // Why.\n#[test]\nfn b() {\nlet c = 1;\n}\n",
                "a Function 0..1, b InlineTest 1..5",
            ),
            (
                "a.ts",
                "describe('a', () => {\nit.each([1])(\"b c\", () => {});\n});\n",
                "a Titled 0..3, b c Titled 1..2",
            ),
            (
                "a.js",
                "t.test('a', () => {\nword.test('b');\n});\ntest.serial('c', () => {});\n",
                "a Titled 0..3, c Titled 3..4",
            ),
            (
                "a.js",
                "export const a = () => {\n};\n",
                "a Other 0..2, a Function 0..2",
            ),
            (
                "a.go",
                "package a\n// Why.\nfunc (t T) A() {}\n",
                "A Function 1..3",
            ),
            (
                "A.java",
                "class A {\n@Test\nvoid b() {}\n}\n",
                "A Suite 0..4, b Function 1..3",
            ),
            ("a.kt", "fun a() {}\n", ""),
        ] {
            let found = in_file(path, code).into_iter();
            let found: Vec<_> = found
                .map(|one| format!("{} {:?} {:?}", one.name, one.kind, one.lines))
                .collect();
            assert_eq!(found.join(", "), expected, "{code}");
        }
    }
}
