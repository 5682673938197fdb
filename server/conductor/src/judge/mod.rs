//! Final verification's parts that need no run: what a judge is shown, and what its reply holds.

pub(crate) mod cases;
pub(crate) mod diff;
pub(crate) mod exhibits;
pub(crate) mod reply;
