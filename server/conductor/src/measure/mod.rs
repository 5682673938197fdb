//! Joins the workspace, the runner and the guards to measure a commit as a fresh clone would.

pub(crate) mod baseline;
pub(crate) mod change;
pub(crate) mod checks;
pub(crate) mod commands;
pub(crate) mod hidden;
mod old_tests;
mod ownership;
pub(crate) mod pinning;
pub(crate) mod reports;
mod site;
mod trial;
mod uncommitted;

pub(crate) use site::{Measurer, Site, Subject};
