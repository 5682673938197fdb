//! Makes, readies and removes checkouts.

pub mod detection;
mod links;
mod measuring;
mod neighbours;
mod originals;
mod provision;
mod removed_packages;
mod worktrees;

pub(crate) use measuring::{MeasuringCheckout, SPOILED};
pub(crate) use neighbours::path_dependencies;
pub(crate) use provision::setup_failed;
pub use provision::{Provisioner, never_committed};
pub use worktrees::{add, remove};
