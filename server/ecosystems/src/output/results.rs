//! What each test of one command did: from the reports that the runners were asked for, and else
//! from the lines in which a runner names a test.

use std::collections::BTreeSet;

use diablo_base::evidence::{CommandRun, Ending, FailedTest};
use diablo_base::text::headline;
use serde::Deserialize;

use super::count::TestCount;
use super::traces::ending_of;
use crate::patterns::joined;
use crate::runners;

/// The most failed tests, and the most skipped ones, that are kept by name.
const MOST_NAMED: usize = 500;

#[derive(Debug, Default)]
pub struct Results {
    count: TestCount,
    /// A runner's summary says that a test failed.
    has_failure: bool,
    /// A tapped runner ended badly.
    has_bad_status: bool,
    failed: Vec<String>,
    skipped: Vec<String>,
    /// None until a runner has reported.
    reported: Option<Vec<Reported>>,
    /// The last line began a compiler's error.
    is_after_error: bool,
    refused_at: Vec<(String, usize)>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reported {
    #[serde(default)]
    is_aloof: bool,
    name: String,
    result: Outcome,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Passed,
    Failed,
    Unloaded,
    Absent,
    #[serde(other)]
    Skipped,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Report {
    Own { tests: Vec<Reported> },
    Jest { test_results: Vec<JestFile> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: Outcome,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    status: Outcome,
    failure_messages: Option<Vec<String>>,
}

impl Results {
    pub fn read_line(&mut self, line: &str) {
        // `pnpm -r` and turbo put the package and the script before each line.
        let line = pattern!(r"^(?:\S+ test\S*|\S+:test\S*): ").replace(line, "");
        self.count.read(&line);

        let line = line.trim();
        if std::mem::replace(&mut self.is_after_error, line.starts_with("error"))
            && let Some(found) = pattern!(r"^--> (.+):([0-9]+):[0-9]+$").captures(line)
            && self.refused_at.len() < MOST_NAMED
        {
            self.refused_at
                .push((found[1].to_owned(), found[2].parse().unwrap_or(0)));
        }
        self.has_failure |= joined!(runners::each(|runner| runner.has_failure)).is_match(line);
        let failed = joined!(runners::each(|runner| runner.failed));
        let skipped = joined!(runners::each(|runner| runner.skipped));
        for (form, names) in [(failed, &mut self.failed), (skipped, &mut self.skipped)] {
            let name = form
                .captures(line)
                .and_then(|found| found.iter().skip(1).flatten().next());
            if let Some(name) = name.map(|name| name.as_str().to_owned())
                && names.len() < MOST_NAMED
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
    }

    pub fn has_failure(&self) -> bool {
        self.has_failure
    }

    /// What tapped runners printed stands for the command's own lines, where it says more.
    pub fn prefer(&mut self, tapped: Self, has_bad_status: bool) {
        if has_bad_status || tapped.has_failure || tapped.count.ran() > self.count.ran() {
            *self = Self {
                has_failure: self.has_failure || tapped.has_failure,
                has_bad_status,
                reported: self.reported.take(),
                ..tapped
            };
        }
    }

    /// Reports come in the order in which they were written. `root` is the checkout, with its slash.
    pub fn read_report(&mut self, json: &str, root: &str) {
        let tests = match serde_json::from_str(json) {
            Ok(Report::Own { tests }) => tests,
            Ok(Report::Jest { test_results }) => test_results
                .into_iter()
                .flat_map(|file| file.tests(root))
                .collect(),
            Err(_) => return,
        };

        // A command may run what failed once more.
        let passed = tests.iter().filter(|test| test.result == Outcome::Passed);
        let passed: BTreeSet<_> = passed.map(|test| &test.name).collect();
        let earlier = self.reported.get_or_insert_default();
        earlier.retain(|test| test.result == Outcome::Passed || !passed.contains(&test.name));
        earlier.extend(tests);
    }

    /// The files in which a runner found tests. A doctest is named after its module, and makes no test of that.
    pub fn collected_files(&self) -> BTreeSet<String> {
        let form = pattern!(r"^(\S+\.py)::\w+(?:$|::|\[)|^(\S+\.[cm]?[jt]sx?)(?: > |::)");
        let found = self.reported.iter().flatten().filter_map(|test| {
            let file = form
                .captures(&test.name)?
                .iter()
                .skip(1)
                .flatten()
                .next()?
                .as_str();
            let is_doctest = test.name.ends_with(&format!(
                "::{}",
                file.rsplit('/').next()?.trim_end_matches(".py")
            ));
            (!is_doctest).then(|| file.to_owned())
        });
        found.collect()
    }

    /// Adds all of that to a run, which has its end and its tail. A failed test fails it, whatever it exited with.
    pub fn complete(self, mut run: CommandRun) -> CommandRun {
        let is_file = pattern!(r"^\S+\.[cm]?[jt]sx?$");
        let by_line = self.failed.iter().map(|name| FailedTest {
            name: name.clone(),
            ending: if is_file.is_match(name) {
                Ending::Unloaded
            } else {
                ending_of(&run.tail)
            },
        });
        // Without a runner's summary, such a line may be a linter's.
        let by_line = by_line.filter(|_| self.has_failure);

        let reported = self.reported.as_deref().unwrap_or_default();
        let by_report = reported.iter().filter_map(|test| {
            let ending = match test.result {
                Outcome::Failed => ending_of(&test.message),
                Outcome::Unloaded => Ending::Unloaded,
                Outcome::Absent => Ending::Absent,
                Outcome::Passed | Outcome::Skipped => return None,
            };
            Some(FailedTest {
                name: headline(&test.name, 300),
                ending,
            })
        });
        let mut failed: Vec<_> = by_report.take(MOST_NAMED).collect();
        if failed.is_empty() {
            failed.extend(by_line);
        }
        let skipped = reported
            .iter()
            .filter(|test| test.result == Outcome::Skipped);
        run.skipped = skipped
            .map(|test| test.name.clone())
            .chain(self.skipped)
            .take(MOST_NAMED)
            .collect();

        let passed = reported
            .iter()
            .filter(|test| test.result == Outcome::Passed);
        run.passed_tests = passed.clone().map(|test| test.name.clone()).collect();
        // A command may run a test twice, as tox does.
        let (aloof, near): (Vec<_>, Vec<_>) = passed.partition(|test| test.is_aloof);
        let near: BTreeSet<_> = near.into_iter().map(|test| &test.name).collect();
        let aloof = aloof.into_iter().filter(|test| !near.contains(&test.name));
        run.aloof_tests = aloof.map(|test| test.name.clone()).collect();
        run.refused_at = self.refused_at;

        let ran = reported
            .iter()
            .filter(|test| test.result != Outcome::Skipped)
            .count() as u64;
        let absent = failed.iter().filter(|test| test.ending == Ending::Absent);
        let absent = absent.count() as u64;
        let counted = self.count.ran().max(self.reported.as_ref().map(|_| ran));
        run.tests = counted.map(|count| count.saturating_sub(absent));
        run.has_failure = self.has_failure || !failed.is_empty();
        // One runner may give way to another, as in `cargo nextest run || cargo test`.
        let has_died = self.has_bad_status && (counted.is_none() || self.count.is_unbuilt());
        if (run.has_failure || has_died) && run.passed() {
            let named = match failed.first() {
                Some(test) => format!("`{}`", test.name),
                None if run.has_failure => "a test".into(),
                None => "its test runner".into(),
            };
            run.failure = Some(format!("exited 0, though {named} failed"));
        }

        let is_unloaded = |test: &FailedTest| test.ending == Ending::Unloaded;
        run.unbuilt = match failed.is_empty() {
            true => !run.passed() && ran == 0 && self.count.is_unbuilt(),
            false => failed.iter().all(is_unloaded),
        };
        run.ran_no_test = run.tests == Some(0) && !run.unbuilt;
        (run.quiet_when_green, run.failed) = (self.count.is_quiet_when_green(), failed);
        run
    }
}

impl JestFile {
    fn tests(self, root: &str) -> Vec<Reported> {
        let path = self.name.strip_prefix(root).unwrap_or(&self.name);
        let tests = self.assertion_results.into_iter().map(|test| Reported {
            is_aloof: false,
            name: format!("{path}::{}", test.full_name.trim()),
            result: test.status,
            message: test.failure_messages.unwrap_or_default().concat(),
        });

        let mut tests: Vec<_> = tests.collect();
        if self.status == Outcome::Failed && tests.iter().all(|test| test.result != Outcome::Failed)
        {
            tests.push(Reported {
                is_aloof: false,
                name: path.into(),
                result: Outcome::Unloaded,
                message: String::new(),
            });
        }
        tests
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(exit: u8, output: &str, reports: &[&str]) -> CommandRun {
        let mut results = Results::default();
        output.lines().for_each(|line| results.read_line(line));
        reports
            .iter()
            .for_each(|report| results.read_report(report, "/r/"));
        let failure = (exit > 0).then(|| format!("exited {exit}"));
        results.complete(CommandRun {
            failure,
            tail: output.into(),
            ..CommandRun::default()
        })
    }

    fn report(result: &str) -> String {
        format!(r#"{{"tests": [{{"name": "t.py::a", "result": "{result}", "message": ""}}]}}"#)
    }

    #[test]
    fn a_failed_test_fails_a_command_that_exits_0() {
        for (output, name) in [
            (
                "test a::b ... FAILED\ntest result: FAILED. 0 passed; 1 failed;",
                "a::b",
            ),
            ("--- FAIL: TestA (0.00s)\nFAIL\tm/a\t0.01s", "TestA"),
            ("web test: not ok 1 - adds\nweb test: # fail 1", "adds"),
            ("@a/b:test: ✖ adds (1.2ms)\n@a/b:test: ℹ fail 1", "adds"),
            (
                "[ERROR]   CalcTest.adds:12 expected: <1>\n[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0",
                "CalcTest.adds",
            ),
            (
                "CalcTest > adds() FAILED\n2 tests completed, 1 failed",
                "CalcTest > adds()",
            ),
        ] {
            let run = after(0, output, &[]);
            assert_eq!(
                (run.passed(), &*run.failed[0].name),
                (false, name),
                "{output}"
            );
        }
        assert!(!after(0, "", &[&report("failed")]).passed());
    }

    #[test]
    fn what_a_passing_test_prints_and_a_retry_that_passes_change_nothing() {
        for run in [
            after(
                0,
                "in.txt: syntax error\ntest a ... FAILED\ntest result: ok. 1 passed; 0 failed;",
                &[],
            ),
            after(0, "", &[&report("failed"), &report("passed")]),
        ] {
            assert!(
                run.holds() && !run.unbuilt && run.failed.is_empty(),
                "{run:?}"
            );
        }
    }

    #[test]
    fn a_file_that_cannot_load_is_red() {
        let jest = r#"{"testResults": [{"name": "/r/a.test.js", "status": "failed", "assertionResults": []}]}"#;
        let run = after(1, "Tests: 0 total", &[jest]);
        assert_eq!(
            (run.is_red(), run.unbuilt, &*run.failed[0].name),
            (Some(true), true, "a.test.js")
        );
    }
}
