use super::table::{Count, NOTHING, Notes, Runner};

pub(super) const GO: Runner = Runner {
    called: r"go\ test",
    programs: &["go"],
    has_failure: r"^FAIL[\ \t]+\S+[\ \t]+(?:[0-9.]+s|\[)",
    failed: r"^---\ FAIL:\ (\S+)",
    skipped: r"^---\ SKIP:\ (\S+)",
    count: |line, notes| {
        // `go test -json` wraps the lines that `-v` prints.
        if line.starts_with(r#"{"Time":"#) || line.starts_with(r#"{"Action":"#) {
            let event: serde_json::Value = serde_json::from_str(line).ok()?;
            return count(event["Output"].as_str()?.trim(), notes);
        }
        count(line, notes)
    },
    // With `-cover`, this is all that a package with no tests gets.
    none: r"^\S+[\ \t]+coverage:\ 0\.0%\ of\ statements$",
    ..NOTHING
};

/// Without `-v`, Go names only packages, and each stands for one test.
fn count(line: &str, notes: &mut Notes) -> Option<Count> {
    if let Some(found) = pattern!(r"^--- (PASS|FAIL|SKIP): ").captures(line) {
        notes.is_verbose = true;
        notes.pending += u64::from(&found[1] != "SKIP");
    }

    let package = pattern!(r"^(?:ok|FAIL|\?)[ \t]+\S+[ \t]+(?:[0-9.]+s|\(cached\)|\[no test)");
    let notes = package.is_match(line).then(|| std::mem::take(notes))?;
    let ran = if notes.is_verbose { notes.pending } else { 1 };
    // Go also says this when the pattern matches a test and none of its subtests.
    Some(Count::Ran(if line.contains("[no test") { 0 } else { ran }))
}
