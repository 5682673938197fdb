//! Readers for what people and models write. They know no file, clock or process, and each returns
//! its best result with a list of problems.

mod any_format;
pub mod conversation;
pub mod issue;
pub mod issue_file;
pub mod markdown;
pub mod plan;
pub mod problem;
pub mod remarks;
pub mod specs;
mod strays;
pub mod verdict;

#[cfg(test)]
mod tests;

pub const MAX_FILES: usize = 200;
pub const MAX_CRITERIA: usize = 2000;
pub const MAX_STAGES: usize = 200;
pub const MAX_NESTING: usize = 32;
