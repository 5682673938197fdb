use super::reading::{NARROWS, in_words, toml_entries, whole_file};
use super::table::{NOTHING, Runner, Settings};

pub(super) const CARGO: Runner = Runner {
    called: r"cargo\ ([-+][^\ ]*\ )*test",
    programs: &["cargo"],
    has_failure: r"^test\ result:\ FAILED | ^error:\ test\ failed,\ to\ rerun",
    failed: r"^test\ (.+)\ \.\.\.\ FAILED$ | ^(\S+)\ ---\ FAILED$",
    skipped: r"^test\ (\S+)\ \.\.\.\ ignored",
    count: |line, _| line.strip_prefix("test result: ").map(in_words),
    settings: &[
        Settings {
            paths: r"(?:^|/)Cargo\.toml$",
            read: about_tests,
            narrows: NARROWS,
        },
        whole_file(r"\.cargo/config\.toml$"),
    ],
    ..NOTHING
};

fn about_tests(manifest: &str) -> Vec<String> {
    let form = pattern!(r"^test\.|\.(?:autotests|test|doctest|harness)=false$|\.default-members=");
    let mut entries = toml_entries(manifest);
    entries.retain(|entry| form.is_match(entry));
    entries
}
