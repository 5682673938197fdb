//! What a change did to a file of tests.

mod blocks;
pub(crate) mod layout;
mod renames;
mod rows;
mod weakening;

pub use blocks::{
    inline_changes, only_gained_tests, test_named, with_old_inline_tests, with_old_test,
};
pub use renames::{File, Renames};
pub use rows::only_gained_cases;
pub use weakening::{TestChange, is_marked_skipped, weakening};
