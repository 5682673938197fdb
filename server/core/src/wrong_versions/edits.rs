//! The edits that make a source file's changed lines wrong.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::languages::lists;
use super::syntax::{Source, ancestors, children};
use super::values::{self, operator, shape};
use super::{Candidate, ChangedFile, Nature};

// How likely each kind of edit is to matter, the likeliest first.
const RESULT: u8 = 0;
const CONDITION: u8 = 1;
const OPERATOR: u8 = 2;
const STATEMENT: u8 = 3;
const LITERAL: u8 = 4;
const DETAIL: u8 = 6;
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
    source: &Source,
    named: &BTreeSet<&str>,
) -> Vec<Candidate> {
    let mut editor = Editor {
        file,
        source,
        named,
        changed: file.changed_lines(),
        guards: Vec::new(),
        found: Vec::new(),
    };

    for node in source.live_nodes() {
        if editor.changed_line(node).is_some() {
            editor.visit(node);
        }
    }
    editor.found
}

struct Editor<'a> {
    file: &'a ChangedFile,
    source: &'a Source<'a>,
    named: &'a BTreeSet<&'a str>,
    changed: BTreeSet<usize>,
    /// Conditions that protect the code after them. An edit inside one would only crash.
    guards: Vec<std::ops::Range<usize>>,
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
        let name = self
            .source
            .function_around(node)
            .and_then(|function| function.child_by_field_name("name"));
        let is_named = name.is_some_and(|name| self.named.contains(self.source.of(name)));

        let nature = match rank {
            RESULT | LITERAL => Nature::SameType,
            _ => Nature::MayMistype,
        };
        let rank = rank + if is_named { 0 } else { UNNAMED };
        let edit = Candidate::replacing(self.file, line, node.byte_range(), text, rank);
        self.found.push(Candidate { nature, ..edit });
    }

    fn visit(&mut self, node: Node) {
        let (language, kind) = (self.source.language, node.kind());
        if self
            .guards
            .iter()
            .any(|guard| guard.contains(&node.start_byte()))
        {
            return;
        }

        if lists(language.returns, kind) {
            node.named_child(0).inspect(|value| self.result(*value));
        } else if lists(language.functions, kind) {
            self.implicit_results(node);
        } else if lists(language.branches, kind) {
            self.condition(node);
        }
        if lists(language.binary, kind) {
            self.operation(node);
        }
        if lists(language.droppable, kind) {
            self.statement(node);
        }
        if lists(language.bindings, kind) {
            self.binding(node);
        }
        self.literal(node);
    }

    fn result(&mut self, value: Node) {
        let source = self.source;
        let function = source.function_around(value);
        let declared =
            function.and_then(|function| function.child_by_field_name(source.language.result_type));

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
            for wrong in values::in_place_of(source, value, declared.map(|name| source.of(name))) {
                let is_nothing =
                    matches!(wrong.as_str(), "None" | "undefined") && source.language.dynamic;
                self.add(value, wrong, if is_nothing { STATEMENT } else { RESULT });
            }
        }
    }

    /// A body that is one expression, and Rust's last expressions.
    fn implicit_results(&mut self, function: Node) {
        let tails = self.source.language.tails;
        let mut waiting = Vec::from_iter(function.child_by_field_name("body"));

        while let Some(node) = waiting.pop() {
            let (kind, inner) = (node.kind(), children(node));
            if !lists(tails, kind) {
                let is_value = !kind.ends_with("block")
                    && !kind.ends_with("statement")
                    && !kind.ends_with("body");
                if is_value
                    && !lists(self.source.language.returns, kind)
                    && !self.source.of(node).ends_with(';')
                {
                    self.result(node);
                }
            } else if !self.source.of(node).ends_with(';') {
                let fields =
                    ["consequence", "alternative"].map(|name| node.child_by_field_name(name));
                match kind {
                    "if_expression" => waiting.extend(fields.into_iter().flatten()),
                    "match_block" => waiting.extend(inner),
                    _ => waiting.extend(inner.last()),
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
        let body = branch
            .child_by_field_name("consequence")
            .map(children)
            .unwrap_or_default();

        // These decide what is loaded or logged, and not what the code does.
        let only_logs = !body.is_empty() && body.iter().all(|one| source.only_logs_or_loads(*one));
        if only_logs || pattern!(r"__name__|TYPE_CHECKING|require\.main").is_match(text) {
            return self.guards.push(condition.byte_range());
        } else if condition.kind().starts_with("let_") {
            return;
        }

        let [opposite, never, always] = source
            .language
            .conditions
            .map(|form| form.replace('$', text));
        let refuses = pattern!(r"(?m)^\W*(?:raise|throw|panic)\b|\breturn Err\(|err\w* != nil");
        let is_absent = pattern!(
            r"is None\b|===? (?:null|nil|undefined)\b|^\(?(?:not |!)[\w.]+\)?$|\bnot in\b|is_empty\(|len\(\S+\) == 0"
        );
        let is_present = pattern!(
            r"is not None\b|!==? (?:null|nil|undefined)\b|isinstance|instanceof|typeof|hasattr"
        );

        // The opposite of a guard would crash on good input, so it goes only the safe way.
        let safe = if refuses.is_match(text)
            || body
                .last()
                .is_some_and(|last| refuses.is_match(source.of(*last)))
        {
            never
        } else if is_absent.is_match(text) && !branch.kind().starts_with("while") {
            always
        } else if is_present.is_match(text) || branch.kind().starts_with("while") {
            never
        } else {
            return self.add(condition, opposite, CONDITION);
        };
        self.add(condition, safe, CONDITION);
        self.guards.push(condition.byte_range());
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
        let unsure = match source.language.dynamic {
            true if is_logic => shapes.iter().any(|one| *one != "bool"),
            true => needs_numbers && (is_text || (*symbol != "*" && !shapes.contains(&"number"))),
            false => needs_numbers && is_text,
        };

        if !unsure {
            for (swap, rank) in swaps.iter().zip([OPERATOR, DETAIL]) {
                self.add(token, swap.to_string(), rank);
            }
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
            lists(source.language.tails, only.kind())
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
        let parent = node.parent();
        if parent.is_some_and(|above| above.child_by_field_name("condition") == Some(node)) {
            return;
        }
        let is_filter = parent
            .is_some_and(|above| above.kind() == "pipeline" && above.named_child(0) != Some(node));
        let nothing = if is_filter {
            "cat"
        } else {
            source.language.no_statement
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
        let function = self.source.function_around(statement);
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
            value.filter(|_| !is_local && self.source.function_around(node).is_some())
        else {
            return;
        };

        if matches!(shape(self.source, value), "unknown" | "bool") {
            for wrong in values::in_place_of(self.source, value, None) {
                self.add(value, wrong, DETAIL);
            }
        }
    }

    fn literal(&mut self, node: Node) {
        let (language, kind, text) = (self.source.language, node.kind(), self.source.of(node));
        let wrong = match text {
            _ if lists(language.numbers, kind) => values::next_number(text),
            _ if lists(language.strings, kind) => values::other_words(text),
            _ if !matches!(kind, "true" | "false" | "boolean_literal") => None,
            "True" | "False" => Some(if text == "True" { "False" } else { "True" }.into()),
            _ => Some((text == "false").to_string()),
        };

        if let Some(wrong) = wrong.filter(|_| !self.is_a_key(node)) {
            let is_message = lists(language.strings, kind)
                && ancestors(node)
                    .take(4)
                    .any(|above| matches!(above.kind(), "raise_statement" | "throw_statement"));
            self.add(node, wrong, if is_message { DETAIL } else { LITERAL });
        }
    }

    /// Whether the literal finds something by its name or place, so that another would find nothing.
    fn is_a_key(&self, literal: Node) -> bool {
        let Some(parent) = literal.parent() else {
            return false;
        };
        let looks_up = pattern!(
            r"^(?:\w*attr|open|(?:\w+\.)?cast|.*\.(?:\w\wcode|pop|group|get_\w+|expect))\("
        );
        let call = parent
            .parent()
            .filter(|call| lists(self.source.language.calls, call.kind()));

        lists(self.source.language.subscripts, parent.kind())
            && parent.named_child(0) != Some(literal)
            || matches!(parent.kind(), "export_statement")
            || (parent.child_by_field_name("key") == Some(literal)
                && lists(self.source.language.strings, literal.kind()))
            || call.is_some_and(|call| looks_up.is_match(self.source.of(call)))
    }
}
