//! What a probe made of one wrong version.

use diablo_base::evidence::{CommandRun, Ending};
use diablo_ecosystems::output::{broke_loading, ending_of};
use diablo_ecosystems::wrong_versions::Nature;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reaction {
    Caught,
    Missed,
    /// The version did not build or load, which says nothing about the probe.
    Void,
}

/// How the tests of a command ended on a wrong version of `path`. None if none failed. `clean` is
/// the same command on the right code.
///
/// Where a runner is known, only its tests count, and not a linter or a floor on coverage after
/// them. Any other command is one test.
pub fn ending(run: &CommandRun, clean: &CommandRun, path: &str) -> Option<Ending> {
    let has_runner = clean.tests > Some(0);
    let named = run.failed.iter().map(|test| test.ending).min();

    if run.timed_out {
        Some(Ending::Crashed)
    } else if run.unbuilt
        || (!run.passed() && named != Some(Ending::Asserted) && broke_loading(&run.tail, path))
    {
        Some(Ending::Unloaded)
    } else if named.is_some() {
        named
    } else if has_runner && run.tests.unwrap_or(0) == 0 {
        Some(Ending::Unloaded)
    } else {
        (run.has_failure || !(has_runner || run.passed())).then(|| ending_of(&run.tail))
    }
}

impl Reaction {
    /// Tests that assert nothing have noticed nothing, even if they crash or hang.
    pub fn to(ending: Option<Ending>, version: Nature, tests_assert_nothing: bool) -> Self {
        match ending {
            Some(Ending::Unloaded | Ending::Absent) => Self::Void,
            Some(Ending::Asserted) => Self::Caught,
            _ if tests_assert_nothing => Self::Missed,
            None if version == Nature::OldCode => Self::Void,
            None => Self::Missed,
            Some(Ending::IllTyped) if version != Nature::SameType => Self::Void,
            Some(_) => Self::Caught,
        }
    }
}

#[cfg(test)]
mod tests {
    use diablo_base::evidence::FailedTest;

    use super::Reaction::*;
    use super::*;

    fn failed(tests: Option<u64>, tail: &str, named: &[Ending]) -> CommandRun {
        let failed = named.iter().map(|ending| FailedTest {
            name: String::new(),
            ending: *ending,
        });
        CommandRun {
            failure: Some(String::new()),
            tests,
            tail: tail.into(),
            failed: failed.collect(),
            ..CommandRun::default()
        }
    }

    #[test]
    fn only_a_test_that_fails_in_its_body_is_a_catch() {
        let on_import = "    import a\n  File \"/r/a.py\", line 1, in <module>\nKeyError";
        let hung = CommandRun {
            timed_out: true,
            ..failed(None, "", &[])
        };

        for (run, tests_when_clean, expected) in [
            (CommandRun::default(), None, Missed),
            (failed(None, "AssertionError", &[]), None, Caught),
            (failed(None, on_import, &[]), None, Void),
            (
                failed(None, "    at Object.<anonymous> (/r/a.py:1:1)", &[]),
                None,
                Void,
            ),
            (failed(None, "    at f (/r/a.py:1:1)", &[]), None, Caught),
            (failed(None, "lint failed", &[]), Some(2), Void),
            (failed(Some(2), "lint failed", &[]), Some(2), Missed),
            (failed(Some(2), "", &[Ending::Unloaded]), Some(2), Void),
            (
                failed(Some(2), "", &[Ending::Unloaded, Ending::Asserted]),
                Some(2),
                Caught,
            ),
            (hung, Some(2), Caught),
        ] {
            let clean = CommandRun {
                tests: tests_when_clean,
                ..CommandRun::default()
            };
            let reaction =
                Reaction::to(ending(&run, &clean, "src/a.py"), Nature::MayMistype, false);
            assert_eq!(reaction, expected, "{run:?}");
        }
    }

    #[test]
    fn a_crash_is_a_catch_only_for_tests_that_assert_something() {
        for (ending, version, expected) in [
            (Some(Ending::Crashed), Nature::MayMistype, [Caught, Missed]),
            (Some(Ending::IllTyped), Nature::MayMistype, [Void, Missed]),
            (Some(Ending::IllTyped), Nature::SameType, [Caught, Missed]),
            (Some(Ending::Asserted), Nature::MayMistype, [Caught, Caught]),
            (None, Nature::OldCode, [Void, Missed]),
        ] {
            assert_eq!(
                [false, true].map(|bare| Reaction::to(ending, version, bare)),
                expected,
                "{ending:?}"
            );
        }
    }
}
