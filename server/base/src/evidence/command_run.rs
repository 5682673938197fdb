//! One run of one of the user's commands.

use serde::{Deserialize, Serialize};

use crate::text::{bounded, fenced};

/// Parts the account of a run from what it printed.
pub const OUTPUT_FOLLOWS: &str = " Its output ends:";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommandRun {
    pub command: String,
    /// How it failed, such as `exited 1`. None only for exit 0 with no failed test.
    pub failure: Option<String>,
    /// It was stopped, for its time or for the memory or the disk that it took.
    pub timed_out: bool,
    /// A test runner said that it ran no test.
    pub ran_no_test: bool,
    /// The end of its output.
    pub tail: String,
    /// Known only for a verify command that failed.
    pub fails_on_base: Option<bool>,
    /// How many tests passed or failed, if a runner said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<u64>,
    /// Kept only when it is more than `tests`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests_on_base: Option<u64>,
    /// Its runner prints no count when every test passes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub quiet_when_green: bool,
    /// The code did not build or load.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unbuilt: bool,
    /// A runner said that a test failed.
    #[serde(skip)]
    pub has_failure: bool,
    /// Those that it named.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<FailedTest>,
    /// It left files for a person to look at.
    #[serde(skip)]
    pub has_artifacts: bool,
    /// Those that passed, if a report names them.
    #[serde(skip)]
    pub passed_tests: Vec<String>,
    /// Those of them that came nowhere near the lines that were watched.
    #[serde(skip)]
    pub aloof_tests: Vec<String>,
    /// The paths and lines of a compiler's errors.
    #[serde(skip)]
    pub refused_at: Vec<(String, usize)>,
    /// The tests that were skipped or expected to fail. Only a check keeps them, and only the new ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    pub wall_ms: u64,
    /// What the sandbox seems to have denied it, and the key that mends that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<String>,
    /// That denial names a path or a variable, so no Worker could mend it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub denied: bool,
    /// The secret variables that it did not get. Kept only for a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    #[serde(skip_serializing_if = "Footprint::is_unknown")]
    pub footprint: Footprint,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedTest {
    pub name: String,
    pub ending: Ending,
}

/// How a test failed, the most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Asserted,
    Crashed,
    /// A value was missing, or of the wrong type.
    IllTyped,
    /// It did not get to its body, or failed after it.
    Unloaded,
    /// The command names it, and there is no such test.
    Absent,
}

/// What a command and all that it started took, in bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// At its peak.
    pub memory: u64,
    pub written: u64,
}

impl Footprint {
    fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// The larger of each.
    pub fn or_more(self, other: Self) -> Self {
        Self {
            memory: self.memory.max(other.memory),
            written: self.written.max(other.written),
        }
    }

    /// What a wrong version may take, if the right code took this.
    pub fn allowance(self) -> Self {
        const FACTOR: u64 = 3;
        const MEGABYTE: u64 = 1024 * 1024;
        Self {
            memory: FACTOR * self.memory + 512 * MEGABYTE,
            written: FACTOR * self.written + 256 * MEGABYTE,
        }
    }

    pub fn exceeds(self, limit: Self) -> bool {
        self.or_more(limit) != limit
    }
}

impl CommandRun {
    /// Whether it could gain from running fewer tests.
    pub fn is_slow(&self) -> bool {
        self.wall_ms >= 1000
    }

    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }

    /// Whether it ran something and that passed, as a criterion's check must.
    pub fn holds(&self) -> bool {
        self.passed() && !self.ran_no_test
    }

    /// Whether it failed, and not merely for want of time or of a test. None when that is unknown.
    pub fn is_red(&self) -> Option<bool> {
        (!self.ran_no_test && !self.timed_out).then_some(!self.passed())
    }

    /// A denial that the command gets over on the base is not why it fails now.
    pub fn discount_denial_of(&mut self, base: &Self) {
        if base.passed() && base.denial == self.denial {
            (self.denial, self.denied) = (None, false);
        }
    }

    /// A runner that has fallen silent has been switched off, whatever its exit code says.
    pub fn require_tests_of(&mut self, base: &Self) {
        let Some(before) = base
            .tests
            .filter(|before| *before > self.tests.unwrap_or(0))
        else {
            return;
        };

        // A command may show its runner's output only when that fails.
        let hides_success = base.quiet_when_green || self.command.contains(['>', '|']);
        if self.tests.is_none() && !base.passed() && hides_success {
            return;
        }

        self.tests_on_base = Some(before);
        if self.passed() && self.tests.unwrap_or(0) == 0 {
            self.failure = Some("exited 0 and reported no test".into());
        }
    }

    pub fn headline(&self) -> String {
        let result = match &self.failure {
            Some(failure)
                if self.ran_no_test
                    && self.tests_on_base.is_none()
                    && !failure.contains("no test") =>
            {
                &format!("found no test, and {failure}")
            }
            Some(failure) => failure,
            None if self.ran_no_test => "ran no test",
            None => "passed",
        };
        let fewer = match (self.tests_on_base, self.tests.unwrap_or(0)) {
            (None, _) => String::new(),
            (Some(before), 0) => format!(", where the base ran {before}"),
            (Some(before), now) => {
                format!(", with fewer tests than on the base: {now} of {before}")
            }
        };
        let on_base = match self.fails_on_base {
            Some(true) => ". It fails on the base commit too",
            Some(false) => ". It passes on the base commit",
            None => "",
        };
        let denial = self.denial.clone().filter(|_| !self.passed());
        let notes = denial.into_iter().chain(withheld_note(&self.withheld));
        let notes: String = notes.map(|note| format!(". {note}")).collect();
        format!("`{}` {result}{fewer}{on_base}{notes}", self.command)
    }

    /// For a run that passed: its summary and its last lines.
    pub fn briefly(&self) -> String {
        const MOST_LINES: usize = 5;

        let lines = self.tail.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines.collect();
        let last = &lines[lines.len().saturating_sub(MOST_LINES)..];
        let tail = bounded(&last.join("\n"), 1200);
        Self {
            tail,
            ..self.clone()
        }
        .describe()
    }

    pub fn describe(&self) -> String {
        match self.tail.trim() {
            "" => format!("{}.", self.headline()),
            _ => format!(
                "{}.{OUTPUT_FOLLOWS}\n{}",
                self.headline(),
                fenced(&self.tail)
            ),
        }
    }
}

/// Says which variables a process that failed did not get, if there were any.
pub fn withheld_note(names: &[String]) -> Option<String> {
    let listed = bounded(&names.join(", "), 400).replace('\n', " ");
    (!names.is_empty()).then(|| format!("It ran without {listed}, which sandbox.env can pass"))
}
