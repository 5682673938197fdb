//! Views of the log. Reading one takes no lock and writes nothing.

pub(crate) mod doubts;
mod headline;
pub(crate) mod issue;
pub(crate) mod landed;
pub(crate) mod list;
pub(crate) mod markdown;
pub(crate) mod marks;
pub(crate) mod messages;
pub(crate) mod snapshot;
pub(crate) mod transcript;
