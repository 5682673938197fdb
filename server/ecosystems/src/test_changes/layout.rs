//! What a formatter changes.

/// The code with what a formatter changes taken out. Strings keep their content.
pub(crate) fn without_layout(code: &str) -> String {
    let tokens =
        pattern!(r#""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|(?://|#\s)[^\n]*\n|[^\s;]"#)
            .captures_iter(code);
    let tokens = tokens.map(|token| {
        token
            .get(1)
            .or(token.get(2))
            .map_or(token[0].to_owned(), |text| format!("\"{}\"", text.as_str()))
    });
    pattern!(r",([)\]}])")
        .replace_all(&tokens.collect::<String>(), "$1")
        .into_owned()
}
