//! Takes a shell script apart into its simple commands.

use tree_sitter::{Node, Parser};

/// The words of each simple command in the script, in order and without their quotes. Variables
/// stay as they are written. Assignments before a command and redirections are left out.
pub fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .expect("the grammar fits the library");
    let Some(tree) = parser.parse(script, None) else {
        return Vec::new();
    };

    descendants(tree.root_node())
        .filter(|node| node.kind() == "command")
        .map(|command| words(command, script))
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

/// A node and all below it, in the order of the text. It uses no recursion, whatever the depth.
pub(crate) fn descendants<'t>(root: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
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
