//! Runs a judge's counter-examples.

use std::os::unix::fs::PermissionsExt;

use diablo_base::Result;
use diablo_base::error::At;
use diablo_base::evidence::{Baseline, CASES, CaseState, CommandRun, Counterexample, Ending};
use diablo_base::text::bounded;
use diablo_ecosystems::output::ending_of;
use diablo_host::files;

use crate::change::Change;
use crate::lab::{Lab, Site};
use crate::subject::Subject;

const MOST_OUTPUT: usize = 2500;

/// Gives each new one its state, by a run at the head and, if it fails there, one on the base.
pub async fn confirm(lab: &Lab, subject: &Subject, cases: &mut [Counterexample]) -> Result<()> {
    if cases.is_empty() {
        return Ok(());
    }

    let site = lab.sound_site(&subject.head, &subject.base).await?;
    for case in cases.iter_mut() {
        let run = run_case(lab, &site, case).await?;
        take_output(case, &run, &site);
        if shows_a_fault(&run, case.place.is_some()) {
            case.state = CaseState::Confirmed;
        }
    }
    let change = Change::read(&lab.context, &subject.base, &subject.head, &[]).await?;
    let first = change
        .product
        .iter()
        .filter(|file| file.is_code())
        .find_map(|file| Some((file.path.clone(), file.first_changed_line()?)));
    cases
        .iter_mut()
        .for_each(|case| case.place = case.place.take().or(first.clone()));

    if cases.iter().any(Counterexample::fails) {
        let site = lab.sound_site(&subject.base, &subject.base).await?;
        for case in cases.iter_mut().filter(|case| case.fails()) {
            case.regression = run_case(lab, &site, case).await?.holds();
        }
    }
    Ok(())
}

/// The subject's, as they do at its head. Only a pass fixes one.
pub async fn run_again(lab: &Lab, subject: &Subject) -> Result<Vec<Counterexample>> {
    let mut cases = subject.counterexamples.clone();
    if !cases.is_empty()
        && let Ok(site) = lab.site(&subject.head, &subject.base).await?
    {
        for case in &mut cases {
            let run = run_case(lab, &site, case).await?;
            if run.holds() {
                (case.state, case.dispute) = (CaseState::Fixed, None);
            } else {
                case.state = CaseState::Confirmed;
                take_output(case, &run, &site);
            }
        }
    }
    Ok(cases)
}

/// Its files are written anew each time, so nothing that an earlier run did to them counts.
async fn run_case(lab: &Lab, site: &Site, case: &Counterexample) -> Result<CommandRun> {
    let folder = tempfile::Builder::new()
        .prefix("diablo-cases-")
        .tempdir()
        .at(&std::env::temp_dir())?;
    for (name, text) in &case.files {
        let path = folder.path().join(name);
        files::replace(&path, text)?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).at(&path)?;
    }

    site.build(
        &lab.builders(site, &Baseline::default(), &[&case.command])
            .await?,
    )
    .await?;
    let runner = site.runner.giving(CASES, folder.path());
    let mut run = runner.run(&case.command, site.checkout.folder()).await?;
    run.tail = run
        .tail
        .replace(&*folder.path().to_string_lossy(), &format!("${CASES}"));
    run.tail = run
        .tail
        .replace(&format!("{}/", site.checkout.folder().display()), "");
    site.reset().await.map(|()| run)
}

fn take_output(case: &mut Counterexample, run: &CommandRun, site: &Site) {
    let frames =
        pattern!(r#"(?m)(?:^|[\s"'(]|file://)(?:\./)?([\w@][\w./@-]*\.\w+)(?:", line |:)([0-9]+)"#);
    let own = frames
        .captures_iter(&run.tail)
        .filter(|frame| site.checkout.reader.blob(&site.commit, &frame[1]).is_some());
    let mut own = own.filter_map(|frame| Some((frame[1].to_owned(), frame[2].parse().ok()?)));

    // Python prints the deepest frame last, and the others first.
    let deepest = if run.tail.contains("Traceback") {
        own.last()
    } else {
        own.next()
    };
    case.place = deepest.or(case.place.take());
    case.output = bounded(&run.tail, MOST_OUTPUT);
}

/// A script that stumbles by itself shows nothing about the project.
fn shows_a_fault(run: &CommandRun, passes_through_the_project: bool) -> bool {
    if run.passed() || run.timed_out || run.unbuilt || run.ran_no_test || run.denied {
        return false;
    }

    let is_asserted = run
        .failed
        .iter()
        .any(|test| test.ending == Ending::Asserted)
        || ending_of(&run.tail) == Ending::Asserted;
    let stumbled = pattern!(
        r"(?mx) ^Traceback | ^(?:Uncaught\ )?[\w.$]*(?:Error|Exception)\b | \(\w+Error\)$ | ^\s+at\ | ^panic: | panicked\ at
            | (?::|command)\ not\ found | No\ such\ file | ^[Uu]sage: | [Ss]yntax\ error | No\ module\ named
            | ^error[\[:] | \.go:[0-9]+:[0-9]+:"
    );
    let is_plain_refusal =
        run.failure.as_deref() == Some("exited 1") && !stumbled.is_match(&run.tail);
    is_asserted || passes_through_the_project || is_plain_refusal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_assertion_or_the_projects_own_failure_confirms() {
        for (exit, tail, in_project, expected) in [
            (0, "AssertionError", false, false),
            (1, "Traceback\nAssertionError: got 3", false, true),
            (1, "Traceback\nKeyError: 'a'", true, true),
            (1, "Traceback\nKeyError: 'a'", false, false),
            (1, "expected 50, got 731", false, true),
            (
                1,
                "FAIL: expected a page, got a panic or not found",
                false,
                true,
            ),
            (1, "FAIL: it raised KeyError", false, true),
            (1, "./main.go:4:2: undefined: chi.Get", false, false),
            (
                1,
                "case.rb:1:in 'f': undefined method (NoMethodError)",
                false,
                false,
            ),
            (1, "python3: No module named pytest", false, false),
            (1, "cat: out.txt: No such file or directory", false, false),
            (127, "sh: 1: pyhton: not found", false, false),
        ] {
            let failure = (exit > 0).then(|| format!("exited {exit}"));
            let run = CommandRun {
                failure,
                tail: tail.into(),
                ..CommandRun::default()
            };
            assert_eq!(shows_a_fault(&run, in_project), expected, "{tail}");
        }
    }
}
