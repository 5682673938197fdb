//! The files in which the project's runners found tests, although their names do not say so.

use std::collections::BTreeSet;

use diablo_base::Result;
use diablo_ecosystems::languages::is_test;
use diablo_host::files;

use crate::context::Context;

const FILE: &str = ".results/collected.txt";

/// Paths from the top of the repository.
pub fn known(context: &Context) -> BTreeSet<String> {
    let text = std::fs::read_to_string(context.places.memory.join(FILE));
    text.unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// `found` are paths from the package's folder.
pub fn note(context: &Context, found: BTreeSet<String>) -> Result<()> {
    let unusual = found.iter().filter(|path| !is_test(path));
    let mut all: BTreeSet<_> = unusual
        .map(|path| format!("{}{path}", context.repository.package))
        .collect();
    if all.is_empty() {
        return Ok(());
    }
    all.extend(known(context));
    files::replace(
        &context.places.memory.join(FILE),
        Vec::from_iter(all).join("\n"),
    )
}
