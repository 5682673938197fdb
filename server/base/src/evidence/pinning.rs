//! Whether checks notice wrong versions of the change. One that does is *pinned*.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::test_case::TestName;
use super::wrong_version::WrongVersion;
use crate::id::{CommitId, CriterionId};

/// What is asked to notice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Probe {
    Command(String),
    /// A test in the reports of the verify commands.
    Test(TestName),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pin {
    pub probe: Probe,
    /// The criteria that rest on it. None do on the project's other tests.
    pub ids: Vec<CriterionId>,
    /// None when nothing could be tried, or time ran out.
    pub pinned: Option<bool>,
    /// A model wrote it or a test that it runs, so it measures only if it is not unpinned.
    pub binds: bool,
    /// The first few versions that it passed, if it is unpinned.
    pub missed: Vec<WrongVersion>,
    /// The first that it caught.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caught: Option<WrongVersion>,
    /// How often it ran up to its first catch.
    pub runs: u32,
}

/// The wrong versions of one commit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pinning {
    pub commit: CommitId,
    pub pins: Vec<Pin>,
    /// Wrong versions that no test noticed, those that matter most first.
    pub survivors: Vec<WrongVersion>,
    /// Survivors of earlier probes that these probes caught.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caught_since: Vec<WrongVersion>,
    pub tried: u32,
    pub out_of_time: bool,
    /// The lines, as `path:line`, with a version that the time did not suffice for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<String>,
    /// A cited test measures only with a catch. Stored logs may lack this.
    pub needs_a_catch: bool,
    /// What the probes made of each changed file of real logic, or else of all the changed code.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Notice>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Notice {
    Noticed,
    /// Versions were missed, and none was caught.
    Unnoticed,
    /// No version could be made, or none could be built.
    Untriable,
    OutOfTime,
}

impl std::fmt::Display for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Command(command) => write!(f, "`{command}`"),
            Self::Test(test) => write!(f, "`{}`", crate::text::headline(&test.name, 200)),
        }
    }
}

impl Pin {
    pub fn untried(probe: Probe, ids: Vec<CriterionId>) -> Self {
        Self {
            probe,
            binds: !ids.is_empty(),
            ids,
            pinned: None,
            missed: Vec::new(),
            caught: None,
            runs: 0,
        }
    }

    /// One for each probe, however many criteria share it.
    pub fn for_each(wanted: impl IntoIterator<Item = (CriterionId, Probe)>) -> Vec<Self> {
        let mut pins: Vec<Self> = Vec::new();
        for (id, probe) in wanted {
            match pins.iter_mut().find(|pin| pin.probe == probe) {
                Some(pin) => pin.ids.push(id),
                None => pins.push(Self::untried(probe, vec![id])),
            }
        }
        pins
    }

    pub fn disqualifies(&self) -> bool {
        self.binds && self.pinned == Some(false)
    }
}

impl Pinning {
    pub fn of(&self, probe: &Probe) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.probe == *probe)
    }

    /// Adds the result for tests that a judge has cited since.
    pub fn extend(&mut self, later: &Self) {
        self.pins.extend(later.pins.iter().cloned());
        self.survivors
            .retain(|version| !later.caught_since.contains(version));
        self.survivors.extend(later.survivors.iter().cloned());
        self.tried += later.tried;
        self.out_of_time |= later.out_of_time;
    }

    /// Says which lines the budget did not reach, if it ran out.
    pub fn shortfall(&self) -> Option<String> {
        let lines = first_few(&self.left, "lines")
            .map(|lines| format!(", with wrong versions left at {lines}"))
            .unwrap_or_default();
        self.out_of_time
            .then(|| format!("verify.mutation.budgetMs ran out{lines}"))
    }

    pub fn files_with(&self, wanted: Notice) -> Vec<String> {
        let files = self.files.iter().filter(|(_, notice)| **notice == wanted);
        files.map(|(path, _)| path.clone()).collect()
    }

    /// Says which changed files were put to no test, if any.
    pub fn untriable(&self) -> Option<String> {
        let paths = self.files_with(Notice::Untriable);
        let named = first_few(&paths, "files")?;
        let them = if paths.len() == 1 { "it" } else { "them" };
        Some(format!(
            "{named} changed, and no wrong version of {them} could be tried"
        ))
    }

    /// What the Worker is told, if any check that binds is unpinned.
    pub fn feedback(&self) -> Option<String> {
        let mut pins: Vec<_> = self.pins.iter().filter(|pin| pin.disqualifies()).collect();
        pins.sort_by_key(|pin| pin.missed.first().map(|first| (&first.path, first.line)));

        let unpinned = pins.chunk_by(|one, next| one.missed == next.missed).map(|pins| {
            let names = pins.iter().map(|pin| format!("{}: {}", CriterionId::list(pin.ids.iter().copied()), pin.probe));
            let missed: String = pins[0].missed.iter().map(|version| format!("\n- {version}")).collect();
            format!(
                "{} still passes when the new code is made wrong, or only crashes. It missed:{missed}",
                names.collect::<Vec<_>>().join(", and ")
            )
        });

        let unpinned = unpinned.collect::<Vec<_>>().join("\n\n");
        (!unpinned.is_empty()).then(|| {
            format!(
                "{unpinned}\n\nMake the test call the real code and assert the results that the \
                 issue asks for, so that such a mistake fails it."
            )
        })
    }
}

fn first_few(names: &[String], kind: &str) -> Option<String> {
    const MOST_NAMED: usize = 10;
    let (named, more) = names.split_at(names.len().min(MOST_NAMED));
    (!named.is_empty()).then(|| match more.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more {kind}", named.join(", ")),
    })
}
