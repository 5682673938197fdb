//! Has one start of a runner try many wrong versions. Pytest, Jest and Vitest can.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use diablo_base::Result;
use diablo_base::evidence::CommandRun;
use diablo_ecosystems::output::Results;
use diablo_ecosystems::runners::asking::TRIAL;
use diablo_ecosystems::wrong_versions::{Line, Visitors};
use diablo_host::files;
use serde_json::json;

use super::bench::Bench;
use super::reach::Place;
use crate::change::Change;

/// Each version with the tests that run its line, of which the branch's own go first. After a catch,
/// it ends once `share` has passed. One that is missing from the result must be tried by itself.
pub(super) async fn try_in_one_start(
    bench: &Bench<'_>,
    command: &str,
    lines: &[Line],
    versions: Vec<(Place, &Visitors)>,
    change: &Change,
    share: Duration,
) -> Result<BTreeMap<Place, CommandRun>> {
    let (folder, checkout) = (bench.new_folder()?, bench.site.checkout.folder());
    let report = |(at, nth): Place| format!("{at}-{nth}.json");
    let tests: BTreeSet<_> = versions
        .iter()
        .flat_map(|(_, visitors)| &visitors.tests)
        .collect();
    let new = change.new_among(tests.into_iter().map(String::as_str));
    let is_new = |test: &str| {
        new.contains(test) || change.tests.iter().any(|file| test.ends_with(&file.path))
    };
    let listed = versions
        .iter()
        .zip(1..)
        .filter_map(|((place, visitors), number)| {
            let (file, version) = (&lines[place.0].file, &lines[place.0].versions[place.1]);
            let ((span, text), path) = (version.edit.as_ref()?, checkout.join(&file.path));
            // Git may have given the file other line endings.
            path.metadata()
                .ok()
                .filter(|found| found.len() == file.after.len() as u64)?;

            let (new, old): (Vec<_>, Vec<_>) = visitors.tests.iter().partition(|test| is_new(test));
            let tests = [&new[..], &old].concat();
            Some(json!({
                "label": format!("Wrong version {number} of {}: {}", versions.len(), version.shown),
                "report": report(*place),
                "path": path,
                "start": span.start,
                "end": span.end,
                "text": text,
                "tests": tests,
                "new": new,
                "isShared": visitors.is_shared,
            }))
        });
    let plan = json!({
        "newNames": change.new_test_names(),
        "shareSeconds": share.as_secs_f64(),
        "versions": listed.collect::<Vec<_>>(),
        "hangSeconds": bench.hang(command).as_secs(),
        "cpuSeconds": bench.clean_run(command).wall_ms * 2 / 1000 + 2,
    });
    if plan["versions"] == json!([]) {
        return Ok(BTreeMap::new());
    }

    let file = folder.path().join("trial.json");
    files::replace(&file, plan.to_string())?;
    let runner = bench
        .site
        .runner
        .giving(TRIAL, &file)
        .giving("DIABLO_MARKS", folder.path());
    for ((at, _), _) in &versions {
        bench.forget_bytecode(&lines[*at].file.path)?;
    }
    bench
        .with_edits(Vec::new(), bench.run_for(&runner, command, Duration::MAX))
        .await?;

    let runs = versions.iter().filter_map(|(place, _)| {
        let mut results = Results::default();
        results.read_report(
            &std::fs::read_to_string(folder.path().join(report(*place))).ok()?,
            &format!("{}/", checkout.display()),
        );
        let run = results.complete(CommandRun::default());
        run.tests.map(|_| (*place, run))
    });
    Ok(runs.collect())
}
