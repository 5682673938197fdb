//! What a judge's reply, or a Worker's, really says.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::markdown::{Outline, Verbatim};
use super::problem::Source;
use crate::CriterionId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    FailImplementation,
    FailPlan,
    FailEnvironment,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::FailImplementation => "FAIL [implementation]",
            Self::FailPlan => "FAIL [plan]",
            Self::FailEnvironment => "FAIL [environment]",
        })
    }
}

/// One line of the final checklist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub ticked: bool,
    pub words: String,
}

/// The lines in which a reply speaks for itself: not in a quote, a fence or a comment.
struct Voice {
    own: Vec<String>,
    /// The lines of a fence that ends the reply.
    closing_fence: Vec<String>,
    /// The lines of every fence.
    fenced: Vec<String>,
}

impl Voice {
    fn of(reply: &str) -> Result<Self, String> {
        let source = Source::markdown("reply", reply);
        let outline = Outline::parse(&source).map_err(|problem| problem.message)?;
        let is_fence = |kind: &Verbatim| matches!(kind, Verbatim::Fence | Verbatim::OpenFence);
        let closing = outline
            .verbatim
            .last()
            .filter(|(span, kind)| is_fence(kind) && span.end >= reply.trim_end().len());
        let mut voice = Self {
            own: Vec::new(),
            closing_fence: Vec::new(),
            fenced: Vec::new(),
        };
        for (offset, line) in source
            .lines()
            .filter(|(_, line)| !line.trim_start().starts_with('>'))
        {
            match outline.verbatim_on(offset, line) {
                None => voice.own.push(line.to_owned()),
                Some(kind) if is_fence(&kind) => {
                    voice.fenced.push(line.to_owned());
                    voice.closing_fence.extend(
                        closing
                            .filter(|(span, _)| span.start <= offset)
                            .map(|_| line.to_owned()),
                    );
                }
                Some(_) => {}
            }
        }
        Ok(voice)
    }
}

/// The verdict, or a complaint to re-ask with.
pub fn verdict(reply: &str) -> Result<Verdict, String> {
    let voice = Voice::of(reply)?;
    let found_in = |lines: &[String]| {
        lines
            .iter()
            .filter_map(|line| verdict_line(line))
            .collect::<BTreeSet<_>>()
    };
    let mut found = found_in(&voice.own);
    // A hedged line such as `VERDICT: FAIL, because …` is no verdict, yet no PASS can stand beside it.
    let hedged = voice.own.iter().any(|line| {
        verdict_line(line).is_none()
            && pattern!(r"(?i)^[\s#*_-]*(?:final )?verdict[*_\s]*:[*_\s]*fail").is_match(line)
    });
    if found.is_empty() {
        found = found_in(&voice.closing_fence);
    }
    match (found.first(), found.len()) {
        (None, _) => Err("The reply has no verdict on a line of its own.".into()),
        (Some(verdict), 1) if !(hedged && *verdict == Verdict::Pass) => Ok(*verdict),
        _ => Err("The reply has conflicting verdicts.".into()),
    }
}

/// A bare `FAIL` blames the implementation.
fn verdict_line(line: &str) -> Option<Verdict> {
    let plain = line.replace(['*', '_', '\\'], "").to_lowercase();
    let form = pattern!(
        r"(?x)^[\s\#]*verdict\s*:\s*
          (?: (pass) | fail\s*(?:[\[(]\s*(implementation|plan|environment)\s*[\])])? )\.?\s*$"
    );

    let found = form.captures(&plain)?;
    Some(
        match found.get(1).or(found.get(2)).map(|word| word.as_str()) {
            Some("pass") => Verdict::Pass,
            Some("plan") => Verdict::FailPlan,
            Some("environment") => Verdict::FailEnvironment,
            _ => Verdict::FailImplementation,
        },
    )
}

/// Exactly one claim for each of `ids`, or a complaint to re-ask with.
pub fn checklist(reply: &str, ids: &[CriterionId]) -> Result<BTreeMap<CriterionId, Claim>, String> {
    let voice = Voice::of(reply)?;
    let mut listed = claims(&voice.own, ids);
    if listed.is_empty() {
        listed = claims(&voice.fenced, ids);
    }
    let wanted: BTreeSet<_> = ids.iter().copied().collect();
    let mut claims = BTreeMap::new();
    let repeated: BTreeSet<_> = listed
        .into_iter()
        .filter_map(|(id, claim)| claims.insert(id, claim).map(|_| id))
        .collect();
    let faults = [
        (
            "omits",
            CriterionId::list(wanted.iter().copied().filter(|id| !claims.contains_key(id))),
        ),
        ("repeats", CriterionId::list(repeated)),
        (
            "invents",
            CriterionId::list(claims.keys().copied().filter(|id| !wanted.contains(id))),
        ),
    ];
    let faults: Vec<_> = faults
        .iter()
        .filter(|(_, ids)| !ids.is_empty())
        .map(|(verb, ids)| format!("{verb} {ids}"))
        .collect();
    if faults.is_empty() {
        Ok(claims)
    } else {
        Err(format!("The checklist {}.", faults.join(", and ")))
    }
}

fn claims(lines: &[String], ids: &[CriterionId]) -> Vec<(CriterionId, Claim)> {
    let form = pattern!(r"(?i)^\s*(?:[-*+]|[0-9]+[.)])?\s*\[([^\]]?)\](.*)");
    let mut claims: Vec<(CriterionId, Claim)> = Vec::new();
    let mut continues = false;
    for line in lines {
        if let Some(found) = form.captures(line)
            && let Some((id, words)) = CriterionId::leading(&found[2], ids)
        {
            claims.push((
                id,
                Claim {
                    ticked: found[1].eq_ignore_ascii_case("x"),
                    words: words.to_owned(),
                },
            ));
            continues = true;
        } else if !line.trim().is_empty() {
            continues &=
                line.starts_with([' ', '\t']) || line.to_lowercase().starts_with("evidence");
            if let Some((_, claim)) = claims.last_mut().filter(|_| continues) {
                claim.words = format!("{} {}", claim.words, line.trim());
            }
        }
    }
    claims
}

/// The reason, when a reply's last line, caveats aside, is `BLOCKED: reason`.
pub fn blocked(reply: &str) -> Option<String> {
    let is_aside = |line: &str| line.trim().is_empty() || super::remarks::caveat(line).is_some();
    let found = pattern!(r"^[\s*_`]*BLOCKED[*_]*\s*:[*_]*\s*(.*)")
        .captures(reply.lines().rfind(|line| !is_aside(line))?)?;
    Some(found[1].trim_end_matches(['*', '_']).to_owned())
}
