//! Takes a shell script apart into its simple commands.

use tree_sitter::{Node, Parser};

use crate::syntax::descendants;

/// The words of each simple command in the script, in order and without their quotes. Variables
/// stay as they are written. Assignments before a command and redirections are left out.
pub fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let placed = placed_commands(script).into_iter();
    placed.map(|(_, words)| words).collect()
}

/// The same, each with the byte at which its first word starts.
pub(crate) fn placed_commands(script: &str) -> Vec<(usize, Vec<String>)> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .expect("the grammar fits the library");
    let Some(tree) = parser.parse(script, None) else {
        return Vec::new();
    };

    descendants(tree.root_node())
        .filter(|node| node.kind() == "command")
        .map(|command| {
            let first = command.child_by_field_name("name").unwrap_or(command);
            (first.start_byte(), words(command, script))
        })
        .collect()
}

fn words(command: Node, script: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let arguments = command.children_by_field_name("argument", &mut cursor);
    let written = command
        .child_by_field_name("name")
        .into_iter()
        .chain(arguments);

    written
        .map(|word| &script[word.byte_range()])
        .map(|word| shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.join(" ")))
        .collect()
}

/// Whether the script looks at files, and runs none.
pub fn only_reads(script: &str) -> bool {
    let reads = |program: &String| matches!(program.as_str(), "grep" | "rg" | "test" | "[");
    simple_commands(script)
        .iter()
        .all(|words| words.first().is_some_and(reads))
}

/// Whether a command leaves a copy of the code, which others would go on testing.
pub fn copies_code(command: &str) -> bool {
    let form = pattern!(
        r#"(?x) \b(?:build|compile|make|tsc|ninja)(?:\s|$)
          | pip3?\ install\ (?:-[^e]\S*\ )*["']?\.(?:[\[\s"']|$)"#
    );
    form.is_match(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_comments_hold_no_commands() {
        let script = "A=1 pytest -k 'a; b' >log # && rm x\nif true; then (cd \"my dir\" | cat); fi";
        let expected = [
            vec!["pytest", "-k", "a; b"],
            vec!["true"],
            vec!["cd", "my dir"],
            vec!["cat"],
        ];
        assert_eq!(simple_commands(script), expected);
    }
}
