//! The edits that make a source file's changed lines wrong.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::candidate::{Candidate, Nature};
use super::changed_file::ChangedFile;
use super::values::{self, operator, shape};
use crate::definitions::name_of;
use crate::patterns::{compiled, lists};
use crate::syntax::{Outline, Source, children};

// How likely each kind of edit is to matter, the likeliest first.
const RESULT: u8 = 0;
const CONDITION: u8 = 1;
const OPERATOR: u8 = 2;
const STATEMENT: u8 = 3;
/// A result of no use, or none at all.
const UNTYPED: u8 = 4;
const LITERAL: u8 = 5;
const DETAIL: u8 = 7;
/// Added for code in a function that no check or new test names.
const UNNAMED: u8 = 3;

/// Each operator with its opposite, and then with its nearest neighbour.
const SWAPS: [(&str, &[&str]); 31] = [
    ("==", &["!="]),
    ("!=", &["=="]),
    ("===", &["!=="]),
    ("!==", &["==="]),
    ("<", &[">=", "<="]),
    ("<=", &[">", "<"]),
    (">", &["<=", ">="]),
    (">=", &["<", ">"]),
    ("&&", &["||"]),
    ("||", &["&&"]),
    ("and", &["or"]),
    ("or", &["and"]),
    ("is", &["is not"]),
    ("is not", &["is"]),
    ("in", &["not in"]),
    ("not in", &["in"]),
    ("+", &["-"]),
    ("-", &["+"]),
    ("*", &["+"]),
    ("/", &["*"]),
    ("//", &["*"]),
    ("%", &["+"]),
    ("+=", &["-="]),
    ("-=", &["+="]),
    ("*=", &["+="]),
    ("-eq", &["-ne"]),
    ("-ne", &["-eq"]),
    ("-lt", &["-ge", "-le"]),
    ("-le", &["-gt", "-lt"]),
    ("-gt", &["-le", "-ge"]),
    ("-ge", &["-lt", "-gt"]),
];

/// `named` are the words of the checks and the new tests.
pub(super) fn in_source(
    file: &ChangedFile,
    outline: &Outline,
    named: &BTreeSet<&str>,
) -> Vec<Candidate> {
    let mut editor = Editor {
        file,
        outline,
        source: outline.source,
        named,
        changed: file.changed_lines(),
        guards: Vec::new(),
        ignored: Vec::new(),
        found: Vec::new(),
    };

    for node in outline.live_nodes() {
        if editor.changed_line(node).is_some() {
            editor.visit(node);
        }
    }
    editor.found
}

struct Editor<'a> {
    file: &'a ChangedFile,
    source: &'a Source<'a>,
    outline: &'a Outline<'a>,
    named: &'a BTreeSet<&'a str>,
    changed: BTreeSet<usize>,
    /// Conditions that protect the code after them. Any edit inside one but of a boundary would only crash.
    guards: Vec<std::ops::Range<usize>>,
    /// Conditions that decide what is loaded or logged, and not what the code does.
    ignored: Vec<std::ops::Range<usize>>,
    found: Vec<Candidate>,
}

