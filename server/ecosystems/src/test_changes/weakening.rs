//! Whether a change could make the tests prove less.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::layout::without_layout;
use crate::definitions::{Kind, blocks_in};
use crate::patterns::{compiled, joined};
use crate::{languages, runners};

/// How an old test differs from the base's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestChange {
    Changed,
    Deleted,
    Removed,
    NowIgnored,
    GainsASkip,
    LosesLines,
    DefinesANameTwice,
    FollowsARename,
    ChangesTheRunner,
    NarrowsTheRun,
    DecidesACheck,
    IsRunByACommand,
}

impl fmt::Display for TestChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Changed => "changed",
            Self::Deleted => "deleted",
            Self::Removed => "removed",
            Self::NowIgnored => "now ignored",
            Self::GainsASkip => "gains a skip",
            Self::LosesLines => "loses lines",
            Self::DefinesANameTwice => "defines a name twice",
            Self::FollowsARename => "follows a rename",
            Self::ChangesTheRunner => "changes the test runner's settings",
            Self::NarrowsTheRun => "narrows what the test runner runs",
            Self::DecidesACheck => "decides a check",
            Self::IsRunByACommand => "is run by a verify command",
        })
    }
}

/// None for a change that cannot make the tests prove less.
pub fn weakening(path: &str, before: Option<&str>, after: Option<&str>) -> Option<TestChange> {
    if let Some(settings) = runners::settings_at(path) {
        let [before, after] = [before, after].map(|text| (settings.read)(text.unwrap_or_default()));
        if before.iter().any(|entry| !after.contains(entry)) {
            return Some(TestChange::ChangesTheRunner);
        }
        let narrows =
            |entry: &String| !before.contains(entry) && compiled(settings.narrows).is_match(entry);
        return after
            .iter()
            .any(narrows)
            .then_some(TestChange::NarrowsTheRun);
    }

    let before = before.filter(|_| languages::is_test(path))?;
    let Some(after) = after else {
        return Some(TestChange::Deleted);
    };
    if without_layout(before) == without_layout(after) {
        return None;
    }

    let mut gained: HashMap<&str, i64> = HashMap::new();
    for (text, sign) in [(before, -1), (after, 1)] {
        let lines = text
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty());
        lines.for_each(|line| *gained.entry(line).or_default() += sign);
    }
    if gained
        .iter()
        .any(|(line, count)| *count > 0 && is_skip(path, line))
    {
        Some(TestChange::GainsASkip)
    } else if replaced_names(path, after) > replaced_names(path, before) {
        Some(TestChange::DefinesANameTwice)
    } else {
        gained
            .values()
            .any(|count| *count < 0)
            .then_some(TestChange::LosesLines)
    }
}

/// Where no compiler objects, a later definition silently replaces the earlier.
fn replaced_names(path: &str, code: &str) -> usize {
    if languages::of(path, code).is_none_or(|language| language.wrong.nothing.is_none()) {
        return 0;
    }
    let (mut seen, mut end) = (HashSet::new(), 0);
    let outermost = blocks_in(path, code).into_iter().filter(|one| {
        let is_outermost = one.bytes.start >= end;
        end = end.max(one.bytes.end);
        is_outermost && one.kind != Kind::Titled
    });
    outermost.filter(|one| !seen.insert(one.name)).count()
}

/// A skip mark, or a way to leave a test before its assertions.
fn is_skip(path: &str, line: &str) -> bool {
    let anywhere = pattern!(
        r"(?x) (?i:\bskip|skip\b) | \bexit\b | \bif\s*\(?(?:false|False|0)\b | \breturn\s*;?\s*\}?$"
    );
    let in_language = match languages::of(path, "") {
        Some(language) => compiled(language.tests.skips),
        None => joined!(languages::each(|language| language.tests.skips)),
    };
    anywhere.is_match(line) || in_language.is_match(line)
}

/// Whether the test that is named on this line, counted from 1, is skipped whatever the conditions.
pub fn is_marked_skipped(path: &str, code: &str, line: u32) -> bool {
    let Some(language) = languages::of(path, code) else {
        return false;
    };
    let line = (line as usize).saturating_sub(1);
    let blocks = blocks_in(path, code);
    let test = blocks.iter().rfind(|one| one.named_on == line);
    let head = code
        .lines()
        .take(line + 1)
        .skip(test.map_or(line, |test| test.lines.start));
    head.map(str::trim)
        .any(|text| compiled(language.tests.always_skips).is_match(text))
}

#[cfg(test)]
mod tests {
    use super::TestChange::*;
    use super::*;

    #[test]
    fn weaker_is_told_from_longer_and_from_reformatted() {
        let old = "def test_a():\n    assert f('a b') == [1, 2]\n";
        for (after, expected) in [
            (format!("{old}def test_b():\n    assert g()\n"), None),
            (
                "def test_a():\r\n    assert f(\"a b\") == [\n  1,\n  2,\n]\n".into(),
                None,
            ),
            (old.replace("a b", "ab"), Some(LosesLines)),
            (old.replace("assert", "# assert"), Some(LosesLines)),
            (format!("@pytest.mark.skip\n{old}"), Some(GainsASkip)),
            (format!("@pytest.mark.xfail\n{old}"), Some(GainsASkip)),
            (old.replace(":\n", ":\n    return\n"), Some(GainsASkip)),
            (
                format!("{old}def test_a():\n    pass\n"),
                Some(DefinesANameTwice),
            ),
        ] {
            assert_eq!(
                weakening("tests/test_a.py", Some(old), Some(&after)),
                expected,
                "{after}"
            );
        }
        assert_eq!(weakening("tests/test_a.py", Some(old), None), Some(Deleted));
        assert_eq!(weakening("src/a.py", Some(old), None), None);
    }

    #[test]
    fn a_new_dependency_is_no_change_to_the_runner() {
        let (node, cargo) = (
            r#"{"scripts": {"test": "jest"}}"#,
            "[package]\nname = 'a'\n",
        );
        let pytest = "[tool.pytest.ini_options]\nmarkers = ['a']\n";
        for (path, before, after, expected) in [
            (
                "package.json",
                node,
                node.replace("}}", r#", "build": "tsc"}, "dependencies": {"a": "1"}}"#),
                None,
            ),
            (
                "package.json",
                node,
                node.replace("jest", "true"),
                Some(ChangesTheRunner),
            ),
            (
                "Cargo.toml",
                cargo,
                format!("{cargo}[dependencies]\nb = '1'\n"),
                None,
            ),
            (
                "Cargo.toml",
                cargo,
                format!("lib = {{ test = false }}\n{cargo}"),
                Some(NarrowsTheRun),
            ),
            (
                "pyproject.toml",
                pytest,
                pytest.replace("'a'", "\n\"a\",\n'b'"),
                None,
            ),
            (
                "pyproject.toml",
                pytest,
                format!("{pytest}addopts = '-k a'\n"),
                Some(NarrowsTheRun),
            ),
            (
                "conftest.py",
                "",
                "def shop():\n    return False\n".into(),
                None,
            ),
            (
                "conftest.py",
                "",
                "collect_ignore = ['a']\n".into(),
                Some(NarrowsTheRun),
            ),
        ] {
            assert_eq!(
                weakening(path, Some(before), Some(&after)),
                expected,
                "{after}"
            );
        }
    }
}
