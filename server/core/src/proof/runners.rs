//! Counts the tests that a command ran, from the closing lines of the usual runners.

/// Fed a command's output line by line.
#[derive(Debug, Default)]
pub struct TestCount {
    /// None until a runner has spoken.
    ran: Option<u64>,
    /// A count came from a line that is printed only when something fails.
    only_on_failure: bool,
    unbuilt: bool,
    /// Node's runner counts a file in which no test ran as one passed test.
    bare_files: u64,
    /// unittest gives its total first, and its skips on a later line.
    unittest_total: u64,
    /// pytest's letters, which count only if it prints no summary.
    letters: Option<u64>,
    go: GoPackage,
}

/// What `go test -v` has said of the package that it is in.
#[derive(Debug, Default)]
struct GoPackage {
    verbose: bool,
    ran: u64,
}

impl TestCount {
    pub fn read(&mut self, line: &str) {
        let line = line.trim();
        self.unbuilt |= says_unbuilt(line);

        // `go test -json` wraps the lines that `-v` prints.
        if line.starts_with(r#"{"Time":"#) || line.starts_with(r#"{"Action":"#) {
            let event: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
            self.read_go(event["Output"].as_str().unwrap_or_default().trim());
        } else if let Some(ran) = self.summary(line) {
            self.add(ran);
        } else {
            self.read_go(line);
        }
    }

    /// How many tests passed or failed. None if no runner that Diablo knows said anything.
    pub fn ran(&self) -> Option<u64> {
        self.ran.or(self.letters)
    }

    /// Whether the same command would print no count once it passes.
    pub fn is_quiet_when_green(&self) -> bool {
        self.only_on_failure
    }

    /// Whether a compiler or loader refused the code, so that its tests never started.
    pub fn is_unbuilt(&self) -> bool {
        self.unbuilt
    }

    fn add(&mut self, ran: u64) {
        self.ran = Some(self.ran.unwrap_or(0).saturating_add(ran));
    }

    fn summary(&mut self, line: &str) -> Option<u64> {
        if let Some(counts) = counts_in_words(line) {
            let ran = pattern!(r"([0-9]+) (?:passed|failed|errors?|xpassed)");
            return Some(
                ran.captures_iter(counts)
                    .map(|found| number(&found[1]))
                    .sum(),
            );
        } else if says_none(line) {
            return Some(0);
        } else if let Some(found) =
            pattern!(r"^(?:\S+ )?([.sxXFE]+) +\[ *[0-9]+%\]$").captures(line)
        {
            let ran = found[1].matches(['.', 'X', 'F', 'E']).count() as u64;
            self.letters = Some(self.letters.unwrap_or(0) + ran);
        }

        self.javascript(line)
            .or_else(|| self.unittest(line))
            .or_else(|| self.others(line))
    }

    /// Node's own runner, mocha and bun.
    fn javascript(&mut self, line: &str) -> Option<u64> {
        if pattern!(r"^(?:ok [0-9]+ - |✔ )\S+\.[cm]?[jt]sx?(?: \([0-9.]+m?s\))?$").is_match(line)
        {
            self.bare_files += 1;
        } else if let Some(found) = pattern!(r"^[#ℹ] (?:pass|fail) ([0-9]+)$").captures(line) {
            return Some(number(&found[1]).saturating_sub(std::mem::take(&mut self.bare_files)));
        }

        let form = pattern!(r"^([0-9]+) (?:passing \([0-9]+m?[sm]\)|failing|pass|fail)$");
        form.captures(line).map(|found| number(&found[1]))
    }

    fn unittest(&mut self, line: &str) -> Option<u64> {
        if let Some(found) = pattern!(r"^Ran ([0-9]+) tests? in [0-9.]+s$").captures(line) {
            self.unittest_total = number(&found[1]);
            return Some(0);
        }

        let is_result = pattern!(r"^(?:OK|FAILED)(?: \(.*\))?$").is_match(line);
        let total = Some(self.unittest_total).filter(|total| is_result && *total > 0)?;
        self.unittest_total = 0;
        Some(total.saturating_sub(number_after(line, "skipped=")))
    }

