use super::reading::{NARROWS, in_words, lines, toml_entries, whole_file};
use super::table::{Count, NOTHING, Notes, Runner, Settings};
use crate::toolchains::table::Folder;

pub(super) const PYTEST: Runner = Runner {
    called: r"pytest",
    has_failure: r"^=*\ ?[1-9][0-9]*\ failed\b.*\ in\ [0-9.]+s",
    count,
    none: r"^=*\ ?(?: no\ tests\ ran | (?:[0-9]+(?:/[0-9]+)?|no)\ tests?\ collected )",
    unbuilt: r"\berrors?\ during\ collection",
    asserted: r"^E\ +(?:assert\ |Failed:\ )",
    takes_paths: r"\bpytest\b",
    settings: &[
        whole_file(r"(?:^|/)\.?pytest\.(?:ini|toml)$"),
        Settings {
            paths: r"(?:^|/)pyproject\.toml$",
            read: in_toml,
            narrows: NARROWS,
        },
        Settings {
            paths: r"(?:^|/)(?:setup\.cfg|tox\.ini)$",
            read: in_ini,
            narrows: NARROWS,
        },
        // Most of it is fixtures, which may say anything.
        Settings {
            paths: r"(?:^|/)conftest\.py$",
            read: lines,
            narrows: r"collect_ignore | \.(?:skip|xfail|_?exit)
                | pytest_(?:collect|ignore|runtest|pyfunc|session|configure|plugins)",
        },
    ],
    worktrees_advice,
    ..NOTHING
};

fn count(line: &str, _: &mut Notes) -> Option<Count> {
    let summary = pattern!(
        r"(?x)^=*\ ?((?:[0-9]+\ (?: (?:subtests\ )?(?:passed|failed) | skipped | deselected | xfailed
            | xpassed | errors? | warnings? | rerun ),?\ )+)in\ [0-9.]+s"
    );
    if let Some(found) = summary.captures(line) {
        return Some(in_words(&found[1]));
    }

    let letters = pattern!(r"^(?:\S+ )?([.sxXFE]+) +\[ *[0-9]+%\]$").captures(line)?;
    Some(Count::Perhaps(
        letters[1].matches(['.', 'X', 'F', 'E']).count() as u64,
    ))
}

fn in_toml(text: &str) -> Vec<String> {
    let entries = toml_entries(text).into_iter();
    entries
        .filter(|entry| entry.starts_with("tool.pytest"))
        .collect()
}

fn in_ini(text: &str) -> Vec<String> {
    let sections = pattern!(r"(?m)^\[").split(text);
    let is_pytests = |section: &&str| {
        section
            .lines()
            .next()
            .is_some_and(|name| name.contains("pytest]"))
    };
    sections.filter(is_pytests).flat_map(lines).collect()
}

/// It skips hidden folders only until a project gives a list of its own.
fn worktrees_advice(root: &dyn Folder) -> Option<&'static str> {
    let in_inis = ["pytest.ini", "setup.cfg", "tox.ini"].map(|name| in_ini(&root.read(name)));
    let entries = [in_inis.concat(), in_toml(&root.read("pyproject.toml"))].concat();
    let has = |words: &str| entries.iter().any(|entry| entry.contains(words));

    (has("norecursedirs") && !has(".*") && !has("testpaths")).then_some(
        "pytest would also run the tests under .worktrees/. Add `.worktrees` to norecursedirs",
    )
}
