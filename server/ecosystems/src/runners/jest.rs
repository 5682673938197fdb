use super::reading::{in_words, whole_file};
use super::table::{NOTHING, Runner};

pub(super) const JEST: Runner =
    Runner {
        called: r"jest",
        count: |line, _| {
            let summary = pattern!(r"^Tests:[ \t]+([0-9]+ (?:passed|failed|skipped|todo|total).*)");
            Some(in_words(&summary.captures(line)?[1]))
        },
        none: r"^No\ tests\ found",
        unbuilt: r"Test\ suite\ failed\ to\ run",
        takes_paths: r"\bjest\b",
        settings: &[whole_file(r"(?:^|/)jest\.config\.[^/]*$")],
        worktrees_advice: |root| {
            pattern!(r#"[" ]jest[" ]"#).is_match(&root.read("package.json")).then_some(
            "Jest would also run the tests under .worktrees/. Add `<rootDir>/.worktrees/` to \
             modulePathIgnorePatterns",
        )
        },
        ..NOTHING
    };
