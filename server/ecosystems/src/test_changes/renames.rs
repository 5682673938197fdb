//! Tells a test that only follows a rename in the source from one that was made weaker. The base's
//! version of such a test cannot pass, since the name that it uses is gone.

use std::collections::BTreeSet;

use crate::definitions::in_file;
use crate::languages::is_test;
use crate::syntax::Source;

/// A file's path and its text.
pub type File<'a> = (&'a str, &'a str);

/// The names of the modules and definitions that a branch took away, and of those that it brought.
pub struct Renames {
    gone: BTreeSet<String>,
    new: BTreeSet<String>,
}

/// What the source files of one side hold, outside their strings and comments.
#[derive(Default)]
struct Names {
    modules: BTreeSet<String>,
    defined: BTreeSet<String>,
    used: BTreeSet<String>,
}

impl Names {
    fn of<'a>(files: impl Iterator<Item = File<'a>>) -> Self {
        let mut names = Self::default();

        for (path, text) in files.filter(|(path, _)| !is_test(path)) {
            let Some(code) = Source::parse(path, text).map(|source| source.without_words()) else {
                continue;
            };
            let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
            let defined = in_file(path, text).into_iter();

            names.modules.extend(words(stem).map(String::from));
            names.defined.extend(defined.map(|one| one.name.to_owned()));
            names.used.extend(words(&code).map(String::from));
        }
        names
    }

    /// The names that this side gives, and that the other knows nothing of.
    fn unknown_to(&self, other: &Self) -> BTreeSet<String> {
        let modules = self.modules.difference(&other.modules);
        let given = modules.chain(&self.defined);
        given
            .filter(|name| !other.used.contains(*name))
            .cloned()
            .collect()
    }
}

impl Renames {
    /// From the changed files, as the base and as the branch has them. None if nothing was renamed.
    pub fn between<'a>(
        before: impl Iterator<Item = File<'a>>,
        after: impl Iterator<Item = File<'a>>,
    ) -> Option<Self> {
        let (before, after) = (Names::of(before), Names::of(after));
        let (gone, new) = (before.unknown_to(&after), after.unknown_to(&before));
        (!gone.is_empty() && !new.is_empty()).then_some(Self { gone, new })
    }

    /// Whether two tests differ only in such names, and in tests that are named after them.
    pub fn explain(&self, before: File, after: File) -> bool {
        let Some(mut pairs) = differing_words(before.0, after.0) else {
            return false;
        };
        // Most pairs of files end here, before their texts are read.
        if !pairs
            .iter()
            .all(|(old, new)| self.has(old, new) || self.may_name_a_test(old, new))
        {
            return false;
        }
        match differing_words(before.1, after.1) {
            Some(in_text) if keeps_its_strings(before.1, after.1) => pairs.extend(in_text),
            _ => return false,
        }

        // Two names that become one would hide a test, or change what it calls.
        let (olds, news): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().copied().unzip();
        let is_one_to_one = olds.len() == pairs.len() && news.len() == pairs.len();
        let was_there = |new: &str| words(before.1).any(|word| word == new);

        is_one_to_one
            && pairs.iter().any(|(old, new)| self.has(old, new))
            && pairs.iter().all(|(old, new)| {
                !was_there(new) && (self.has(old, new) || self.may_name_a_test(old, new))
            })
    }

    fn has(&self, old: &str, new: &str) -> bool {
        self.gone.contains(old) && self.new.contains(new)
    }

    /// As `TestDouble` and `TestTwice` do, once `double` has become `twice`.
    fn may_name_a_test(&self, old: &str, new: &str) -> bool {
        let plain = |name: &str| name.to_lowercase().replace('_', "");
        let mark = |name| {
            pattern!("^(?:test_?|Test)|_test$")
                .find(name)
                .map(|found| found.as_str())
        };
        let holds_one = |name: &str, names: &BTreeSet<String>| {
            let name = plain(name);
            names.iter().any(|one| name.contains(&plain(one)))
        };
        mark(old).is_some()
            && mark(old) == mark(new)
            && holds_one(old, &self.gone)
            && holds_one(new, &self.new)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let all = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    all.filter(|word| !word.is_empty())
}

/// Each word with the one in its place. None if the texts differ in anything but words.
fn differing_words<'a>(before: &'a str, after: &'a str) -> Option<BTreeSet<(&'a str, &'a str)>> {
    let word = pattern!(r"\w+");
    let is_alike = word.split(before).eq(word.split(after));
    let pairs = words(before).zip(words(after));
    is_alike.then(|| pairs.filter(|(old, new)| old != new).collect())
}

/// A string may be an expected value, so only one that imports or titles a test may change.
fn keeps_its_strings(before: &str, after: &str) -> bool {
    let string = pattern!(
        r#"(?x) ( (?:\b(?:from|import)\ | \b(?:require|import|mock|patch|test|it|describe)\( ) \s* )?
          (?: "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\\n])*' | `[^`]*` )"#
    );
    let values = |text| {
        let strings = string.captures_iter(text);
        strings
            .filter(|found| found.get(1).is_none())
            .map(|found| found.get_match().as_str())
    };
    values(before).eq(values(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "def double(x): pass\ndef half(x): pass\n";
    const TEST: &str = "import calc\nclass TestDouble:\n    def test_double(self):\n        \
                        assert calc.double(2) == 4\n        assert calc.half(2) == 1\n";

    fn explains(source: [File; 2], test: [File; 2]) -> bool {
        Renames::between([source[0]].into_iter(), [source[1]].into_iter())
            .is_some_and(|renames| renames.explain(test[0], test[1]))
    }

    #[test]
    fn only_a_name_that_the_source_gave_up_may_change() {
        let code = CODE.replace("double", "twice");
        let test = TEST.replace("double", "twice").replace("Double", "Twice");

        for (code, test, is_explained) in [
            (code.clone(), test.clone(), true),
            (code.clone() + "# Once double.\n", test.clone(), true),
            (code.clone() + "double = str\n", test.clone(), false),
            (code.clone(), test.replace('4', "5"), false),
            (code.clone(), test.replace("test_", "no_"), false),
            (code.clone(), test.replace("assert", "#ssert"), false),
            (code.clone(), test.clone() + "        return\n", false),
            (
                code.replace("half", "twice"),
                test.replace("half", "twice"),
                false,
            ),
        ] {
            assert_eq!(
                explains(
                    [("calc.py", CODE), ("calc.py", &code)],
                    [("test_a.py", TEST), ("test_a.py", &test)]
                ),
                is_explained,
                "{code}{test}"
            );
        }
    }

    #[test]
    fn a_test_file_may_move_with_its_module() {
        let (source, test) = (
            [("calc.py", CODE), ("maths.py", CODE)],
            TEST.replace("calc", "maths"),
        );

        assert!(explains(
            source,
            [("test_calc.py", TEST), ("test_maths.py", &test)]
        ));
        assert!(!explains(
            source,
            [("test_calc.py", TEST), ("maths.py", &test)]
        ));
    }

    #[test]
    fn an_import_may_change_and_an_expected_string_may_not() {
        let source = [
            ("no.js", "export const no = () => 'no';"),
            ("yes.js", "export const yes = () => 'yes';"),
        ];
        let test = "import { no } from './no.js';\ntest('no', () => expect(no()).toBe(WANTED));";

        for (wanted, is_explained) in [("1", true), ("'no'", false)] {
            let test = test.replace("WANTED", wanted);
            let renamed = test.replace("no", "yes");
            assert_eq!(
                explains(source, [("a.test.js", &test), ("a.test.js", &renamed)]),
                is_explained
            );
        }
    }
}
