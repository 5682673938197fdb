//! The parts of files that an actor would read first.

use std::collections::BTreeSet;
use std::ops::Range;

use diablo_base::text::holds_word;
use diablo_ecosystems::definitions::{self, Definition, Kind, own_definitions};
use diablo_ecosystems::languages::is_generated;
use similar::{DiffTag, TextDiff};

/// A longer definition is cut, or is not used as context.
const LONGEST_DEFINITION: usize = 70;
const CONTEXT: usize = 3;
const WHOLE_FILE_BYTES: usize = 6000;

/// Reading what a program wrote teaches nothing.
pub fn is_readable(path: &str, text: &str) -> bool {
    !is_generated(path, text) && !text.contains('\0') && text.lines().all(|line| line.len() <= 2000)
}

pub fn is_prose(path: &str) -> bool {
    pattern!(r"(?i)\.(?:md|rst|txt|adoc)$|^\.").is_match(path)
}

/// The words of a text that may name a file or a symbol, in order.
pub fn names_in(text: &str) -> Vec<&str> {
    let word = pattern!(r"[A-Za-z_][A-Za-z0-9_]*(?:(?:[./-]|::)[A-Za-z0-9_]+)*");
    let mut seen = BTreeSet::new();
    let names = word.find_iter(text).filter(|found| {
        let is_marked =
            text[..found.start()].ends_with('`') || text[found.end()..].starts_with(['(', '`']);
        let is_an_address = text[..found.start()].ends_with("://");
        !is_an_address && (is_marked || pattern!(r"[_./]|::|[a-z][A-Z]").is_match(found.as_str()))
    });
    names
        .map(|found| found.as_str())
        .filter(|name| name.len() > 2 && seen.insert(*name))
        .collect()
}

/// From the line with its name.
fn extent(definition: &Definition) -> Range<usize> {
    definition.named_on..definition.lines.end
}

/// The innermost definition around a line, unless it is long.
fn enclosing(definitions: &[Definition], line: usize) -> Option<Range<usize>> {
    let innermost = definitions
        .iter()
        .map(extent)
        .rfind(|span| span.contains(&line));
    innermost.filter(|span| span.len() <= LONGEST_DEFINITION)
}

/// The lines of a definition without its docstring, which is often most of it.
fn code_of(lines: &[&str], span: Range<usize>) -> Vec<String> {
    let (mut in_docstring, mut starts_a_body) = (false, false);
    let code = lines[span].iter().filter_map(|line| {
        let toggles = line.matches("\"\"\"").count() % 2 == 1;
        let opens =
            toggles && !in_docstring && starts_a_body && line.trim_start().starts_with(['"', 'r']);
        starts_a_body = line.ends_with(':');
        let was_inside = in_docstring;
        in_docstring = opens || (was_inside && !toggles);
        (!was_inside).then(|| {
            if opens {
                format!("{line} …\"\"\"")
            } else {
                line.to_string()
            }
        })
    });
    code.collect()
}

/// Whether the code calls this function, or reads this constant.
fn uses(code: &str, name: &str) -> bool {
    let is_constant = pattern!(r"^[A-Z][A-Z0-9_]+$").is_match(name) && holds_word(code, name);
    let mut callers = [" ", "{", "(", "self.", "this."].iter();
    is_constant || callers.any(|before| code.contains(&format!("{before}{name}(")))
}

