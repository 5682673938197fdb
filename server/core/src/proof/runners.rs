//! Recognises a test run that ran no test, from the closing lines of the usual runners.

/// Fed a command's output line by line.
#[derive(Debug, Default)]
pub struct TestCount {
    saw_none: bool,
    saw_some: bool,
    /// Node's runner counts a file in which no test ran as one passed test.
    bare_files: u64,
}

impl TestCount {
    pub fn read(&mut self, line: &str) {
        let line = line.trim();
        if pattern!(r"^(?:ok [0-9]+ - |✔ )\S+\.[cm]?[jt]sx?(?: \([0-9.]+m?s\))?$").is_match(line)
        {
            self.bare_files += 1;
        } else if let Some(found) = pattern!(r"^[#ℹ] (?:pass|fail) ([0-9]+)$").captures(line) {
            let ran = found[1].parse().unwrap_or(0) > std::mem::take(&mut self.bare_files);
            (self.saw_none, self.saw_some) = (true, self.saw_some || ran);
        } else if let Some(counts) = summary(line) {
            let ran = pattern!(r"(?:^|[^0-9])[1-9][0-9]* (?:passed|failed|errors?|xpassed)")
                .is_match(counts);
            (self.saw_none, self.saw_some) = (true, self.saw_some || ran);
        } else if let Some(found) = pattern!(r"^([.sxXFE]+) +\[ *[0-9]+%\]$").captures(line) {
            // `pytest -qq` prints a letter for each test, and no summary.
            (self.saw_none, self.saw_some) = (
                true,
                self.saw_some || found[1].contains(['.', 'X', 'F', 'E']),
            );
        } else if says_none(line) {
            self.saw_none = true;
        } else if let Some(found) =
            pattern!(r"^(?:ok|FAIL)[ \t]+\S+[ \t]+(?:[0-9.]+s|\(cached\)|\[build failed\])")
                .find(line)
        {
            // Go prints `ok` for a package whose tests all skipped; only `-v` shows that.
            self.saw_some |=
                !(self.saw_none && found.as_str().starts_with("ok") && self.bare_files > 0);
            self.bare_files = 0;
        } else if line.starts_with("--- SKIP:") {
            (self.saw_none, self.bare_files) = (true, 1);
        } else if line.starts_with("--- PASS:") || line.starts_with("--- FAIL:") {
            self.saw_some = true;
        }
    }

    pub fn ran_no_test(&self) -> bool {
        self.saw_none && !self.saw_some
    }
}

/// The counts in a closing line of cargo, nextest, jest, vitest or pytest.
fn summary(line: &str) -> Option<&str> {
    let form = pattern!(
        r"(?x)^(?: test\ result:\ (.*)
          | Summary\ \[[^\]]*\]\ [0-9/]+\ tests?\ run:(.*)
          | Tests:?[\ \t]+([0-9]+\ (?:passed|failed|skipped|todo|total).*)
          | =*\ ?((?:[0-9]+\ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?),?\ )+)in\ [0-9.]+s )"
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
        r"(?x)^(?: =*\ ?no\ tests\ ran | =*\ ?(?:[0-9]+(?:/[0-9]+)?|no)\ tests?\ collected | Ran\ 0\ tests
          | No\ tests\ found | No\ test\ files\ found | error:\ no\ tests\ to\ run | Tests[\ ]+no\ tests )
          | \[no\ tests\ to\ run\]$ | \[no\ test\ files\]$"
    );
    form.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, ran_no_test: bool) {
        let mut count = TestCount::default();
        output.lines().for_each(|line| count.read(line));
        assert_eq!(count.ran_no_test(), ran_no_test, "{output}");
    }

    #[test]
    fn one_empty_target_does_not_hide_another_that_ran() {
        let empty = "test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 10 filtered out; finished in 0.00s\n";
        check(empty, true);
        check("ss      [100%]", true);
        check("s.      [100%]", false);
        check(
            &format!("{empty}{}", empty.replace("0 passed", "10 passed")),
            false,
        );
        check(
            "?   \tm/a\t[no test files]\nok  \tm/b\t0.002s [no tests to run]",
            true,
        );
        check("?   \tm/a\t[no test files]\nok  \tm/b\t(cached)", false);
    }

    #[test]
    fn a_command_that_is_no_test_runner_is_taken_at_its_exit_code() {
        check("", false);
        check("compiled 0 files", false);
    }
}