    /// rspec, dotnet, Maven and Gradle.
    fn others(&mut self, line: &str) -> Option<u64> {
        let rspec = pattern!(r"^([0-9]+) examples?, [0-9]+ failures?(?:, ([0-9]+) pending)?");
        if let Some(found) = rspec.captures(line) {
            let pending = found.get(2).map_or(0, |pending| number(pending.as_str()));
            return Some(number(&found[1]).saturating_sub(pending));
        }

        if pattern!(r"^(?:(?:Passed|Failed|Skipped)! +- Failed:|Test summary: total:)")
            .is_match(line)
        {
            let line = line.to_lowercase();
            return Some(
                ["failed:", "passed:", "succeeded:"]
                    .map(|name| number_after(&line, name))
                    .iter()
                    .sum(),
            );
        }

        // Maven gives each class a line with its time, and then a total without one.
        if pattern!(r"^(?:\[[A-Z]+\] )?Tests run: [0-9]+, .*Skipped: [0-9]+(?:, Flakes: [0-9]+)?$")
            .is_match(line)
        {
            self.only_on_failure |= line.starts_with("[ERROR]");
            return Some(number_after(line, "run:").saturating_sub(number_after(line, "Skipped:")));
        }

        // Gradle counts only when a test fails. Otherwise a test task stands for one test.
        if let Some(found) = pattern!(r"^([0-9]+) tests? completed, [0-9]+ failed").captures(line) {
            self.only_on_failure = true;
            return Some(number(&found[1]));
        }
        let task =
            pattern!(r"^(?:> Task )?\S*:test(?: (NO-SOURCE|SKIPPED)| UP-TO-DATE| FROM-CACHE)?$");
        task.captures(line)
            .map(|found| u64::from(found.get(1).is_none()))
    }

    /// Without `-v`, Go names only packages, and each stands for one test.
    fn read_go(&mut self, line: &str) {
        let package = pattern!(r"^(?:ok|FAIL|\?)[ \t]+\S+[ \t]+(?:[0-9.]+s|\(cached\)|\[no test)");

        if let Some(found) = pattern!(r"^--- (PASS|FAIL|SKIP): ").captures(line) {
            self.go.verbose = true;
            self.go.ran += u64::from(&found[1] != "SKIP");
        } else if package.is_match(line) {
            // Go also says this when the pattern matches a test and none of its subtests.
            let GoPackage { verbose, ran } = std::mem::take(&mut self.go);
            let ran = if verbose { ran } else { 1 };
            self.add(if line.contains("[no test") { 0 } else { ran });
        } else if pattern!(r"^\S+[ \t]+coverage: 0\.0% of statements$").is_match(line) {
            // With `-cover`, this is all that a package with no tests gets.
            self.add(0);
        }
    }
}

fn number(digits: &str) -> u64 {
    digits.parse::<u32>().map_or(0, u64::from)
}

fn number_after(line: &str, label: &str) -> u64 {
    let rest = line
        .split_once(label)
        .map_or("", |(_, rest)| rest.trim_start());
    number(
        rest.split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap_or_default(),
    )
}

/// The counts in a closing line of cargo, nextest, jest, vitest or pytest.
fn counts_in_words(line: &str) -> Option<&str> {
    let form = pattern!(
        r"(?x)^(?: test\ result:\ (.*)
          | Summary\ \[[^\]]*\]\ [0-9/]+\ tests?\ run:(.*)
          | Tests:?[\ \t]+([0-9]+\ (?:passed|failed|skipped|todo|total).*)
          | =*\ ?((?:[0-9]+\ (?:(?:subtests\ )?(?:passed|failed)|skipped|deselected|xfailed|xpassed
                |errors?|warnings?|rerun),?\ )+)in\ [0-9.]+s )"
    );
    form.captures(line)?
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|counts| counts.as_str())
}

fn says_none(line: &str) -> bool {
    let form = pattern!(
        r#"(?x)^(?: =*\ ?no\ tests\ ran | =*\ ?(?:[0-9]+(?:/[0-9]+)?|no)\ tests?\ collected
          | No\ tests\ found | No\ test\ files\ found | Tests[\ ]+no\ tests
          | error:\ no\ tests\ to\ run | error:\ regex\ ".*"\ matched\ 0\ tests
          | No\ test\ matches\ the\ given\ testcase\ filter | No\ test\ is\ available\ in
          | \[INFO\]\ (?:No\ tests\ to\ run|Tests\ are\ skipped)\. )"#
    );
    form.is_match(line)
}

fn says_unbuilt(line: &str) -> bool {
    let form = pattern!(
        r"(?x) ^error:\ could\ not\ compile | \[(?:build|setup)\ failed\] | COMPILATION\ ERROR
          | Compilation\ failed | \.java:[0-9]+:\ error: | \berror\ (?:TS|CS)[0-9]+
          | ^(?:Syntax|Indentation)Error\b | ^(?:E\ +)?(?:Import|ModuleNotFound)Error\b
          | \berrors?\ during\ collection | ^ImportError\ while\ loading\ conftest
          | Test\ suite\ failed\ to\ run | Failed\ Suites\ [0-9] | Exception\ during\ run:
          | :\ [Ss]yntax\ error | \.[ch]\w*:[0-9]+:[0-9]+:\ (?:fatal\ )?error: | ^e:\ .*\.kt
          | undefined\ reference\ to | No\ rule\ to\ make\ target | \bLoadError\b | Parse\ error:"
    );
    form.is_match(line)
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