/// A small file whole. Of a larger one, while there is room: the definitions of `symbols`, the
/// functions that use them, and the functions and constants that they use.
pub fn relevant_parts(path: &str, text: &str, symbols: &[&str], mut room: usize) -> Option<String> {
    if text.len() <= WHOLE_FILE_BYTES.min(room) {
        return Some(text.trim_end().to_owned());
    }

    let lines: Vec<_> = text.lines().collect();
    let all = own_definitions(path, text);
    let functions = all.iter().filter(|one| one.kind == Kind::Function);
    let functions: Vec<_> = functions
        .map(|one| one.name)
        .filter(|name| symbols.contains(name))
        .collect();
    let definitions: Vec<_> = all
        .iter()
        .map(|one| (one.name, extent(one)))
        .filter(|(_, span)| !lines[span.end - 1].ends_with(": ..."))
        .map(|(name, span)| (name, code_of(&lines, span.clone()), span))
        .filter(|(name, code, _)| code.len() <= LONGEST_DEFINITION + 30 || functions.contains(name))
        .map(|(name, code, span)| (name, code.join("\n"), span))
        .collect();

    let rare: Vec<_> = symbols
        .iter()
        .filter(|symbol| {
            text.matches(**symbol).count() <= 12 && (symbol.contains('_') || symbol.len() > 8)
        })
        .collect();
    let named: Vec<_> = definitions
        .iter()
        .filter(|(name, ..)| symbols.contains(name))
        .collect();
    // Of several methods with one name, which is meant is not known.
    let is_the_only = |name: &str| all.iter().filter(|one| one.name == name).count() == 1;
    let called = definitions.iter().filter(|(name, ..)| {
        named.iter().any(|(_, code, _)| uses(code, name)) && is_the_only(name)
    });
    let using = definitions
        .iter()
        .filter(|(_, code, _)| rare.iter().any(|symbol| holds_word(code, symbol)));

    let mut chosen: Vec<&(&str, String, Range<usize>)> = Vec::new();
    for found in named.iter().copied().chain(called).chain(using) {
        let overlaps = chosen
            .iter()
            .any(|(.., span)| span.start < found.2.end && found.2.start < span.end);
        if !overlaps && found.1.len() <= room {
            room -= found.1.len();
            chosen.push(found);
        }
    }

    chosen.sort_by_key(|(.., span)| span.start);
    let parts = chosen
        .iter()
        .map(|(_, code, span)| format!("[lines {}-{}]\n{code}", span.start + 1, span.end));
    Some(parts.collect::<Vec<_>>().join("\n")).filter(|parts| !parts.is_empty())
}

/// Enough of a file to add to it: its imports, and its last short test or function that uses the first of `symbols` that any does.
pub fn sample(path: &str, text: &str, symbols: &[&str]) -> String {
    let lines: Vec<_> = text.lines().collect();
    let blocks = definitions::blocks_in(path, text);
    let top = lines
        .iter()
        .take(blocks.first().map_or(15, |first| first.lines.start.min(15)));

    let innermost = blocks.iter().enumerate().filter(|(at, one)| {
        one.kind != Kind::Suite
            && blocks
                .get(at + 1)
                .is_none_or(|next| next.kind != Kind::Titled || next.bytes.start >= one.bytes.end)
    });
    let tests = innermost.map(|(_, one)| lines[one.lines.clone()].join("\n"));
    let fits = |test: &String| {
        (
            test.len() < 900,
            symbols
                .iter()
                .rev()
                .rposition(|symbol| holds_word(test, symbol)),
        )
    };
    let sample = diablo_base::text::bounded(&tests.max_by_key(fits).unwrap_or_default(), 900);
    format!(
        "{}\n[a sample; the file has {} lines]\n{sample}",
        top.copied().collect::<Vec<_>>().join("\n").trim_end(),
        lines.len()
    )
}

