use super::reading::{lines, number};
use super::table::{Count, NOTHING, Notes, Runner, Settings};

pub(super) const CTEST: Runner = Runner {
    called: r"ctest",
    programs: &["ctest"],
    has_failure: r"^[0-9]+%\ tests\ passed,\ [1-9][0-9]*\ tests\ failed",
    failed: r"Test\ +\#[0-9]+:\ (\S+)\ \.*(?:\*\*\*(?:Failed|Exception|Timeout)|Subprocess)",
    skipped: r"Test\ +\#[0-9]+:\ (\S+)\ \.*\*\*\*Skipped",
    count,
    none: r"^No\ tests\ were\ found",
    unbuilt: r"^Unable\ to\ find\ executable",
    asserted: r"\*\*\*Failed",
    settings: &[Settings {
        paths: r"(?:^|/)CMakeLists\.txt$",
        read: about_tests,
        narrows: r"DISABLED | WILL_FAIL | SKIP_ | PASS_REGULAR | TESTS_IGNORE",
    }],
    ..NOTHING
};

/// The total has the skipped tests in it.
fn count(line: &str, notes: &mut Notes) -> Option<Count> {
    notes.pending += u64::from(pattern!(r"Test +#[0-9]+: .*\*\*\*Skipped").is_match(line));
    let found = pattern!(r"^[0-9]+% tests passed.* out of ([0-9]+)$").captures(line)?;
    Some(Count::Ran(
        number(&found[1]).saturating_sub(std::mem::take(&mut notes.pending)),
    ))
}

fn about_tests(lists: &str) -> Vec<String> {
    let commands = pattern!(
        r"(?i)\b(?:add_test|set_tests_properties|enable_testing|\w+_discover_tests)\s*\([^)]*\)"
    );
    commands
        .find_iter(lists)
        .map(|command| lines(command.as_str()).concat())
        .collect()
}
