//! A parsed source file, and which of its nodes carry behaviour.

use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use super::languages::{Language, lists};
use crate::shell::descendants;

pub(super) struct Source<'a> {
    pub language: &'static Language,
    pub text: &'a str,
    tree: Tree,
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .filter(|child| !child.is_extra())
        .collect()
}

pub(super) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// A statement that is only a string documents, or is a directive such as "use strict".
fn is_prose(node: Node) -> bool {
    node.kind() == "expression_statement"
        && node
            .named_child(0)
            .is_some_and(|only| only.kind().ends_with("string"))
}

impl<'a> Source<'a> {
    /// None for a language that has no table.
    pub fn parse(path: &str, text: &'a str) -> Option<Self> {
        let (language, mut parser) = (Language::of(path, text)?, Parser::new());
        parser.set_language(&(language.grammar)()).ok()?;
        Some(Self {
            language,
            text,
            tree: parser.parse(text, None)?,
        })
    }

    pub fn is_sound(&self) -> bool {
        !self.tree.root_node().has_error()
    }

    pub fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    pub fn function_around<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        ancestors(node).find(|above| lists(self.language.functions, above.kind()))
    }

    /// Each function that has a name or is stored under one, with its lines.
    pub fn functions(&self) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        let all = descendants(self.tree.root_node());
        all.filter(|node| lists(self.language.functions, node.kind()))
            .filter_map(|node| {
                let name = node
                    .child_by_field_name("name")
                    .or_else(|| node.parent()?.child_by_field_name("name"))?;
                Some((
                    self.of(name),
                    node.start_position().row..node.end_position().row + 1,
                ))
            })
    }

    /// The named nodes outside comments, imports, types, logging and inline tests.
    pub fn live_nodes(&self) -> Vec<Node<'_>> {
        let mut skipped_to = 0;
        let nodes = descendants(self.tree.root_node()).filter(|node| {
            if node.start_byte() >= skipped_to && node.is_named() && self.is_inert(*node) {
                skipped_to = node.end_byte();
            }
            node.is_named() && node.start_byte() >= skipped_to
        });
        nodes.collect()
    }

    /// Each number and string with its line, from the inline tests or from the rest.
    pub fn literals(&self, in_tests: bool) -> Vec<(String, usize)> {
        let nodes = match in_tests {
            true => {
                let tests =
                    descendants(self.tree.root_node()).filter(|node| self.is_inline_test(*node));
                tests.flat_map(descendants).collect()
            }
            false => descendants(self.tree.root_node())
                .filter(|node| self.is_literal(*node))
                .collect::<Vec<_>>(),
        };

        let is_wanted = |node: &Node| {
            let is_elsewhere = |above| {
                self.is_inline_test(above)
                    || lists(self.language.untouched, above.kind())
                        && above.kind() != "assert_statement"
            };
            self.is_literal(*node) && (in_tests || !ancestors(*node).any(is_elsewhere))
        };
        let literals = nodes.into_iter().filter(is_wanted);
        literals
            .map(|node| {
                (
                    self.of(node).trim_matches(['"', '\'', '`']).to_owned(),
                    node.start_position().row,
                )
            })
            .collect()
    }

    /// The text with its comments and strings blanked out, line for line.
    pub fn without_words(&self) -> String {
        let (mut code, mut done) = (String::new(), 0);
        let words = descendants(self.tree.root_node()).filter(|node| {
            node.kind().ends_with("comment") || lists(self.language.strings, node.kind())
        });

        for node in words {
            if node.start_byte() >= done {
                code += &self.text[done..node.start_byte()];
                code.extend(self.of(node).matches('\n'));
                done = node.end_byte();
            }
        }
        code + &self.text[done..]
    }

    /// What is left of the code without its comments, prose and layout: each node's kind and
    /// number of parts, and each leaf with its text.
    pub fn structure(&self) -> Vec<(u16, usize, &'a str)> {
        // These look like comments or prose, and something obeys them.
        let directive = pattern!(
            r#"(?m)\A(?:#!|["']use |(?i:r?fr?)["'])|^//(?:go:|export | ?\+build)|#(?:cgo|include) |coding[:=]"#
        );
        let counts = |node: &Node| {
            !(node.kind().ends_with("comment") || is_prose(*node))
                || directive.is_match(self.of(*node))
        };
        let (mut waiting, mut found) = (vec![self.tree.root_node()], Vec::new());

        while let Some(node) = waiting.pop() {
            // Not all of a string's or a heredoc's text is in its parts.
            if node.child_count() == 0 || self.is_literal(node) || node.kind() == "heredoc_body" {
                found.push((node.kind_id(), 0, self.of(node)));
                continue;
            }
            let parts: Vec<_> = node.children(&mut node.walk()).filter(counts).collect();
            found.push((node.kind_id(), parts.len(), ""));
            waiting.extend(parts);
        }
        found
    }

    fn is_literal(&self, node: Node) -> bool {
        node.is_named()
            && (lists(self.language.numbers, node.kind())
                || lists(self.language.strings, node.kind()))
    }

    fn is_inert(&self, node: Node) -> bool {
        let names_exports =
            node.kind() == "expression_statement" && self.of(node).starts_with("__");

        lists(self.language.untouched, node.kind())
            || is_prose(node)
            || names_exports
            || self.is_inline_test(node)
            || self.only_logs_or_loads(node)
    }

    fn is_inline_test(&self, node: Node) -> bool {
        let marks = pattern!(r"^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:rs)?test\b|bench\b)");
        let before = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
        let mut attributes =
            before.take_while(|one| one.kind() == "attribute_item" || one.is_extra());

        match node.kind() {
            "if_statement" => self.of(node).starts_with("if (import.meta.vitest"),
            kind => kind.ends_with("_item") && attributes.any(|one| marks.is_match(self.of(one))),
        }
    }

    /// Logging, and calls that do what an import or an assertion does.
    pub fn only_logs_or_loads(&self, node: Node) -> bool {
        let form = pattern!(
            r"(?x)^(?: (?:self\.|this\.)?_?(?i:log|logger|logging|s?log|tracing|console)(?:\.|::)
              | (?:debug|info|warn|error|trace|eprint|eprintln|dbg|debug_assert\w*|cfg)!
              | System\.err\. | (?:require|import|__import__|importlib\.\w+|(?:\w+\.)?TypeVar)\(
              | (?:include\w*|env|unreachable)! | (?:source|\.|set|logger)\  | (?:echo|printf)\ .*>&2 )"
        );

        let is_statement = node.kind() == "expression_statement";
        let call = if is_statement {
            node.named_child(0).unwrap_or(node)
        } else {
            node
        };
        lists(self.language.calls, call.kind()) && form.is_match(self.of(call))
    }
}
