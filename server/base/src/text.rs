//! Text from people, models and commands, made safe and short enough to show.

use sha2::{Digest, Sha256};

/// The text without escape sequences, control characters or direction overrides.
/// Newlines and tabs stay.
pub fn printable(text: &str) -> String {
    let hidden = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(hidden) {
        return text.to_owned();
    }

    // Line by line, so that a sequence that never ends cannot swallow the rest.
    let lines = text
        .split('\n')
        .map(|line| strip_ansi_escapes::strip_str(line.replace('\t', "    ")));
    lines.collect::<Vec<_>>().join("\n").replace(hidden, "")
}

/// A duration as people read it: `0.4s`, `12s`, `3m 05s`, `2h 10m`.
pub fn duration(ms: u64) -> String {
    match ms / 1000 {
        0..10 => format!("{:.1}s", ms as f64 / 1000.0),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// The text on one line of at most `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let line = squeeze(&printable(&text[..text.floor_char_boundary(limit * 16)]));
    if line.chars().count() <= limit {
        return line;
    }
    line.chars().take(limit - 1).chain(['…']).collect()
}

/// Every run of white space as one space.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most about `limit` bytes: the start and, since conclusions come last, more of the end.
pub fn bounded(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }

    let head = text.floor_char_boundary(limit / 4);
    let tail = text.ceil_char_boundary(text.len() - limit * 3 / 4);
    format!(
        "{}\n[… {} bytes left out …]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
}

/// The first 16 hex digits of the text's SHA-256.
pub fn fingerprint(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))[..16].to_owned()
}

/// `Did you mean …? `, or nothing when no candidate is close.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    let best = scored
        .filter(|(score, _)| *score > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!("Did you mean `{name}`? "))
        .unwrap_or_default()
}

/// The text in a code fence that it cannot close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// One line of text that markdown and HTML show as it is.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in squeeze(&printable(text)).chars() {
        if "\\`*_[]<>|&#@~!$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Text that shows as it is, in which a harmless code span stays code.
pub fn markdown_with_code(text: &str) -> String {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let parts = text.split('`').enumerate().map(|(at, part)| match at % 2 {
        1 if !pattern!(r"<[^ =]|[|@\[\\]").is_match(part) => format!("`{part}`"),
        1 => markdown_text(&format!("`{part}`")),
        _ => part
            .split(' ')
            .map(markdown_text)
            .collect::<Vec<_>>()
            .join(" "),
    });
    if is_paired {
        parts.collect()
    } else {
        markdown_text(text)
    }
}

/// Whole words only, so that `test_a` is not found in `test_ab`.
pub fn holds_word(line: &str, word: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(word).any(|(at, _)| {
        !line[..at].ends_with(in_word) && !line[at + word.len()..].starts_with(in_word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_are_removed_and_words_kept() {
        assert_eq!(
            printable("a\u{1b}[31mb\u{1b}]0;title\u{7}c\r\nd\u{202e}\u{0}"),
            "abc\nd"
        );
        assert_eq!(printable("\u{1b}]never ends\nnext"), "\nnext");
    }

    #[test]
    fn bounded_text_keeps_both_ends() {
        let short = bounded(&format!("start{}end", "é".repeat(5000)), 100);
        assert!(short.starts_with("start") && short.ends_with("end") && short.len() < 150);
    }

    #[test]
    fn a_fence_outgrows_its_content() {
        assert_eq!(fenced("```\nx"), "````\n```\nx\n````");
    }
}
