//! Wrong versions of a change: small edits to its own lines that a real test would notice.

mod assertions;
mod candidate;
mod changed_file;
mod edits;
mod hunks;
mod lines;
mod probes;
mod switch;
#[cfg(test)]
pub(crate) mod tests;
mod values;

pub use assertions::assert_nothing;
pub use candidate::{Candidate, Nature};
pub use changed_file::ChangedFile;
pub use lines::{Line, MOST_DEPTH, TooDeep, in_order, lines_of, old_lines_of, shared_literals};
pub use probes::{PROBE_HELPER, Probed, Visitors};
pub use switch::Switched;
