//! The commands and the checks on a merged tree. A merge commits nothing, so a command that changes
//! tracked files fails it.

use diablo_base::Result;
use diablo_base::evidence::{Baseline, CommandRun, Measurement};

use crate::lab::{Lab, Site};
use crate::subject::Subject;

pub(super) async fn measure(
    lab: &Lab,
    subject: &Subject,
    baseline: &Baseline,
) -> Result<Measurement> {
    let mut found = Measurement {
        commit: subject.head.clone(),
        ..Measurement::default()
    };
    let mut commands: Vec<_> = lab
        .context
        .settings
        .commands
        .iter()
        .map(String::as_str)
        .collect();
    for check in subject.commands() {
        commands.extend((!commands.contains(&check)).then_some(check));
    }
    if commands.is_empty() {
        return Ok(found);
    }

    let site = match lab.site(&subject.head, &subject.base).await? {
        Ok(site) => site,
        Err(setup) => {
            return Ok(Measurement {
                commands: vec![*setup],
                ..found
            });
        }
    };
    found.commands = run_all(&site, &commands).await?;
    for run in &mut found.commands {
        baseline
            .of(&run.command)
            .inspect(|on_base| run.require_tests_of(on_base));
        if run.ran_no_test && subject.commands().contains(&run.command.as_str()) {
            run.failure.get_or_insert("ran no test".into());
        }
    }

    let rewrite = site.tidy(&baseline.rewritten).await?.rewrite;
    if let Some(mut rewrite) = rewrite.filter(|_| found.passed()) {
        // What they change on the target alone is not the merge's doing.
        let site = lab.sound_site(&subject.base, &subject.base).await?;
        run_all(&site, &commands).await?;
        if let Some(anyway) = site.tidy(&[]).await?.rewrite {
            rewrite.paths.retain(|path| !anyway.paths.contains(path));
        }
        found.surroundings.rewrite = Some(rewrite).filter(|left| !left.paths.is_empty());
    }
    Ok(found)
}

async fn run_all(site: &Site, commands: &[&str]) -> Result<Vec<CommandRun>> {
    let mut runs = Vec::new();
    for command in commands {
        runs.push(site.run(command).await?);
    }
    Ok(runs)
}
