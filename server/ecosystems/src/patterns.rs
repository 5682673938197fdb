//! The two forms in which the tables say what they mean: lists of words, and patterns.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

/// Whether a list parted by spaces has the name.
pub(crate) fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// A table's pattern, compiled once. White space in it is ignored, `^` and `$` hold at each line, and
/// an empty one matches nothing.
pub(crate) fn compiled(source: &'static str) -> &'static Regex {
    static KNOWN: LazyLock<Mutex<HashMap<&str, &Regex>>> = LazyLock::new(Mutex::default);

    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let compile = || &*Box::leak(Box::new(any_of([source])));
    known.entry(source).or_insert_with(compile)
}

/// One pattern that matches whatever any of these does.
pub(crate) fn any_of(sources: impl IntoIterator<Item = &'static str>) -> Regex {
    let sources = sources.into_iter().filter(|source| !source.is_empty());
    let choices: String = sources.map(|source| format!("|(?:{source})")).collect();
    Regex::new(&format!(r"(?mx)[^\s\S]{choices}")).expect("the tables' patterns are valid")
}

/// [`any_of`], compiled on first use.
macro_rules! joined {
    ($sources:expr) => {{
        static JOINED: std::sync::OnceLock<regex::Regex> = std::sync::OnceLock::new();
        JOINED.get_or_init(|| $crate::patterns::any_of($sources))
    }};
}
pub(crate) use joined;
