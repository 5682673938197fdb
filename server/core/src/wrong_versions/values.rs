//! Wrong values of the right type, so that a wrong version misbehaves and does not merely crash.

use regex::Regex;
use tree_sitter::Node;

use super::languages::lists;
use super::syntax::{Source, children};

/// Values of the declared type, or else of the type that the expression's shape shows.
pub(super) fn in_place_of(source: &Source, value: Node, declared: Option<&str>) -> Vec<String> {
    let original = source.of(value);
    let of_type = |name: &str| {
        let known = source.language.values.iter();
        let fitting =
            known.filter(|(form, _)| Regex::new(form).is_ok_and(|form| form.is_match(name)));
        fitting
            .map(|(_, template)| template.replace('$', original))
            .collect::<Vec<_>>()
    };

    // A value that is returned as it came, or is nothing already, has no wrong twin.
    if pattern!(r#"^(?:self|this|nil|None|null|undefined|Ok\(\(\)\)|""|''|\[\]|\{\})$"#)
        .is_match(original)
    {
        return Vec::new();
    }
    let declared = declared.map(|name| name.trim_start_matches(':').trim().trim_matches('"'));
    match declared.map(of_type).unwrap_or_default() {
        none if none.is_empty() && source.language.dynamic => of_type(shape(source, value)),
        values => values,
    }
}

/// The type that an expression must have, as far as its outermost syntax tells.
pub(super) fn shape(source: &Source, node: Node) -> &'static str {
    let (language, text) = (source.language, source.of(node));
    let operands = || {
        children(node)
            .into_iter()
            .map(|operand| shape(source, operand))
    };

    match (node.kind(), operator(node).map(|token| source.of(token))) {
        (kind, _) if lists(language.strings, kind) || kind == "concatenated_string" => "string",
        (kind, _) if lists(language.numbers, kind) => "number",
        ("true" | "false" | "not_operator" | "comparison_operator", _) => "bool",
        ("list" | "array" | "list_comprehension", _) => "list",
        ("dictionary" | "object" | "dictionary_comprehension", _) => "dict",
        ("tuple" | "expression_list" | "lambda" | "arrow_function" | "new_expression", _) => {
            "other"
        }
        ("parenthesized_expression", _) => operands().next().unwrap_or("unknown"),
        (_, Some("==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "instanceof")) => "bool",
        (_, Some("-" | "/" | "//" | "**")) => "number",
        (_, Some("+" | "*" | "%")) => {
            let shapes: Vec<_> = operands().collect();
            ["string", "list", "number"]
                .into_iter()
                .find(|one| shapes.contains(one))
                .unwrap_or("unknown")
        }
        _ if pattern!(r"^(?:!|bool\(|any\(|all\(|isinstance\()").is_match(text) => "bool",
        _ if pattern!(r"^(?:len|int|float|round|abs|sum|Math\.\w+)\(|\.length$").is_match(text) => {
            "number"
        }
        _ if pattern!(r"^str\(|\.(?:join|format|strip|lower|upper|trim)\([^()]*\)$")
            .is_match(text) =>
        {
            "string"
        }
        _ => "unknown",
    }
}

/// The token between the two operands of a binary expression.
pub(super) fn operator(node: Node<'_>) -> Option<Node<'_>> {
    let by_position = || node.child(1).filter(|_| node.kind() == "list");
    node.child_by_field_name("operator")
        .or(node.child_by_field_name("operators"))
        .or_else(by_position)
}

/// One more, so never the zero that a division would crash on.
pub(super) fn next_number(literal: &str) -> Option<String> {
    let found = pattern!(r"^([0-9][0-9_]*)(\.[0-9]*)?([iuf][0-9]+|[iu]size|[LlFfn])?$")
        .captures(literal)?;
    let whole = found[1]
        .replace('_', "")
        .parse::<u64>()
        .ok()?
        .checked_add(1)?;
    Some(format!("{whole}{}", &literal[found[1].len()..]))
}

/// The string with other words. Its quotes, escapes and placeholders stay, so it still formats.
pub(super) fn other_words(literal: &str) -> Option<String> {
    let (open, close) = (
        literal.find(['"', '\'', '`'])? + 1,
        literal.rfind(['"', '\'', '`'])?,
    );
    let content = literal.get(open..close)?;
    let part = pattern!(
        r"(?x) \\(?:[uN]\{[^}]*\}|[xuU][0-9a-fA-F]+|.) | \$?\{[^}]*\}+ | \$\([^)]*\) | \$\w+
          | %(?:\(\w+\))?[-+\#0-9.\[\]]*[a-zA-Z] | \(\?P?<\w+> | \(\?[a-zA-Z]+ | \[\^?[^\]\ ]*-[^\]\ ]*\]
          | ([A-Za-z]+)"
    );

    let mut changed = part.replace_all(content, |found: &regex::Captures| match found.get(1) {
        Some(_) => "XX".to_owned(),
        None => found[0].to_owned(),
    });
    if changed == content && !content.starts_with(['"', '\'']) {
        changed = format!("XX{content}").into();
    }
    (changed != content).then(|| [&literal[..open], &changed, &literal[close..]].concat())
}
