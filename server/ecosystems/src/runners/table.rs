//! What a test runner's file must say.

use crate::toolchains::table::Folder;

#[derive(Clone, Copy)]
pub(crate) struct Runner {
    /// A pattern for a command that runs its tests, which `grep -E` can read too.
    pub called: &'static str,
    /// The programs that such a command starts, if no hook gets into the runner.
    pub programs: &'static [&'static str],
    /// Takes each line of a command's output, and answers for one that counts tests.
    pub count: fn(&str, &mut Notes) -> Option<Count>,
    /// A pattern for a summary which says that a test failed.
    pub has_failure: &'static str,
    /// Patterns for a line that names a failed test, and a skipped one, in its first group. A runner
    /// that can be asked for a report needs neither.
    pub failed: &'static str,
    pub skipped: &'static str,
    /// A pattern for a line which says that it found no test.
    pub none: &'static str,
    /// A pattern for a line which says that the code did not build or load.
    pub unbuilt: &'static str,
    /// A pattern for a line that shows a failed assertion.
    pub asserted: &'static str,
    /// A pattern for a command of its, if it takes any number of paths and names its tests by them.
    pub takes_paths: &'static str,
    pub settings: &'static [Settings],
    /// The setting that would keep it from collecting the tests in Diablo's checkouts, if it needs one.
    pub worktrees_advice: fn(&dyn Folder) -> Option<&'static str>,
}

/// What one line says of how many tests passed or failed.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    Ran(u64),
    /// The line is printed only when something fails.
    RanAndFailed(u64),
    /// It counts only if no summary follows.
    Perhaps(u64),
}

/// What a runner remembers between lines.
#[derive(Debug, Clone, Default)]
pub(crate) struct Notes {
    pub pending: u64,
    pub is_verbose: bool,
}

/// A file that configures a runner.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    /// A pattern over paths.
    pub paths: &'static str,
    /// Gives the entries that are about tests, one to a line.
    pub read: fn(&str) -> Vec<String>,
    /// A pattern for a new entry that can leave tests out.
    pub narrows: &'static str,
}

pub(super) const NOTHING: Runner = Runner {
    called: "",
    programs: &[],
    count: |_, _| None,
    has_failure: "",
    failed: "",
    skipped: "",
    none: "",
    unbuilt: "",
    asserted: "",
    takes_paths: "",
    settings: &[],
    worktrees_advice: |_| None,
};
