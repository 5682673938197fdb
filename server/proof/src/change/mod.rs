//! What a change consists of, read from its two commits.

mod files;
mod fitness;
mod old_tests;
mod test_files;
mod unfit;

pub use files::Change;
pub(crate) use old_tests::TestChanges;
pub(crate) use test_files::is_used_by_no_code;
pub use unfit::UnfitFiles;
