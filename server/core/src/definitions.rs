//! The tests, suites and functions in a file, found by their indentation, which every ecosystem's
//! formatter keeps.

use std::ops::Range;

fn depth(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_attribute(line: &str) -> bool {
    pattern!(r"^\s*(?:@|#\[|\[[A-Z]|//|#\s)").is_match(line)
}

/// The lines of the definition that starts at `start`, with the attributes and comments above it.
pub(crate) fn block(lines: &[&str], start: usize) -> Range<usize> {
    let level = depth(lines[start]);
    let closes =
        |line: &str| depth(line) == level && pattern!(r"^\s*(?:[)\]}{]|end\b)").is_match(line);
    let inside = |line: &&&str| line.trim().is_empty() || depth(line) > level || closes(line);
    let end = start + 1 + lines[start + 1..].iter().take_while(inside).count();

    // An attribute may run over several lines, as a table of parameters does.
    let mut first = start;
    for at in (0..start).rev() {
        if depth(lines[at]) == level && is_attribute(lines[at]) && !defines_something(lines[at]) {
            first = at;
        } else if lines[at].trim().is_empty() || !(depth(lines[at]) > level || closes(lines[at])) {
            break;
        }
    }
    first..end
}

fn defines_something(line: &str) -> bool {
    defined_name(line).is_some()
}

/// The name of the test, suite or function that the line starts.
pub(crate) fn defined_name(line: &str) -> Option<&str> {
    let form = pattern!(
        r#"(?x)^\s*(?: (?:\#\[[^\]]*\]\s*|@\w+\s+)*
            (?:(?:pub|public|private|static|export|async)\s+)*
            (?:def|fn|func|function|fun|void|Task|class|mod)\s+(\w+)
          | (?:test|it|describe|context)(?:\.each\(.*\)|\.concurrent)?[(\s]\s*["'`](.+?)["'`] )"#
    );
    form.captures(line)?
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|name| name.as_str())
}

/// The names of the tests, suites and functions in a file.
pub fn names_in(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(defined_name)
}

/// Each of those with its lines, counted from 0.
pub fn definitions(code: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let lines: Vec<_> = code.lines().collect();
    (0..lines.len()).filter_map(move |at| Some((defined_name(lines[at])?, block(&lines, at))))
}
