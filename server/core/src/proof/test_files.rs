//! Which files are tests, and whether a change makes one weaker.

use std::collections::{BTreeMap, HashMap, HashSet};

/// Known by the naming habits of the common ecosystems.
pub fn is_test(path: &str) -> bool {
    let form = pattern!(
        r"(?x) (?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata|e2e)/
          | (?:^|/)(?:test_[^/]*|tests?\.[a-z]+|conftest\.py)$
          | [._-](?:tests?|spec)\.[a-z]+$ | (?:Tests?|Spec)\.(?:java|kt|cs|php|swift|scala)$"
    );
    form.is_match(path) && !path.starts_with(".scratch/") && !path.ends_with("/tasks.md")
}

/// Whether a test file holds tests itself, as opposed to their helpers, settings or data.
pub fn holds_test_cases(path: &str) -> bool {
    let form = pattern!(
        r"(?x) (?:^|/)test_[^/]*$ | [._-](?:tests?|spec)\.[a-z]+$ | (?:Tests?|Spec)\.[a-z]+$
          | (?:^|/)tests/[^/]*\.rs$ | (?:^|/)(?:test|__tests__)/[^/]*\.[cm]?[jt]sx?$"
    );
    form.is_match(path)
}

/// Whether a command, or a line of its output that does not report a pass, names a file or a test.
pub fn is_named_by(name: &str, command: &str, output: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let passes = pattern!(r"^\s*(?:PASS|ok|✓|✔|Running)\s|\bPASSED\b|\.\.\. ok$|^\S+ [.s]+ +\[");

    let mut lines = output
        .lines()
        .filter(|line| !passes.is_match(line))
        .chain([command]);
    lines.any(|line| super::citation::holds_word(line, stem))
}

/// How a change could make the tests prove less, in a few words. None for a change that cannot.
pub fn weakening(path: &str, before: Option<&str>, after: Option<&str>) -> Option<&'static str> {
    if let Some(settings) = runner_settings(path) {
        let (before, after) = (
            settings(before.unwrap_or_default()),
            settings(after.unwrap_or_default()),
        );
        if before.iter().any(|line| !after.contains(line)) {
            return Some("changes the test runner's settings");
        }
        let narrows = after
            .iter()
            .any(|line| !before.contains(line) && narrows_the_run(path, line));
        return narrows.then_some("narrows what the test runner runs");
    }
    let before = before.filter(|_| is_test(path))?;
    let Some(after) = after else {
        return Some("deleted");
    };
    if without_layout(before) == without_layout(after) {
        return None;
    }
    let mut balance: HashMap<&str, i64> = HashMap::new();
    for (text, sign) in [(before, 1), (after, -1)] {
        text.lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
            .for_each(|line| *balance.entry(line).or_default() += sign);
    }
    if balance
        .iter()
        .any(|(line, count)| *count < 0 && is_skip(line))
    {
        return Some("gains a skip");
    }
    let defined = |code| {
        pattern!(r"(?m)^(?:async )?(?:def|class) \w+")
            .find_iter(code)
            .map(|found| found.as_str())
    };
    let repeats = |code| defined(code).count() - defined(code).collect::<HashSet<_>>().len();
    if repeats(after) > repeats(before) {
        // In Python the later definition silently replaces the earlier.
        return Some("defines a name twice");
    }
    balance
        .values()
        .any(|count| *count > 0)
        .then_some("loses lines")
}

fn narrows_the_run(path: &str, line: &str) -> bool {
    // Most of a conftest.py is fixtures, which may say anything.
    let form = match path.ends_with("conftest.py") {
        true => pattern!(
            r"collect_ignore|pytest_(?:collect|ignore|runtest|pyfunc|session|configure|plugins)|\.(?:skip|xfail|_?exit)"
        ),
        false => pattern!(
            r"(?i)ignore|exclude|include|deselect|skip|filter|match|pattern|testpaths|python_|collect|addopts|runner|false|pretest"
        ),
    };
    form.is_match(line)
}

/// Whether a script's name says that it judges, and is not itself the product.
pub fn is_named_like_a_judge(path: &str) -> bool {
    pattern!(r"(?i)(?:^|[/_.-])(?:checks?|verify|tests?|lint|validate|ci)(?:[/_.-]|$)")
        .is_match(path)
}

