//! The tests in a runner's report.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestResult {
    Passed,
    Skipped,
    Failed,
}

/// One test of a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCase {
    /// Its file, class or module, as the runner names it.
    pub place: String,
    pub name: String,
    pub result: TestResult,
}

/// Names a test in every report, whatever its parameters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestName {
    pub place: String,
    pub name: String,
}

impl TestCase {
    pub fn test_name(&self) -> TestName {
        let name = self
            .name
            .split('[')
            .next()
            .filter(|bare| !bare.is_empty())
            .unwrap_or(&self.name);
        TestName {
            place: self.place.clone(),
            name: name.to_owned(),
        }
    }

    pub fn is(&self, name: &TestName) -> bool {
        self.place == name.place && self.test_name() == *name
    }

    /// Whether `cited` is its name, with or without the suites before it and the parameters after it.
    pub fn is_named(&self, cited: &str) -> bool {
        [
            Some(self.name.as_str()),
            self.name.split_once('[').map(|(bare, _)| bare),
        ]
        .into_iter()
        .flatten()
        .any(|name| {
            let before = name.strip_suffix(cited);
            before.is_some_and(|before| {
                before.is_empty() || before.ends_with("::") || before.ends_with(" > ")
            })
        })
    }

    /// Whether the runner places it in this file. Runners spell that as a path, a module or a binary.
    pub fn is_in(&self, path: &str) -> bool {
        let stem = path
            .rsplit('/')
            .next()
            .and_then(|name| name.split('.').next())
            .unwrap_or(path);
        self.place
            .split([' ', '/', '.', ':'])
            .chain(self.name.split("::"))
            .any(|part| part == stem)
    }
}
