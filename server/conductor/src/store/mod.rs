//! Everything that Diablo keeps in files: where it is, and how it is read and written.

pub(crate) mod comments;
pub(crate) mod forks;
pub(crate) mod inbox;
pub(crate) mod issues;
pub(crate) mod journal;
mod known;
pub(crate) mod labs;
pub(crate) mod live;
pub(crate) mod log;
pub(crate) mod project;
pub(crate) mod scratch;
pub(crate) mod secrets;
pub(crate) mod sources;
pub(crate) mod step;
