use super::reading::{in_words, whole_file};
use super::table::{NOTHING, Runner};

pub(super) const VITEST: Runner = Runner {
    called: r"vitest",
    has_failure: r"^Test(?:s|\ Files)\ +[1-9][0-9]*\ failed",
    count: |line, _| {
        let summary = pattern!(r"^Tests[ \t]+([0-9]+ (?:passed|failed|skipped|todo).*)");
        Some(in_words(&summary.captures(line)?[1]))
    },
    none: r"^No\ test\ files\ found | ^Tests\ +no\ tests",
    unbuilt: r"Failed\ Suites\ [0-9]",
    takes_paths: r"\bvitest\ run\b",
    settings: &[whole_file(
        r"(?:^|/)(?:vitest|vite)\.(?:config|workspace)\.[^/]*$",
    )],
    worktrees_advice: |root| {
        root.read("package.json").contains("vitest").then_some(
            "Vitest would also run the tests under .worktrees/. Add `**/.worktrees/**` to \
             test.exclude",
        )
    },
    ..NOTHING
};
