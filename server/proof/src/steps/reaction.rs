//! What a probe made of one wrong version.

use diablo_base::evidence::CommandRun;
use diablo_ecosystems::output::{broke_loading, shows_a_failed_assertion, shows_a_wrong_type};
use diablo_ecosystems::wrong_versions::Nature;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reaction {
    Caught,
    Missed,
    /// It failed, and no assertion did. The version is of the wrong type, or made the code throw.
    Crashed {
        is_ill_typed: bool,
    },
    /// The version did not build or load, which says nothing about the probe.
    Void,
}

impl Reaction {
    /// `clean` is the same command on the right code, and `path` the file that was made wrong. A
    /// hang is a catch.
    pub fn of(run: &CommandRun, clean: &CommandRun, path: &str) -> Self {
        let lost_its_tests = clean.tests > Some(0) && run.tests.unwrap_or(0) == 0;

        if run.timed_out {
            Self::Caught
        } else if run.unbuilt || lost_its_tests || (!run.passed() && broke_loading(&run.tail, path))
        {
            Self::Void
        } else if run.passed() {
            Self::Missed
        } else {
            Self::of_failure(&run.tail)
        }
    }

    pub fn of_failure(output: &str) -> Self {
        match shows_a_failed_assertion(output) {
            true => Self::Caught,
            false => Self::Crashed {
                is_ill_typed: shows_a_wrong_type(output),
            },
        }
    }

    /// What it is worth, as one of the other three. Tests that assert nothing have noticed nothing.
    pub fn settled(self, version: Nature, tests_assert_nothing: bool) -> Self {
        match self {
            Self::Crashed { .. } | Self::Missed if tests_assert_nothing => Self::Missed,
            Self::Missed if version == Nature::OldCode => Self::Void,
            Self::Crashed { is_ill_typed: true } if version != Nature::SameType => Self::Void,
            Self::Crashed { .. } => Self::Caught,
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_of_code_that_ran_is_a_catch() {
        let failed = |tail: &str| CommandRun {
            failure: Some(String::new()),
            tail: tail.into(),
            ..CommandRun::default()
        };
        let (script, runner) = (
            CommandRun::default(),
            CommandRun {
                tests: Some(2),
                ..CommandRun::default()
            },
        );
        let on_import = "    import a\n  File \"/r/a.py\", line 1, in <module>\nKeyError";

        for (run, clean, expected) in [
            (script.clone(), &script, Reaction::Missed),
            (failed("AssertionError"), &script, Reaction::Caught),
            (
                failed("  File \"/r/a.py\", line 1, in <module>"),
                &script,
                Reaction::Caught,
            ),
            (failed(on_import), &script, Reaction::Void),
            (
                failed("    at Object.<anonymous> (/r/a.py:1:1)"),
                &script,
                Reaction::Void,
            ),
            (failed("    at f (/r/a.py:1:1)"), &script, Reaction::Caught),
            (failed(""), &runner, Reaction::Void),
            (
                CommandRun {
                    tests: Some(2),
                    ..failed("")
                },
                &runner,
                Reaction::Caught,
            ),
            (
                CommandRun {
                    unbuilt: true,
                    ..failed("")
                },
                &script,
                Reaction::Void,
            ),
            (
                CommandRun {
                    timed_out: true,
                    ..failed("")
                },
                &runner,
                Reaction::Caught,
            ),
        ] {
            let reaction = Reaction::of(&run, clean, "src/a.py").settled(Nature::MayMistype, false);
            assert_eq!(reaction, expected, "{run:?}");
        }
    }

    #[test]
    fn a_crash_is_a_catch_only_for_tests_that_assert_something() {
        use Reaction::{Caught, Missed, Void};
        for (output, expected) in [
            ("E   ValueError: no such mode", [Caught, Missed]),
            ("E   TypeError: 'NoneType' is not callable", [Void, Missed]),
            ("E   TypeError: a\nE   assert 1 == 2", [Caught, Caught]),
            (
                "thread 'a' panicked at tests/util.rs:3:5:",
                [Caught, Caught],
            ),
        ] {
            let settled = [false, true]
                .map(|bare| Reaction::of_failure(output).settled(Nature::MayMistype, bare));
            assert_eq!(settled, expected, "{output}");
        }

        let crash = Reaction::of_failure("E   AttributeError: no such name");
        assert_eq!(crash.settled(Nature::SameType, false), Caught);
        assert_eq!(Missed.settled(Nature::OldCode, false), Void);
        assert_eq!(Missed.settled(Nature::OldCode, true), Missed);
    }
}
