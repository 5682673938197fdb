use super::reading::number_after;
use super::table::{Count, NOTHING, Runner};

pub(super) const DOTNET: Runner = Runner {
    called: r"dotnet\ test",
    programs: &["dotnet"],
    has_failure: r"^Failed!\ +-\ Failed:",
    failed: r"^Failed\ (\S+)\ \[",
    count: |line, _| {
        let summary = pattern!(r"^(?:(?:Passed|Failed|Skipped)! +- Failed:|Test summary: total:)");
        let line = summary.is_match(line).then(|| line.to_lowercase())?;
        let counts = ["failed:", "passed:", "succeeded:"].map(|name| number_after(&line, name));
        Some(Count::Ran(counts.iter().sum()))
    },
    none: r"^No\ test\ (?:matches\ the\ given\ testcase\ filter | is\ available\ in)",
    unbuilt: r"\berror\ CS[0-9]+",
    ..NOTHING
};
