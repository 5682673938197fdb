//! Counts the tests that a command ran, from the closing lines of the runners.

use crate::patterns::joined;
use crate::runners::table::{Count, Notes};
use crate::{languages, runners};

/// Tools that have no table.
const UNBUILT: &str = r"No\ rule\ to\ make\ target | Parse\ error:";

/// Fed a command's output line by line.
#[derive(Debug, Default)]
pub(super) struct TestCount {
    /// None until a runner has spoken.
    ran: Option<u64>,
    perhaps: Option<u64>,
    only_on_failure: bool,
    unbuilt: bool,
    /// By runner.
    notes: [Notes; runners::ALL.len()],
}

impl TestCount {
    pub fn read(&mut self, line: &str) {
        let line = line.trim();
        let of_languages = languages::each(|language| language.errors.unbuilt);
        let of_runners = runners::each(|runner| runner.unbuilt);
        self.unbuilt |= joined!(of_languages.chain(of_runners).chain([UNBUILT])).is_match(line);

        let mut each = runners::ALL.iter().zip(&mut self.notes);
        let count = each.find_map(|(runner, notes)| (runner.count)(line, notes));
        let found_none = || joined!(runners::each(|runner| runner.none)).is_match(line);
        let (total, more) = match count.or_else(|| found_none().then_some(Count::Ran(0))) {
            None => return,
            Some(Count::Perhaps(more)) => (&mut self.perhaps, more),
            Some(Count::Ran(more)) => (&mut self.ran, more),
            Some(Count::RanAndFailed(more)) => {
                self.only_on_failure = true;
                (&mut self.ran, more)
            }
        };
        *total = Some(total.unwrap_or(0).saturating_add(more));
    }

    /// How many tests passed or failed. None if no runner that Diablo knows said anything.
    pub fn ran(&self) -> Option<u64> {
        self.ran.or(self.perhaps)
    }

    /// Whether the same command would print no count once it passes.
    pub fn is_quiet_when_green(&self) -> bool {
        self.only_on_failure
    }

    /// Whether a compiler or loader refused the code, so that its tests never started.
    pub fn is_unbuilt(&self) -> bool {
        self.unbuilt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, ran: Option<u64>) -> TestCount {
        let mut count = TestCount::default();
        output.lines().for_each(|line| count.read(line));
        assert_eq!(count.ran(), ran, "{output}");
        count
    }

    #[test]
    fn one_empty_target_does_not_hide_another_that_ran() {
        let empty = "test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 10 filtered out; \
                     finished in 0.00s\n";
        check(empty, Some(0));
        check("ss      [100%]", Some(0));
        check("s.      [100%]", Some(1));
        check("s.      [100%]\n1 passed, 1 skipped in 0.01s", Some(1));
        check(
            &format!("{empty}{}", empty.replace("0 passed", "10 passed")),
            Some(10),
        );
        check(
            "?   \tm/a\t[no test files]\nok  \tm/b\t0.002s [no tests to run]",
            Some(0),
        );
        check("?   \tm/a\t[no test files]\nok  \tm/b\t(cached)", Some(1));
    }

    #[test]
    fn a_command_that_is_no_test_runner_is_taken_at_its_exit_code() {
        check("", None);
        check("compiled 0 files\nOK", None);
    }

    #[test]
    fn skipped_tests_are_not_counted() {
        check("3 examples, 1 failure, 1 pending", Some(2));
        check(
            "All examples were filtered out\n0 examples, 0 failures",
            Some(0),
        );
        check(
            "Passed!  - Failed:     0, Passed:     2, Skipped:     1, Total:     3",
            Some(2),
        );
        check(
            "Test summary: total: 3, failed: 1, succeeded: 1, skipped: 1, duration: 1s",
            Some(2),
        );
        check(
            "No test matches the given testcase filter `Ghost` in /a/b.dll",
            Some(0),
        );

        let counts = "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1";
        check(
            &format!("{counts}, Time elapsed: 0.05 s - in CalcTest\n{counts}"),
            Some(1),
        );
        check("[INFO] No tests to run.", Some(0));
        check("> Task :app:test NO-SOURCE\n> Task :testClasses", Some(0));
        assert!(!check("> Task :test", Some(1)).is_quiet_when_green());
    }

    #[test]
    fn a_syntax_error_that_a_running_test_meets_is_no_failure_to_load() {
        let raised = "E   SyntaxError: f-string: single '}' is not allowed";
        assert!(!check(&format!("{raised}\n1 failed in 0.1s"), Some(1)).is_unbuilt());
        assert!(
            check(
                &format!("{raised}\n!! Interrupted: 1 error during collection !!"),
                None
            )
            .is_unbuilt()
        );
    }

    #[test]
    fn some_runners_count_only_when_a_test_fails() {
        let maven = "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0";
        assert!(check(maven, Some(2)).is_quiet_when_green());
        assert!(check("2 tests completed, 1 failed", Some(2)).is_quiet_when_green());
    }
}
