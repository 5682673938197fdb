//! New rows in a table of cases.

use std::collections::HashSet;

use tree_sitter::Node;

use super::blocks::only_gained_tests;
use super::layout::without_layout;
use crate::patterns::lists;
use crate::syntax::{Source, children};

/// Whether the file is the old one with new rows in its tables, and perhaps new tests. A list of
/// expected values can look like a table, so the old file must still meet the new code.
pub fn only_gained_cases(path: &str, before: &str, after: &str) -> bool {
    let (Some(old), Some(new)) = (Source::parse(path, before), Source::parse(path, after)) else {
        return false;
    };
    let known: HashSet<_> = rows(&old)
        .into_iter()
        .map(|row| without_layout(old.of(row)))
        .collect();

    let (mut rest, mut done) = (String::new(), 0);
    for row in rows(&new) {
        if !known.contains(&without_layout(new.of(row))) {
            rest += &after[done..row.start_byte()];
            done = row.end_byte() + usize::from(after[row.end_byte()..].starts_with(','));
        }
    }
    rest += &after[done..];
    done > 0
        && (without_layout(&rest) == without_layout(before)
            || only_gained_tests(path, before, &rest))
}

/// The entries of the outermost tables that start a line, in the order of the text.
fn rows<'t>(source: &'t Source) -> Vec<Node<'t>> {
    let mut end = 0;
    let tables = source.outline().nodes.into_iter().filter(|node| {
        let is_table = node.start_byte() >= end && lists(source.language.tests.tables, node.kind());
        if is_table {
            end = node.end_byte();
        }
        is_table
    });
    let starts_a_line = |row: &Node| {
        source.text[..row.start_byte()]
            .trim_end_matches([' ', '\t'])
            .ends_with('\n')
    };
    tables.flat_map(children).filter(starts_a_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "@pytest.mark.parametrize(('x', 'y'), [\n    (1, 2),\n])\ndef test_a(x, y):\n    assert f(x) == [y]\n";
    const TAP: &str = "test('a', t => {\n  [\n    ['1', 'x'],\n  ].forEach(check)\n})\n";
    const GO: &str = "package a\nfunc TestA(t *testing.T) {\n\tall := []c{\n\t\t{\n\t\t\tin: 1,\n\t\t},\n\t}\n}\n";

    #[test]
    fn a_new_row_is_a_gain_and_a_changed_one_is_more() {
        let with_row = PYTHON.replace("])", "    (2, 4),\n])");
        for (path, before, after, expected) in [
            ("a.py", PYTHON, with_row.clone(), true),
            (
                "a.py",
                PYTHON,
                format!("{with_row}\ndef test_b():\n    b()\n"),
                true,
            ),
            (
                "a.js",
                TAP,
                TAP.replace("  [\n", "  [\n    ['2', 'y'],\n"),
                true,
            ),
            (
                "a.go",
                GO,
                GO.replace("\t}\n}", "\t\t{\n\t\t\tin: 2,\n\t\t},\n\t}\n}"),
                true,
            ),
            ("a.py", PYTHON, PYTHON.replace("(1, 2)", "(1, 3)"), false),
            ("a.py", PYTHON, PYTHON.replace("[y]", "[y, y]"), false),
            (
                "a.py",
                PYTHON,
                with_row.replace("    assert", "    f = fake\n    assert"),
                false,
            ),
            (
                "a.go",
                GO,
                GO.replace("in: 1,", "in: 1,\n\t\t\tskip: true,"),
                false,
            ),
        ] {
            assert_eq!(only_gained_cases(path, before, &after), expected, "{after}");
        }
    }
}
