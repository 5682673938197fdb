//! What an actor may add to any reply: its doubts, a Worker's checks and disputes, and a judge's
//! changes and counter-examples.

use diablo_base::text::headline;

use super::markdown::{Kind, Outline, joined, only_command};
use super::problem::Source;
use crate::CriterionId;

const MOST_CAVEATS: usize = 12;
const LONGEST_CAVEAT: usize = 400;

/// The words of a `CAVEAT:` line.
pub(super) fn caveat(line: &str) -> Option<&str> {
    let found = pattern!(r"(?i)^[\s*_`+-]*(?:[0-9]+[.)]\s*)?[*_]*caveats?[*_]*\s*:[*_]*(.*)")
        .captures(line)?;
    Some(found.get(1)?.as_str().trim())
}

/// Each `CAVEAT:` line outside code. With `risks`, also what is listed as a risk or an assumption.
pub fn caveats(reply: &str, risks: bool) -> Vec<String> {
    let source = Source::markdown("reply", reply);
    let Ok(outline) = Outline::parse(&source) else {
        return Vec::new();
    };

    let label = pattern!(
        r"(?i)^(?:(?:key|main|known) )?(?:risk|assumption)s?(?: (?:and|&) (?:risk|assumption)s)?\s*(?::\s*(.*)|$)"
    );
    let (mut found, mut is_listing) = (Vec::new(), false);
    for block in outline.blocks.iter().filter(|block| !block.quoted) {
        let starts = |text: &str| caveat(text).is_some() || (risks && label.is_match(text));
        let ends = |text: &str| pattern!(r"^(?:[A-Z]{5,}:|\[.\] )").is_match(text);

        for lines in block
            .lines
            .chunk_by(|_, next| !starts(&next.text) && !ends(&next.text))
        {
            let text = joined(lines);
            if let Some(words) = caveat(&text) {
                is_listing = words.is_empty();
                found.push(words.to_owned());
            } else if let Some(labelled) = label.captures(&text).filter(|_| risks) {
                let words = labelled.get(1).map_or("", |words| words.as_str());
                is_listing = words.is_empty();
                found.push(words.to_owned());
            } else if is_listing
                && block.kind == Kind::Item
                && !ends(&text)
                && CriterionId::leading(&text, &[]).is_none()
            {
                found.push(text);
            } else {
                is_listing = false;
            }
        }
    }

    let is_nothing = pattern!(r"(?i)^(?:none|n/a|nothing)?\.?$");
    let said = found.iter().filter(|words| !is_nothing.is_match(words));
    said.take(MOST_CAVEATS)
        .map(|words| headline(words, LONGEST_CAVEAT))
        .collect()
}

/// For a reader who is shown these caveats apart.
pub fn without_caveats(reply: &str, shown: &[&str]) -> String {
    let is_shown = |line: &&str| caveat(line).is_some_and(|words| shown.contains(&words));
    let rest: Vec<_> = reply.lines().filter(|line| !is_shown(line)).collect();
    rest.join("\n")
}

/// Whether the line of a check has the form ``AC-001: keeps `command` ``.
pub(super) fn says_keeps(line: &str) -> bool {
    pattern!(r"(?i)^[^:`]*:[*_ ]*keeps[*_]*\s").is_match(line)
}

/// Each old test under a reply's last `CHANGES:` line, with the criterion that asks for its change.
/// A name may hold a colon, so each way to read a line is given.
pub fn changes(reply: &str) -> Vec<(String, CriterionId)> {
    let label = pattern!(r"(?m)^[ #*_]*CHANGES[*_]*:[*_ \t]*")
        .find_iter(reply)
        .last();
    let listed = label
        .map_or("", |label| &reply[label.end()..])
        .lines()
        .map(str::trim);
    let listed = listed.filter(|line| !line.is_empty() && !line.starts_with("```"));

    let ties = listed
        .map_while(|line| line.strip_prefix(['-', '*', '+']))
        .flat_map(|line| {
            line.match_indices(": ").filter_map(|(at, _)| {
                let (id, _) = CriterionId::leading(line[at + 1..].trim(), &[])?;
                Some((line[..at].trim().trim_matches('`').to_owned(), id))
            })
        });
    ties.collect()
}

/// The commands under a reply's last `CHECKS:` line, which may be in a fence, each with whether it
/// guards what is kept.
pub fn checks(reply: &str) -> Vec<(CriterionId, (String, bool))> {
    commands_under(
        pattern!(r"(?m)^[ #*_]*CHECKS[*_]*(?::[*_ \t]*|[ \t\r]*$)"),
        reply,
    )
}

