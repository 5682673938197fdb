//! Reads a judge's reply, and sets its claims against the tree and the measurements.

use std::collections::BTreeMap;

use diablo_base::evidence::{Acceptance, TestCase};
use diablo_core::documents::remarks;
use diablo_core::documents::verdict::{Claim, Verdict, checklist, verdict};
use diablo_proof::verdict::{Claims, CommitTree};
use diablo_proof::{Context, Evidence, Subject, baseline};

use crate::{CriterionId, Result};

pub(crate) type Checklist = BTreeMap<CriterionId, Claim>;

/// `ids` are given at final verification. The error is a complaint to ask again with.
pub(crate) fn read(
    reply: &str,
    is_whole: bool,
    ids: Option<&[CriterionId]>,
) -> Result<(Verdict, Option<Checklist>), String> {
    if !is_whole {
        return Err("The reply was cut off before it ended.".to_owned());
    }

    // A judge who could measure nothing owes no checklist.
    match (verdict(reply)?, ids.map(|ids| checklist(reply, ids))) {
        (Verdict::FailEnvironment, Some(Err(_))) => Ok((Verdict::FailEnvironment, None)),
        (ruling, claims) => Ok((ruling, claims.transpose()?)),
    }
}

/// What a judge's claims are looked up in, beside the two commits.
#[derive(Default)]
pub(crate) struct Setting {
    /// The folders that stand for the tree's root in a cited path.
    pub roots: Vec<String>,
    /// The files that state the criteria.
    pub statements: Vec<String>,
    pub accepted: BTreeMap<CriterionId, Acceptance>,
    pub tests: Vec<TestCase>,
    pub is_strict: bool,
}

impl Setting {
    pub fn weigh(
        &self,
        context: &Context,
        subject: &Subject,
        evidence: &Evidence,
        reply: &str,
        checklist: &Checklist,
    ) -> Result<diablo_proof::Verdict> {
        let (reader, statements) = (&context.repository.reader()?, &self.statements);
        let [base, tree] = [&subject.base, &subject.head].map(|commit| CommitTree {
            reader,
            commit,
            statements,
        });
        let base_tests = evidence
            .baseline
            .as_ref()
            .and_then(|base| baseline::tests(context, &base.key));
        let of_the_judge = checklist.iter().map(|(id, Claim { ticked, words })| {
            (
                *id,
                diablo_proof::verdict::Claim {
                    ticked: *ticked,
                    words,
                },
            )
        });

        let claims = Claims {
            of_the_judge: of_the_judge.collect(),
            accepted: &self.accepted,
            tree: &tree,
            roots: &Vec::from_iter(self.roots.iter().map(|root| format!("{root}/"))),
            tests: &self.tests,
            base: &base,
            base_tests: base_tests.as_deref(),
            ties: &remarks::changes(reply),
            is_strict: self.is_strict,
        };
        Ok(diablo_proof::verdict(subject, evidence, Some(&claims)))
    }
}
