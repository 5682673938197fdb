use super::reading::{NARROWS, lines, number};
use super::table::{Count, NOTHING, Runner, Settings};

pub(super) const MINITEST: Runner = Runner {
    called: r"rake\ test|ruby\ .*test",
    programs: &["bundle", "rake", "ruby"],
    has_failure: r"^[0-9]+\ runs,\ .*\b[1-9][0-9]*\ (?:failures|errors)",
    failed: r"^([A-Z][\w:]*\#test_.*?)(?:\ \[.*\])?:$",
    count: |line, _| {
        let summary = pattern!(r"^([0-9]+) runs, [0-9]+ assertions, .* errors, ([0-9]+) skips");
        let found = summary.captures(line)?;
        Some(Count::Ran(
            number(&found[1]).saturating_sub(number(&found[2])),
        ))
    },
    asserted: r"^\ *(?:[0-9]+\)\ )?Failure:$",
    settings: &[Settings {
        paths: r"(?:^|/)Rakefile$",
        read: about_tests,
        narrows: NARROWS,
    }],
    ..NOTHING
};

fn about_tests(rakefile: &str) -> Vec<String> {
    let mut entries = lines(rakefile);
    entries.retain(|entry| pattern!(r"(?i)test|spec|pattern").is_match(entry));
    entries
}
