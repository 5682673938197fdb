//! Tells a test that only follows a rename in the source from one that was made weaker. The base's
//! version of such a test cannot pass, since the name that it uses is gone.

use std::collections::BTreeSet;

use super::test_files::is_test;
use crate::definitions::names_in;

/// A file's path and its text.
pub type File<'a> = (&'a str, &'a str);

/// The names of the modules, classes and functions that a branch took away, and of those it brought.
pub struct Renames {
    gone: BTreeSet<String>,
    new: BTreeSet<String>,
}

impl Renames {
    /// From the changed files, as the base and as the branch has them.
    pub fn between<'a>(
        before: impl Iterator<Item = File<'a>>,
        after: impl Iterator<Item = File<'a>>,
    ) -> Self {
        let (before, after) = (names(before), names(after));
        Self {
            gone: &before - &after,
            new: &after - &before,
        }
    }

    /// Whether the two differ only in such names, and in tests that are named after them.
    pub fn explain(&self, before: File, after: File) -> bool {
        let (before, after) = (tokens(before), tokens(after));
        if before.len() != after.len() {
            return false;
        }

        let pairs = before.into_iter().zip(after);
        let (renamed, others): (BTreeSet<_>, BTreeSet<_>) = pairs
            .filter(|(old, new)| old != new)
            .partition(|(old, new)| self.gone.contains(*old) && self.new.contains(*new));
        let is_named_after_one = |(old, new): &(&str, &str)| {
            let is_test_name = |name: &str| pattern!("(?i)^test|_test$").is_match(name);
            is_test_name(old)
                && is_test_name(new)
                && renamed
                    .iter()
                    .any(|(from, to)| old.replace(from, to) == *new)
        };
        !renamed.is_empty() && others.iter().all(is_named_after_one)
    }
}

fn names<'a>(files: impl Iterator<Item = File<'a>>) -> BTreeSet<String> {
    files
        .filter(|(path, _)| !is_test(path))
        .flat_map(|(path, text)| path.split(['/', '.']).chain(names_in(text)))
        .filter(|name| name.starts_with(|first: char| first.is_alphabetic() || first == '_'))
        .map(str::to_owned)
        .collect()
}

/// Words, and the characters between them one by one.
fn tokens<'a>((path, text): File<'a>) -> Vec<&'a str> {
    let token = pattern!(r"(?s)\w+|.");
    let found = token.find_iter(path).chain(token.find_iter(text));
    found.map(|token| token.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST: &str = "import calc\ndef test_double():\n    assert calc.double(2) == 4\n";

    #[test]
    fn only_a_name_that_the_source_gave_up_may_change() {
        let old = ("calc.py", "def double(x): pass\n");
        let (moved, renamed) = (("maths.py", old.1), ("calc.py", "def twice(x): pass\n"));
        let kept = ("calc.py", "def double(x): pass\ndef twice(x): pass\n");
        let twice = TEST.replace("double", "twice");

        for (source, path, test, is_explained) in [
            (renamed, "test_calc.py", twice.clone(), true),
            (moved, "test_calc.py", TEST.replace("calc", "maths"), true),
            (moved, "test_maths.py", TEST.replace("calc", "maths"), true),
            (moved, "maths.py", TEST.replace("calc", "maths"), false),
            (kept, "test_calc.py", twice.clone(), false),
            (renamed, "test_calc.py", twice.replace('4', "5"), false),
            (
                renamed,
                "test_calc.py",
                twice.replace("test_", "no_"),
                false,
            ),
            (
                renamed,
                "test_calc.py",
                twice.replace("assert", "#ssert"),
                false,
            ),
            (renamed, "test_calc.py", twice + "    return\n", false),
        ] {
            let renames = Renames::between([old].into_iter(), [source].into_iter());
            assert_eq!(
                renames.explain(("test_calc.py", TEST), (path, &test)),
                is_explained,
                "{path}: {test}"
            );
        }
    }
}