/// A diff's hunks. With `whole_definitions`, each change has the function around it.
pub fn hunks(path: &str, before: &str, after: &str, whole_definitions: bool) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let diff = TextDiff::configure().diff_slices(&old, &new);

    let definitions = match whole_definitions {
        true => definitions::in_file(path, after),
        false => Vec::new(),
    };
    let mut shown = vec![false; new.len()];
    for change in diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal) {
        let span = change.new_range();
        let near = span.start.saturating_sub(CONTEXT)..new.len().min(span.end + CONTEXT);
        shown[near].fill(true);
        if let Some(around) = enclosing(&definitions, span.start) {
            shown[around].fill(true);
        }
    }

    let (mut text, mut is_open) = (String::new(), false);
    for op in diff.ops() {
        let is_same = op.tag() == DiffTag::Equal;
        let removed = op
            .old_range()
            .filter(|_| !is_same)
            .map(|at| ('-', old[at], op.new_range().start));
        let kept = op
            .new_range()
            .map(|at| (if is_same { ' ' } else { '+' }, new[at], at));
        for (mark, line, at) in removed.chain(kept) {
            let is_shown = mark != ' ' || shown[at];
            if is_shown && !is_open {
                text += &format!("@@ line {} @@\n", at + 1);
            }
            if is_shown {
                text += &format!("{mark}{line}\n");
            }
            is_open = is_shown;
        }
    }
    text
}

/// The repository's files by folder, hidden ones aside. A crowded or deep folder is given by its count.
pub fn map(paths: &[&str], most_bytes: usize) -> String {
    let draw = |depth: usize, most_names: usize| {
        let mut folders = std::collections::BTreeMap::<&str, Vec<&str>>::new();
        for path in paths.iter().filter(|path| !path.starts_with('.')) {
            let cut = path
                .match_indices('/')
                .take(depth)
                .last()
                .map_or(0, |(at, _)| at + 1);
            folders.entry(&path[..cut]).or_default().push(&path[cut..]);
        }

        let rows = folders.iter().map(|(folder, names)| {
            let folder = if folder.is_empty() { "./" } else { folder };
            match names.len() > most_names {
                true => format!("{folder} ({} files)", names.len()),
                false => format!("{folder} {}", names.join(" ")),
            }
        });
        rows.collect::<Vec<_>>().join("\n")
    };

    let mut drawings = [(9, 40), (3, 25), (2, 20), (2, 0)]
        .into_iter()
        .map(|(depth, most)| draw(depth, most));
    let fitting = drawings.find(|drawing| drawing.len() <= most_bytes);
    fitting.unwrap_or_else(|| diablo_base::text::bounded(&draw(1, 0), most_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class() -> String {
        let method = |n| {
            format!(
                "    def step_{n}(self):\n{}        return {n}\n\n",
                "        work()\n".repeat(9)
            )
        };
        format!("class Long:\n{}", (0..40).map(method).collect::<String>())
    }

    #[test]
    fn a_change_comes_with_its_function_and_not_its_class() {
        let shown = hunks(
            "a.py",
            &class(),
            &class().replace("return 7\n", "return 8\n"),
            true,
        );

        assert!(
            shown.starts_with("@@ line 86 @@\n     def step_7(self):"),
            "{shown}"
        );
        assert!(
            shown.contains("-        return 7\n+        return 8\n") && !shown.contains("step_6")
        );
    }

    #[test]
    fn a_large_file_gives_only_what_is_named() {
        let names = names_in("In `Long`, step_12() is wrong. See docs/steps.md");
        let parts = relevant_parts("a.py", &class(), &names, 9000).unwrap();

        assert_eq!(names, ["Long", "step_12", "docs/steps.md"]);
        assert!(parts.contains("return 12") && !parts.contains("step_13"));
    }

    #[test]
    fn a_docstring_is_left_out_and_another_long_string_is_not() {
        let code = "def f():\n    \"\"\"Says\n    much.\"\"\"\n    sql = g(\"\"\"\n    select\n    \"\"\")\n    return sql";
        let lines: Vec<_> = code.lines().collect();

        assert_eq!(code_of(&lines, 0..lines.len())[2..], lines[3..]);
    }

    #[test]
    fn a_named_function_is_shown_however_long_and_an_address_names_nothing() {
        let code = format!("{}def long():\n{}", class(), "    go()\n".repeat(150));
        let names = names_in("long() fails on https://step_3.com");
        let parts = relevant_parts("a.py", &code, &names, 9000).unwrap();

        assert!(parts.contains("def long") && !parts.contains("step_3"));
    }
}
