//! Whether checks notice wrong versions of the change. One that does is *pinned*.

use serde::{Deserialize, Serialize};

use super::junit::TestName;
use super::measurement::CommandRun;
use crate::CriterionId;
use crate::id::CommitId;
use crate::wrong_versions::{Nature, WrongVersion};

/// What is asked to notice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Probe {
    Command(String),
    /// A test in the reports of the verify commands.
    Test(TestName),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pin {
    pub probe: Probe,
    /// The criteria that rest on it.
    pub ids: Vec<CriterionId>,
    /// None when nothing could be tried, or time ran out.
    pub pinned: Option<bool>,
    /// A model wrote it or a test that it runs, so it measures only if it is not unpinned.
    pub binds: bool,
    /// The first few versions that it passed, if it is unpinned.
    pub missed: Vec<WrongVersion>,
    /// How often it ran up to its first catch.
    pub runs: u32,
}

/// The wrong versions of one commit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pinning {
    pub commit: CommitId,
    pub pins: Vec<Pin>,
    /// Wrong versions that no probe noticed.
    pub survivors: Vec<WrongVersion>,
    /// Survivors of earlier probes that these probes caught.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caught_since: Vec<WrongVersion>,
    pub tried: u32,
    pub out_of_time: bool,
    /// Whether a probe caught a version of code, as opposed to prose or data. None if there is none.
    #[serde(skip)]
    pub noticed_code: Option<bool>,
}

/// What a probe made of one wrong version.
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

impl std::fmt::Display for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Command(command) => write!(f, "`{command}`"),
            Self::Test(test) => write!(f, "`{}`", crate::text::headline(&test.name, 200)),
        }
    }
}

impl Pin {
    pub fn untried(probe: Probe, ids: Vec<CriterionId>) -> Self {
        Self {
            probe,
            ids,
            pinned: None,
            binds: true,
            missed: Vec::new(),
            runs: 0,
        }
    }

    /// One for each probe, however many criteria share it.
    pub fn for_each(wanted: impl IntoIterator<Item = (CriterionId, Probe)>) -> Vec<Self> {
        let mut pins: Vec<Self> = Vec::new();
        for (id, probe) in wanted {
            match pins.iter_mut().find(|pin| pin.probe == probe) {
                Some(pin) => pin.ids.push(id),
                None => pins.push(Self::untried(probe, vec![id])),
            }
        }
        pins
    }

    pub fn disqualifies(&self) -> bool {
        self.binds && self.pinned == Some(false)
    }
}

impl Pinning {
    pub fn of(&self, probe: &Probe) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.probe == *probe)
    }

    /// Adds the result for tests that a judge has cited since.
    pub fn extend(&mut self, later: &Self) {
        self.pins.extend(later.pins.iter().cloned());
        self.survivors
            .retain(|version| !later.caught_since.contains(version));
        self.survivors.extend(later.survivors.iter().cloned());
        self.tried += later.tried;
        self.out_of_time |= later.out_of_time;
    }

    /// What the Worker is told, if any check that binds is unpinned.
    pub fn feedback(&self) -> Option<String> {
        let unpinned = self
            .pins
            .iter()
            .filter(|pin| pin.disqualifies())
            .map(|pin| {
                let missed: String = pin
                    .missed
                    .iter()
                    .map(|version| format!("\n- {version}"))
                    .collect();
                format!(
                    "{}: {} still passes when the new code is made wrong, or only crashes. It missed:{missed}",
                    CriterionId::list(pin.ids.iter().copied()),
                    pin.probe
                )
            });

        let unpinned = unpinned.collect::<Vec<_>>().join("\n\n");
        (!unpinned.is_empty()).then(|| {
            format!(
                "{unpinned}\n\nMake the test call the real code and assert the results that the \
                 issue asks for, so that such a mistake fails it."
            )
        })
    }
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
        let asserted = pattern!(
            r"(?mx) Assertion(?:Failed)?Error | ERR_ASSERTION | ^E\ +(?:assert\ |Failed:\ )
              | expect\((?:received|jest\.fn) | ^assertion\ .*failed | panicked\ at\ (?:\S*/)?tests/
              | ^\s+\S+_test\.go:[0-9]+:\ .*\n(?:.*\n)*?(?:---\ FAIL|FAIL\n)"
        );
        let ill_typed = pattern!(
            r"(?m)^\W*(?:E +)?(?:Type|Attribute|Name|UnboundLocal|Reference)Error\b|^panic: |NullPointerException"
        );

        match asserted.is_match(output) {
            true => Self::Caught,
            false => Self::Crashed {
                is_ill_typed: ill_typed.is_match(output),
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

/// Whether a trace shows the file missing, or failing at its top level, while something imported it.
fn broke_loading(output: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let python = pattern!(
        r#"\bimport .*\n(?:[ ~^]*\n)?\s*File "(?:[^"]*/)?([^"/]+)", line [0-9]+, in <module>"#
    );
    let node =
        pattern!(r"(?m)^\W*at (?:Object\.<anonymous> \(|file://)\S*/([^/\s]+?):[0-9]+:[0-9]+\)?$");
    let at_start = pattern!(r"\.init(?:\.[0-9]+)?\(\)\n|ExceptionInInitializerError");

    let not_found = pattern!(
        r"(?m)^.*(?:Can't locate .* in @INC|cannot load such file|Failed opening required|module '.*' not found|fatal error: .*No such file).*$"
    );
    let stem = name.split('.').next().unwrap_or(name);
    if not_found
        .find_iter(output)
        .any(|line| line.as_str().contains(stem))
    {
        return true;
    }

    let mut frames = python
        .captures_iter(output)
        .chain(node.captures_iter(output));
    frames.any(|frame| &frame[1] == name) || at_start.is_match(output)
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
