use super::reading::{in_words, whole_file};
use super::table::{NOTHING, Runner};

pub(super) const NEXTEST: Runner = Runner {
    called: r"cargo\ ([-+][^\ ]*\ )*nextest\ r",
    programs: &["cargo"],
    has_failure: r"^Summary\ \[.*\b[1-9][0-9]*\ failed",
    failed: r"^FAIL\ \[[^\]]*\]\ (?:\([^)]*\)\ )?\S+\ (\S+)$",
    count: |line, _| {
        let summary = pattern!(r"^Summary \[[^\]]*\] [0-9/]+ tests? run:(.*)");
        Some(in_words(&summary.captures(line)?[1]))
    },
    none: r"^error:\ no\ tests\ to\ run",
    settings: &[whole_file(r"(?:^|/)nextest\.toml$")],
    ..NOTHING
};
