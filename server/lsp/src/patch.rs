//! Which line of the branch each line of a patch shows.

/// A line of the patch that the branch has.
pub struct Shown<'a> {
    /// In the patch, from 0.
    pub row: u32,
    pub path: &'a str,
    /// In the branch's file, from 1.
    pub line: u32,
}

pub fn lines(patch: &str) -> impl Iterator<Item = Shown<'_>> {
    let (mut path, mut next) = ("", None::<u32>);

    patch.lines().zip(0..).filter_map(move |(text, row)| {
        if text.starts_with("diff --git") {
            next = None;
        } else if let Some(name) = text.strip_prefix("+++ b/").filter(|_| next.is_none()) {
            path = name.trim_end();
        } else if let Some(hunk) = text.strip_prefix("@@ -") {
            next = hunk
                .split_once('+')?
                .1
                .split([',', ' '])
                .next()?
                .parse()
                .ok();
        } else if text.starts_with(['+', ' ']) {
            let line = next?;
            next = line.checked_add(1);
            return Some(Shown { row, path, line });
        }
        None
    })
}
