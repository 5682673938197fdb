//! A parsed source file, and which of its nodes carry behaviour.

use std::collections::HashMap;

use tree_sitter::{Node, Parser, Tree};

use crate::languages;
use crate::languages::table::Language;
use crate::patterns::{compiled, lists};

pub(crate) struct Source<'a> {
    pub language: &'static Language,
    pub text: &'a str,
    tree: Tree,
}

/// Where each node stands. tree-sitter finds a node's parent by descending from the root, which
/// for all the nodes of a deep tree would take the square of its depth.
pub(crate) struct Outline<'t> {
    pub source: &'t Source<'t>,
    /// In the order of the text.
    pub nodes: Vec<Node<'t>>,
    places: HashMap<usize, Place<'t>>,
    pub depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Place<'t> {
    parent: Option<Node<'t>>,
    /// The named sibling before it.
    previous: Option<Node<'t>>,
    function: Option<Node<'t>>,
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .filter(|child| !child.is_extra())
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

/// A statement that is only a string documents, or is a directive such as "use strict".
fn is_prose(node: Node) -> bool {
    node.kind() == "expression_statement"
        && node
            .named_child(0)
            .is_some_and(|only| only.kind().ends_with("string"))
}

pub(crate) fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

impl<'a> Source<'a> {
    /// None for a language that has no table.
    pub fn parse(path: &str, text: &'a str) -> Option<Self> {
        let (language, mut parser) = (languages::of(path, text)?, Parser::new());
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

    pub fn is_function(&self, node: Node) -> bool {
        node.is_named() && lists(self.language.definitions.functions, node.kind())
    }

    pub fn is_literal(&self, node: Node) -> bool {
        let code = &self.language.code;
        node.is_named() && (lists(code.numbers, node.kind()) || lists(code.strings, node.kind()))
    }

    pub fn outline(&self) -> Outline<'_> {
        let root = self.tree.root_node();
        let (mut nodes, mut places, mut deepest) = (Vec::new(), HashMap::new(), 0);
        let mut waiting = vec![(root, Place::default(), 0)];

        while let Some((node, place, depth)) = waiting.pop() {
            nodes.push(node);
            places.insert(node.id(), place);
            deepest = depth.max(deepest);

            let mut inner = Place {
                parent: Some(node),
                previous: None,
                function: self.is_function(node).then_some(node).or(place.function),
            };
            let first = waiting.len();
            for child in node.children(&mut node.walk()) {
                waiting.push((child, inner, depth + 1));
                inner.previous = child.is_named().then_some(child).or(inner.previous);
            }
            waiting[first..].reverse();
        }
        Outline {
            source: self,
            nodes,
            places,
            depth: deepest,
        }
    }

    /// The text with its comments and strings blanked out, line for line.
    pub fn without_words(&self) -> String {
        let (mut code, mut done) = (String::new(), 0);
        let words = descendants(self.tree.root_node())
            .filter(|node| is_comment(*node) || lists(self.language.code.strings, node.kind()));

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
            r#"(?m)\A(?:#!|["']use |(?i:r?fr?)["'])|^//(?:go:|export | ?\+build)|#(?:cgo|include) |coding[:=]|^# frozen_"#
        );
        let counts = |node: &Node| {
            !(is_comment(*node) || is_prose(*node)) || directive.is_match(self.of(*node))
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

    /// Logging, and calls that do what an import or an assertion does.
    pub fn only_logs_or_loads(&self, node: Node) -> bool {
        let logs =
            pattern!(r"^(?:self\.|this\.|@)?_?(?i:log|logger|logging|slog|tracing)(?:\.|::)");
        let inner = node
            .named_child(0)
            .filter(|_| node.kind() == "expression_statement");
        let (call, code) = (inner.unwrap_or(node), &self.language.code);

        lists(code.calls, call.kind())
            && (logs.is_match(self.of(call)) || compiled(code.quiet_calls).is_match(self.of(call)))
    }
}

impl<'t> Outline<'t> {
    fn place(&self, node: Node) -> Place<'t> {
        self.places.get(&node.id()).copied().unwrap_or_default()
    }

    pub fn parent(&self, node: Node) -> Option<Node<'t>> {
        self.place(node).parent
    }

    pub fn ancestors(&self, node: Node) -> impl Iterator<Item = Node<'t>> {
        std::iter::successors(self.parent(node), |above| self.parent(*above))
    }

    pub fn function_around(&self, node: Node) -> Option<Node<'t>> {
        self.place(node).function
    }

    /// The attributes and comments before a node, the nearest first.
    pub fn preamble(&self, node: Node) -> impl Iterator<Item = Node<'t>> {
        let attributes = self.source.language.definitions.attributes;
        std::iter::successors(self.place(node).previous, |one| self.place(*one).previous)
            .take_while(move |one| is_comment(*one) || lists(attributes, one.kind()))
    }

    /// Whether it is a test, or a module of tests, inside a source file.
    pub fn is_inline_test(&self, node: Node) -> bool {
        let (source, language) = (self.source, self.source.language);
        let is_preamble = is_comment(node) || lists(language.definitions.attributes, node.kind());
        if language.tests.inline.is_empty() || is_preamble || self.parent(node).is_none() {
            return false;
        }

        let mark = compiled(language.tests.inline);
        let mut marked = self.preamble(node).chain([node]);
        node.is_named() && marked.any(|one| mark.is_match(source.of(one)))
    }

    /// The bytes of each that is inside nothing else, with its attributes.
    pub fn inline_tests_at_top(&self) -> Vec<std::ops::Range<usize>> {
        let tests = children(self.nodes[0])
            .into_iter()
            .filter(|node| self.is_inline_test(*node));
        tests
            .map(|node| self.preamble(node).last().unwrap_or(node).start_byte()..node.end_byte())
            .collect()
    }

    /// The named nodes outside comments, imports, types, logging and inline tests.
    pub fn live_nodes(&self) -> Vec<Node<'t>> {
        self.outside(|node| self.is_inert(node))
    }

    /// Each number and string with its line, from the inline tests or from the rest.
    pub fn literals(&self, in_tests: bool) -> Vec<(String, usize)> {
        let (source, untouched) = (self.source, self.source.language.code.untouched);
        let nodes = if in_tests {
            let tests = self.nodes.iter().filter(|node| self.is_inline_test(**node));
            tests.copied().flat_map(descendants).collect()
        } else {
            self.outside(|node| {
                self.is_inline_test(node)
                    || (lists(untouched, node.kind()) && node.kind() != "assert_statement")
            })
        };

        let unquoted = |node| source.of(node).trim_matches(['"', '\'', '`']).to_owned();
        let literals = nodes.into_iter().filter(|node| source.is_literal(*node));
        literals
            .map(|node| (unquoted(node), node.start_position().row))
            .collect()
    }

    /// The named nodes, less each that is left out and all below it.
    fn outside(&self, is_left_out: impl Fn(Node) -> bool) -> Vec<Node<'t>> {
        let mut skipped_to = 0;
        let named = self.nodes.iter().copied().filter(Node::is_named);
        let kept = named.filter(|node| {
            if node.start_byte() >= skipped_to && is_left_out(*node) {
                skipped_to = node.end_byte();
            }
            node.start_byte() >= skipped_to
        });
        kept.collect()
    }

    fn is_inert(&self, node: Node) -> bool {
        let source = self.source;
        let names_exports =
            node.kind() == "expression_statement" && source.of(node).starts_with("__");

        lists(source.language.code.untouched, node.kind())
            || is_prose(node)
            || names_exports
            || self.is_inline_test(node)
            || source.only_logs_or_loads(node)
    }
}
