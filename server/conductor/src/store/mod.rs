//! Everything that Diablo keeps in files: where it is, and how it is read and written.

pub(crate) mod comments;
pub(crate) mod forks;
pub(crate) mod inbox;
pub(crate) mod issues;
pub(crate) mod journal;
pub(crate) mod live;
pub(crate) mod log;
pub(crate) mod project;
pub(crate) mod secrets;
mod sources;
pub(crate) mod step;