/// The commands under a reply's last `COUNTEREXAMPLES:` line.
pub fn counterexamples(reply: &str) -> Vec<(CriterionId, String)> {
    let label = pattern!(r"(?mi)^[ #*_]*COUNTER-? ?EXAMPLES?[*_]*(?::[*_ \t]*|[ \t\r]*$)");
    let listed = commands_under(label, reply).into_iter();
    listed.map(|(id, (command, _))| (id, command)).collect()
}

/// Each line such as `DISPUTE: 1: reason`, for this first word.
pub fn numbered(reply: &str, word: &str) -> Vec<(u32, String)> {
    let form = pattern!(r"(?m)^[ \t*_`+-]*([A-Z]+)[*_]*:[*_ ]*#?([0-9]+)[*_]*\s?[:.–—-] *(.+)");
    let lines = form.captures_iter(reply).filter(|found| &found[1] == word);
    lines
        .filter_map(|found| Some((found[2].parse().ok()?, headline(&found[3], LONGEST_CAVEAT))))
        .collect()
}

fn commands_under(label: &diablo_base::Regex, reply: &str) -> Vec<(CriterionId, (String, bool))> {
    let Some(label) = label.find_iter(reply).last() else {
        return Vec::new();
    };

    let listed = reply[label.end()..].lines().map(str::trim);
    let listed = listed.filter(|line| !line.is_empty() && !line.starts_with("```"));
    let listed = listed.take_while(|line| {
        caveat(line).is_none()
            && !pattern!(r"^\W*\[.?\]").is_match(line)
            && (pattern!(r"^(?:[-*+]|[0-9]+[.)])").is_match(line)
                || CriterionId::leading(line, &[]).is_some())
    });
    listed
        .filter_map(|line| {
            let outline = Outline::parse(&Source::markdown("reply", line)).ok()?;
            let block = outline.blocks.first()?;
            Some((
                CriterionId::leading(&block.text(), &[])?.0,
                (only_command(&block.lines)?, says_keeps(line)),
            ))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(reply: &str) -> Vec<(CriterionId, String)> {
        checks(reply)
            .into_iter()
            .map(|(id, (command, _))| (id, command))
            .collect()
    }

    #[test]
    fn keeps_is_a_word_before_the_command() {
        let found = checks("CHECKS:\n- AC-001: keeps `a`\n- AC-002: `echo: keeps it`");
        assert_eq!(
            found
                .iter()
                .map(|(_, (_, keeps))| *keeps)
                .collect::<Vec<_>>(),
            [true, false]
        );
    }

    #[test]
    fn changes_end_where_the_checklist_starts() {
        let reply = "**CHANGES:**\n- `a.py::test_b[c: d]`: AC-002, as asked\n- no id\n\nCRITERIA:\n- x: AC-001";
        assert_eq!(
            changes(reply)[1..],
            [("a.py::test_b[c: d]".into(), CriterionId::numbered(2))]
        );
    }

    #[test]
    fn caveats_are_the_actors_own_lines() {
        let reply = "Done.\nCAVEAT: Not tried on\nWindows.\nVERDICT: PASS\n\n- **CAVEAT:** A default changes\n\n\
                     > CAVEAT: quoted\n\n```\nCAVEAT: shown\n```\n\nCAVEAT: none\n\n## Risks\n\n- It is slow\n";

        assert_eq!(
            caveats(reply, false),
            ["Not tried on Windows.", "A default changes"]
        );
        assert_eq!(caveats(reply, true)[2..], ["It is slow"]);
    }

    #[test]
    fn a_list_under_the_label_is_caveats_and_the_checklist_is_not() {
        let reply = "CAVEATS:\n- One\n- Two\n\nCAVEAT:\n- [x] AC-001: `a`\n\nVERDICT: PASS";

        assert_eq!(caveats(reply, false), ["One", "Two"]);
    }

    #[test]
    fn checks_are_read_in_the_forms_that_models_write() {
        for reply in [
            "## CHECKS\n\n1. AC-001: `a`",
            "CHECKS: AC-001: `a`",
            "CHECKS:\r\n* AC-001: `a`\r\n",
        ] {
            assert_eq!(
                commands(reply),
                [(CriterionId::FIRST, "a".to_owned())],
                "{reply}"
            );
        }
    }

    #[test]
    fn checks_are_read_under_their_label_only() {
        let reply = "- AC-003: `no`\n\n**CHECKS:**\n- AC-001: `` echo `a` ``\n- AC-002: by hand\n\nCAVEAT: x\n- AC-004: `no`";

        assert_eq!(
            commands(reply),
            [(CriterionId::FIRST, "echo `a`".to_owned())]
        );
    }
}
