//! Readers for what people and models write. They know no file, clock or process, and each returns its best result
//! with a list of problems.

pub(crate) mod conversation;
pub(crate) mod issue;
pub(crate) mod issue_file;
pub(crate) mod markdown;
pub(crate) mod plan;
pub(crate) mod problem;
pub(crate) mod verdict;

#[cfg(test)]
mod tests;

pub(crate) const MAX_FILE_BYTES: usize = 1024 * 1024;
pub(crate) const MAX_FILES: usize = 200;
pub(crate) const MAX_CRITERIA: usize = 2000;
pub(crate) const MAX_STAGES: usize = 200;
pub(crate) const MAX_NESTING: usize = 32;
