//! Wrong values of the right type, so that a wrong version misbehaves and does not merely crash.

use tree_sitter::Node;

use crate::languages::table::ANY_TYPE;
use crate::patterns::{compiled, lists};
use crate::syntax::{Source, children};

/// How far into an expression its shape is looked for, so that a long sum costs linear time.
const SHAPE_DEPTH: u8 = 12;

/// Values of the declared type, or else of the type that the expression's shape shows.
pub(super) fn in_place_of(source: &Source, value: Node, declared: Option<&str>) -> Vec<String> {
    let original = source.of(value);
    let of_type = |name: &str| {
        let known = source.language.wrong.values.iter();
        let fitting = known.filter(|(form, _)| compiled(form).is_match(name));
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
    let is_blank = compiled(source.language.wrong.blank).is_match(original);
    let declared = declared.map(|name| name.trim_start_matches(':').trim().trim_matches('"'));
    match declared.map(of_type).unwrap_or_default() {
        none if none.is_empty() && source.language.wrong.nothing.is_some() => {
            of_type(shape(source, value))
        }
        none if none.is_empty() && original.ends_with(')') && !is_blank => {
            let of_any_type = declared.into_iter().flat_map(|name| {
                let rows = source
                    .language
                    .wrong
                    .values
                    .iter()
                    .filter(|(form, _)| *form == ANY_TYPE);
                rows.map(move |(_, template)| template.replace("TYPE", name).replace('$', original))
            });
            of_any_type.collect()
        }
        values => values,
    }
}

/// Whether it is the language's first stand-in for a value of unknown type.
pub(super) fn is_of_no_use(source: &Source, wrong: &str) -> bool {
    let mut rows = source.language.wrong.values.iter();
    rows.find(|(form, _)| compiled(form).is_match("unknown"))
        .is_some_and(|row| row.1 == wrong)
}

/// The type that an expression must have, as far as its outermost syntax tells.
pub(super) fn shape(source: &Source, node: Node) -> &'static str {
    shape_within(source, node, SHAPE_DEPTH)
}

fn shape_within(source: &Source, node: Node, depth: u8) -> &'static str {
    let (language, text) = (source.language, source.of(node));
    let operands = || {
        let parts = children(node).into_iter().filter(|_| depth > 0);
        parts.map(|operand| shape_within(source, operand, depth - 1))
    };
    let listed = language
        .wrong
        .shapes
        .iter()
        .find(|(kinds, _)| lists(kinds, node.kind()));

    match (
        listed.map(|row| row.1),
        operator(node).map(|token| source.of(token)),
    ) {
        _ if lists(language.code.strings, node.kind()) => "string",
        _ if lists(language.code.numbers, node.kind()) => "number",
        (Some("inner"), _) if children(node).len() == 1 => operands().next().unwrap_or("unknown"),
        (Some("inner"), _) => "other",
        (Some(shape), _) => shape,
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
