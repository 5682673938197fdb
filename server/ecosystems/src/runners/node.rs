use super::reading::{NARROWS, number};
use super::table::{Count, NOTHING, Notes, Runner, Settings};

pub(super) const NODE: Runner = Runner {
    called: r"(node|tsx)\ .*--test",
    has_failure: r"^[\#ℹ]\ fail\ [1-9][0-9]*$",
    failed: r"^not\ ok\ [0-9]+\ -\ ([^\#]+)$ | ^✖\ (.+)\ \([0-9.]+m?s\)$",
    skipped: r"^(?:not\ )?ok\ [0-9]+\ -\ (.+)\ \#\ (?:SKIP|TODO) | ^\S\ (.+)\ \([0-9.]+m?s\)\ \#\ ",
    count,
    settings: &[Settings {
        paths: r"(?:^|/)package\.json$",
        read: about_tests,
        narrows: NARROWS,
    }],
    ..NOTHING
};

/// A file in which no test ran is reported as one passed test.
fn count(line: &str, notes: &mut Notes) -> Option<Count> {
    let bare_file = pattern!(r"^(?:ok [0-9]+ - |✔ )\S+\.[cm]?[jt]sx?(?: \([0-9.]+m?s\))?$");
    notes.pending += u64::from(bare_file.is_match(line));

    let found = pattern!(r"^[#ℹ] (?:pass|fail) ([0-9]+)$").captures(line)?;
    let bare_files = std::mem::take(&mut notes.pending);
    Some(Count::Ran(number(&found[1]).saturating_sub(bare_files)))
}

fn about_tests(manifest: &str) -> Vec<String> {
    let json: serde_json::Value = serde_json::from_str(manifest).unwrap_or_default();
    let sections = ["scripts", "jest", "mocha"].into_iter();
    let entries = sections.filter_map(|key| json[key].as_object()).flatten();
    entries
        .map(|(key, value)| format!("{key}={value}"))
        .collect()
}
