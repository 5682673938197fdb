//! What Diablo saw when it ran things, in the form in which it is stored.

mod artifact;
mod behaviour;
mod check;
mod command_run;
mod counterexample;
mod finding;
mod measurement;
mod pinning;
mod test_case;
mod wrong_version;

pub use artifact::{Artifact, EVIDENCE, Side};
pub use behaviour::ChangedBehaviour;
pub use check::{Author, Check, CheckRun, Checks};
pub use command_run::{CommandRun, Ending, FailedTest, Footprint, OUTPUT_FOLLOWS, withheld_note};
pub use counterexample::{CASES, CaseState, Counterexample};
pub use finding::{Acceptance, Citation, CriterionState, Finding, Proof};
pub use measurement::{Baseline, Measurement, Rewrite, Snapshot, Surroundings, Weakening};
pub use pinning::{Notice, Pin, Pinning, Probe};
pub use test_case::{TestCase, TestName, TestResult};
pub use wrong_version::WrongVersion;