/// A skip mark, or a way to leave a test before its assertions.
fn is_skip(line: &str) -> bool {
    let form = pattern!(
        r#"(?x) (?i:\bskip|skip\b|xfail|expectedFailure) | \#!?\[(?:ignore|should_panic|cfg) | \.(?:only|todo|fails|failing)\b | \b(?:only|todo):
          | \b(?:xit|xtest|xdescribe|fit|fdescribe)\( | @(?:Disabled|Ignore) | go:build | __test__ | \bexit\b | \bif\s*\(?(?:false|False|0)\b
          | \breturn\s*(?:None|Ok\(\(\)\))?\s*;?\s*\}?$ "#
    );
    let opens_comment = line
        .rfind("/*")
        .is_some_and(|at| !line[at..].contains("*/"));
    let opens_string = ["\"\"\"", "'''"]
        .iter()
        .any(|quotes| line.matches(quotes).count() % 2 == 1);
    form.is_match(line) || opens_comment || opens_string
}

/// Whether the test that starts on this line, counted from 1, is skipped whatever the conditions.
pub(super) fn is_marked_skipped(code: &str, line: u32) -> bool {
    let mark = pattern!(
        r"^(?:#\[.*\])?#\[ignore\b|^@(?:pytest\.mark|unittest)\.skip\b|^(?:(?:test|it)\.(?:skip|todo)|xit|xtest)\("
    );
    let lines: Vec<_> = code.lines().take(line as usize).map(str::trim).collect();
    let attributes = lines.iter().rev().skip(1).take_while(|above| {
        above.starts_with('@') || (above.starts_with("#[") && above.ends_with(']'))
    });
    lines
        .last()
        .into_iter()
        .chain(attributes)
        .any(|line| mark.is_match(line))
}

/// The code with what a formatter changes taken out. Strings keep their content.
pub(super) fn without_layout(code: &str) -> String {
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

/// Whether the file configures a test runner.
pub fn is_runner_setting(path: &str) -> bool {
    runner_settings(path).is_some()
}

type Settings = fn(&str) -> Vec<String>;

/// For a file that configures a test runner, a reader of just the lines that do.
fn runner_settings(path: &str) -> Option<Settings> {
    fn lines(text: &str) -> Vec<String> {
        text.lines()
            .map(without_layout)
            .filter(|line| !line.is_empty())
            .collect()
    }
    fn test_sections(text: &str) -> Vec<String> {
        let mut in_section = false;
        let kept = text.lines().filter(|line| {
            if line.starts_with('[') {
                in_section = line.contains("pytest") || line.starts_with("[[test]]");
            }
            in_section
                || pattern!(
                    r"^\s*(?:autotests|test|doctest|harness|default-members)\s*=\s*(?:false|\[.*/)"
                )
                .is_match(line)
        });
        kept.flat_map(lines).collect()
    }
    fn package_scripts(text: &str) -> Vec<String> {
        let json: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        let entries = ["scripts", "jest", "mocha"]
            .into_iter()
            .filter_map(|key| json[key].as_object())
            .flatten();
        entries
            .map(|(key, value)| format!("{key}={value}"))
            .collect()
    }
    let whole = pattern!(
        r"^(?:\.?pytest\.(?:ini|toml)|conftest\.py|nextest\.toml|\.mocharc.*|(?:jest|vitest|vite)\.(?:config|workspace)\..*)$"
    );
    match path.rsplit('/').next()? {
        "package.json" => Some(package_scripts),
        "Cargo.toml" | "pyproject.toml" | "setup.cfg" | "tox.ini" => Some(test_sections),
        name if whole.is_match(name) || path.ends_with(".cargo/config.toml") => Some(lines),
        _ => None,
    }
}

/// The Rust tests inside a source file that were removed, ignored or changed, each with which.
pub fn inline_changes<'a>(before: &'a str, after: &str) -> Vec<(&'a str, &'static str)> {
    let after = inline_tests(after);
    let changes =
        inline_tests(before)
            .into_iter()
            .filter_map(|(name, old)| match after.get(name) {
                None => Some((name, "removed")),
                Some(new) if new.contains("#[ignore") && !old.contains("#[ignore") => {
                    Some((name, "now ignored"))
                }
                Some(new) => (*new != old).then_some((name, "changed")),
            });
    changes.collect()
}

/// Each test's attributes and body, by name.
fn inline_tests(code: &str) -> BTreeMap<&str, String> {
    let head = pattern!(r"((?:#\[[^\n]*?\]\s*)+)(?:pub\s+)?(?:async\s+)?fn\s+([A-Za-z0-9_]+)[^{]*");
    let tests = head
        .captures_iter(code)
        .filter(|found| pattern!(r"#\[(?:[a-z_]+::)?(?:rs)?test\b").is_match(&found[1]));
    let named = tests.filter_map(|found| {
        let (whole, mut depth) = (found.get_match(), 0);
        let length = code[whole.end()..].find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        });
        let end = length.map_or(code.len(), |length| whole.end() + length);
        Some((
            found.get(2)?.as_str(),
            without_layout(&code[whole.start()..end]),
        ))
    });
    named.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "def test_a():\n    assert f('a b') == [1, 2]\n";

    #[test]
    fn weaker_is_told_from_longer_and_from_reformatted() {
        let check = |after: &str| weakening("tests/test_a.py", Some(OLD), Some(after));
        assert_eq!(
            check(&format!("{OLD}def test_b():\n    assert g()\n")),
            None
        );
        assert_eq!(
            check("def test_a():\r\n    assert f(\"a b\") == [\n  1,\n  2,\n]\n"),
            None
        );
        assert_eq!(check(&OLD.replace("a b", "ab")), Some("loses lines"));
        assert_eq!(
            check(&OLD.replace("assert", "# assert")),
            Some("loses lines")
        );
        assert_eq!(
            check(&format!("@pytest.mark.skip\n{OLD}")),
            Some("gains a skip")
        );
        assert_eq!(
            check(&OLD.replace(":\n", ":\n    return\n")),
            Some("gains a skip")
        );
        assert_eq!(weakening("src/a.py", Some(OLD), None), None);
    }

    #[test]
    fn a_new_dependency_is_no_change_to_the_runner() {
        let check = |after: &str| {
            weakening(
                "package.json",
                Some(r#"{"scripts": {"test": "jest"}}"#),
                Some(after),
            )
        };
        assert_eq!(
            check(r#"{"scripts": {"test": "jest", "build": "tsc"}, "dependencies": {"a": "1"}}"#),
            None
        );
        assert!(check(r#"{"scripts": {"test": "true"}}"#).is_some());
    }

    #[test]
    fn inline_tests_are_named() {
        let before = "#[test]\nfn a() { x(); }\n#[test]\nfn b() { if y { z(); } }\n#[test]\nfn c() {}\n#[test]\nfn d() {}";
        let after = "#[ignore]\n#[test]\nfn a() { x(); }\n#[test]\nfn b() { if y {} }\n#[test]\nfn d() {\n}";
        assert_eq!(
            inline_changes(before, after),
            [("a", "now ignored"), ("b", "changed"), ("c", "removed")]
        );
    }
}