impl Editor<'_> {
    fn changed_line(&self, node: Node) -> Option<usize> {
        self.changed
            .range(node.start_position().row..=node.end_position().row)
            .next()
            .copied()
    }

    fn add(&mut self, node: Node, text: String, rank: u8) {
        let Some(line) = self
            .changed_line(node)
            .filter(|_| text != self.source.of(node))
        else {
            return;
        };
        let name = self.outline.function_around(node).and_then(name_of);
        let is_named = name.is_some_and(|name| self.named.contains(self.source.of(name)));

        let is_logic = rank < LITERAL || self.outline.function_around(node).is_some();
        let nature = match rank {
            _ if self.source.language.wrong.nothing == Some(&text) && rank == UNTYPED => {
                Nature::Nothing
            }
            RESULT | LITERAL => Nature::SameType,
            _ => Nature::MayMistype,
        };
        let rank = rank + if is_named { 0 } else { UNNAMED };
        let edit = Candidate::replacing(self.file, line, node.byte_range(), text, rank);
        self.found.push(Candidate {
            nature,
            is_logic,
            ..edit
        });
    }

    fn visit(&mut self, node: Node) {
        let (language, kind) = (self.source.language, node.kind());
        self.guards.retain(|guard| guard.end > node.start_byte());
        self.ignored.retain(|part| part.end > node.start_byte());
        if self
            .ignored
            .iter()
            .any(|part| part.contains(&node.start_byte()))
        {
            return;
        }
        if self
            .guards
            .iter()
            .any(|guard| guard.contains(&node.start_byte()))
        {
            return self.boundary(node);
        }

        self.boundary(node);
        self.handler(node);
        if lists(language.code.returns, kind) {
            node.named_child(0).inspect(|value| self.result(*value));
        } else if self.source.is_function(node) {
            self.implicit_results(node);
        } else if lists(language.code.branches, kind) {
            self.condition(node);
        }
        if lists(language.code.binary, kind) {
            self.operation(node);
        }
        let stands_alone = || {
            let bodies = language.code.bodies;
            bodies.is_empty()
                || self
                    .outline
                    .parent(node)
                    .is_some_and(|above| lists(bodies, above.kind()))
        };
        if lists(language.code.droppable, kind) && stands_alone() {
            self.statement(node);
        }
        if lists(language.code.bindings, kind) {
            self.binding(node);
        }
        self.literal(node);
    }

    fn result(&mut self, value: Node) {
        let source = self.source;
        let function = self.outline.function_around(value);
        let declared = function
            .and_then(|function| function.child_by_field_name(source.language.code.result_type));

        // Go returns a list of values, against a list of types.
        let (values, types) = match declared {
            Some(list) if list.kind() == "parameter_list" => {
                let types = children(list)
                    .into_iter()
                    .map(|one| one.child_by_field_name("type"));
                (children(value), types.collect())
            }
            _ => (vec![value], vec![declared]),
        };
        if values.len() != types.len() {
            return;
        }

        for (value, declared) in values.into_iter().zip(types) {
            // The same as the literal's own version, which reads better.
            if let Some(next) = values::next_number(source.of(value))
                .filter(|_| lists(source.language.code.numbers, value.kind()))
            {
                self.add(value, next, RESULT);
                continue;
            }
            for wrong in values::in_place_of(source, value, declared.map(|name| source.of(name))) {
                let is_untyped = Some(&*wrong) == source.language.wrong.nothing
                    || values::is_of_no_use(source, &wrong);
                self.add(value, wrong, if is_untyped { UNTYPED } else { RESULT });
            }
        }
    }

    /// A body that is one expression, and the last expressions of one that is more.
    fn implicit_results(&mut self, function: Node) {
        let code = &self.source.language.code;
        let mut waiting = Vec::from_iter(function.child_by_field_name("body"));

        while let Some(node) = waiting.pop() {
            let (kind, inner) = (node.kind(), children(node));
            if !lists(code.tails, kind) {
                let is_statement = pattern!("(?:block|statement|body)$").is_match(kind)
                    || (lists(code.branches, kind) && node.child_by_field_name("body").is_some());
                if !is_statement
                    && !lists(code.returns, kind)
                    && !self.source.of(node).ends_with(';')
                {
                    self.result(node);
                }
            } else if !self.source.of(node).ends_with(';') {
                let fields =
                    ["consequence", "alternative"].map(|name| node.child_by_field_name(name));
                if fields[0].is_some() {
                    waiting.extend(fields.into_iter().flatten());
                } else if lists(code.choices, kind) {
                    waiting.extend(inner.iter().filter(|arm| lists(code.tails, arm.kind())));
                } else {
                    waiting.extend(inner.last());
                }
            }
        }
    }

    fn condition(&mut self, branch: Node) {
        let (source, inner) = (self.source, children(branch));
        let unnamed = match branch.kind() {
            "conditional_expression" => inner.get(1),
            "if_clause" | "elif_clause" => inner.first(),
            _ => None,
        };
        let Some(condition) = branch.child_by_field_name("condition").or(unnamed.copied()) else {
            return;
        };
        let text = source.of(condition);
        // A condition may also follow its statement.
        let leading = branch
            .child_by_field_name("body")
            .filter(|body| body.end_byte() < condition.start_byte());
        let body = branch
            .child_by_field_name("consequence")
            .map_or(Vec::from_iter(leading), children);

        let only_logs = !body.is_empty() && body.iter().all(|one| source.only_logs_or_loads(*one));
        if only_logs || pattern!(r"__name__|TYPE_CHECKING|require\.main").is_match(text) {
            return self.ignored.push(condition.byte_range());
        } else if condition.kind().starts_with("let_") {
            return;
        }

        let (wrong, is_inverted) = (
            &source.language.wrong,
            lists(source.language.code.inverted, branch.kind()),
        );
        let [opposite, is_false, is_true] = wrong.conditions.map(|form| form.replace('$', text));
        let never = if is_inverted { &is_true } else { &is_false };
        let refuses = pattern!(r"(?m)^\W*(?:raise|throw|panic)\b|\breturn Err\(|err\w* != nil");
        let is_loop = pattern!("^(?:while|until)").is_match(branch.kind());

        // The opposite of a guard would crash on good input, so it goes only the safe way.
        let ends_by_refusing = body
            .last()
            .is_some_and(|last| refuses.is_match(source.of(*last)));
        let safe = if refuses.is_match(text) || ends_by_refusing || is_loop {
            never
        } else if compiled(wrong.absent).is_match(text) {
            &is_true
        } else if compiled(wrong.present).is_match(text) {
            &is_false
        } else {
            return self.add(condition, opposite, CONDITION);
        };
        self.add(condition, safe.clone(), CONDITION);
        self.guards.push(condition.byte_range());
    }

    /// Each comparison of a chain such as `0 < x < 9` gets its neighbour.
    fn boundary(&mut self, node: Node) {
        if !lists(self.source.language.code.binary, node.kind()) {
            return;
        }
        for token in node.children(&mut node.walk()) {
            let symbol = self.source.of(token);
            if let Some((_, [_, neighbour])) = SWAPS.iter().find(|(known, _)| *known == symbol) {
                let first = self.found.len();
                self.add(token, neighbour.to_string(), DETAIL);
                self.found[first..]
                    .iter_mut()
                    .for_each(|one| one.is_boundary = true);
            }
        }
    }

    /// A new handler of every error may hide one that the tests meet.
    fn handler(&mut self, node: Node) {
        let Some((kind, catches_all, raising)) = self.source.language.wrong.handler else {
            return;
        };
        let is_new = self.changed.contains(&node.start_position().row);
        if node.kind() == kind
            && is_new
            && compiled(catches_all).is_match(self.source.of(node))
            && let Some(body) = children(node).pop()
            && !pattern!(r"\b(?:raise|throw)\b").is_match(self.source.of(body))
        {
            self.add(body, raising.to_owned(), RESULT);
        }
    }

    fn operation(&mut self, node: Node) {
        let (source, operands) = (self.source, children(node));
        let Some(token) = operator(node) else { return };
        let Some((symbol, swaps)) = SWAPS.iter().find(|(symbol, _)| *symbol == source.of(token))
        else {
            return;
        };
        let shapes: Vec<_> = operands
            .iter()
            .map(|operand| shape(source, *operand))
            .collect();

        // Text and lists are joined with `+` too, and `or` also picks a default.
        let needs_numbers = matches!(*symbol, "+" | "+=" | "%" | "*");
        let is_logic = matches!(*symbol, "and" | "or" | "&&" | "||");
        let is_text = shapes.iter().any(|one| matches!(*one, "string" | "list"));
        let unsure = match source.language.wrong.nothing.is_some() {
            true if is_logic => shapes.iter().any(|one| *one != "bool"),
            true => needs_numbers && (is_text || (*symbol != "*" && !shapes.contains(&"number"))),
            false => needs_numbers && is_text,
        };

        if !unsure {
            self.add(token, swaps[0].to_owned(), OPERATOR);
        }
        if let ([left, right], true) = (&operands[..], matches!(*symbol, "+") && unsure || is_logic)
        {
            // The side that is kept is the one that works alone.
            let kept = if is_logic && unsure && matches!(*symbol, "or" | "||") {
                right
            } else {
                left
            };
            self.add(node, source.of(*kept).to_owned(), OPERATOR);
        }
    }

    fn statement(&mut self, node: Node) {
        let (source, text) = (self.source, self.source.of(node));
        let holds_blocks = node.named_child(0).is_some_and(|only| {
            lists(source.language.code.tails, only.kind())
                || only.kind().ends_with("_expression")
                    && only.child_by_field_name("body").is_some()
        });
        let defines = pattern!(
            r"^(?:super\b|module\.exports|exports\.|Object\.define|yield\b|(?:cd|shift|read|exec)\b)|\.prototype\.\w+ ="
        );
        if holds_blocks || defines.is_match(text) || self.is_first_assignment(node) {
            return;
        }

        // In the shell, a condition is a command too, and a filter is dropped by passing all through.
        let parent = self.outline.parent(node);
        if parent.is_some_and(|above| above.child_by_field_name("condition") == Some(node)) {
            return;
        }
        let is_filter = parent
            .is_some_and(|above| above.kind() == "pipeline" && above.named_child(0) != Some(node));
        let nothing = if is_filter {
            "cat"
        } else {
            source.language.wrong.no_statement
        };
        self.add(node, nothing.to_owned(), STATEMENT);
    }

    /// In Python the first assignment to a name is its definition.
    fn is_first_assignment(&self, statement: Node) -> bool {
        let assignment = statement
            .named_child(0)
            .filter(|only| only.kind() == "assignment");
        let Some(target) = assignment.and_then(|one| one.child_by_field_name("left")) else {
            return false;
        };
        let name = regex::escape(self.source.of(target));

        // An assignment in another branch does not count, so the earlier one must be further out.
        let function = self.outline.function_around(statement);
        let earlier = function.map_or("", |one| {
            &self.source.text[one.start_byte()..statement.start_byte()]
        });
        let depth = statement.start_position().column.saturating_sub(1);
        let bound =
            format!(r"(?m)^ {{0,{depth}}}{name}(?::[^=\n]+)? =|\A(?s:[^)]*[(,]\s*){name}\b");
        target.kind() != "subscript"
            && !regex::Regex::new(&bound).is_ok_and(|bound| bound.is_match(earlier))
    }

    /// An attribute, a keyword argument or a table's entry that is passed on from elsewhere.
    fn binding(&mut self, node: Node) {
        let is_local = node
            .child_by_field_name("left")
            .is_some_and(|left| left.kind() != "attribute");
        let value = node
            .child_by_field_name("value")
            .or(node.child_by_field_name("right"));
        let Some(value) =
            value.filter(|_| !is_local && self.outline.function_around(node).is_some())
        else {
            return;
        };

        if matches!(shape(self.source, value), "unknown" | "bool") {
            let values = values::in_place_of(self.source, value, None).into_iter();
            for wrong in values.filter(|wrong| !values::is_of_no_use(self.source, wrong)) {
                self.add(value, wrong, DETAIL);
            }
        }
    }

    fn literal(&mut self, node: Node) {
        let (language, kind, text) = (self.source.language, node.kind(), self.source.of(node));
        let wrong = match text {
            _ if pattern!(r#"^["'`]v?[0-9]+\.[0-9]+\.[0-9]+[\w.+-]*["'`]$"#).is_match(text)
                && self.outline.function_around(node).is_none() =>
            {
                None
            }
            _ if lists(language.code.numbers, kind) => values::next_number(text),
            _ if lists(language.code.strings, kind) => values::other_words(text),
            _ if !matches!(kind, "true" | "false" | "boolean_literal") => None,
            "True" | "False" => Some(if text == "True" { "False" } else { "True" }.into()),
            _ => Some((text == "false").to_string()),
        };

        if let Some(wrong) = wrong.filter(|_| !self.is_a_key(node)) {
            let is_message = lists(language.code.strings, kind)
                && self
                    .outline
                    .ancestors(node)
                    .take(4)
                    .any(|above| matches!(above.kind(), "raise_statement" | "throw_statement"));
            self.add(node, wrong, if is_message { DETAIL } else { LITERAL });
        }
    }

    /// Whether the literal finds something by its name or place, so that another would find nothing.
    fn is_a_key(&self, literal: Node) -> bool {
        let Some(parent) = self.outline.parent(literal) else {
            return false;
        };
        let looks_up = pattern!(
            r"^(?:\w*attr|open|(?:\w+\.)?cast|.*\.(?:\w\wcode|pop|group|get_\w+|expect))\("
        );
        let call = self
            .outline
            .parent(parent)
            .filter(|call| lists(self.source.language.code.calls, call.kind()));

        lists(self.source.language.code.subscripts, parent.kind())
            && parent.named_child(0) != Some(literal)
            || matches!(parent.kind(), "export_statement")
            || (parent.child_by_field_name("key") == Some(literal)
                && lists(self.source.language.code.strings, literal.kind()))
            || call.is_some_and(|call| looks_up.is_match(self.source.of(call)))
    }
}
