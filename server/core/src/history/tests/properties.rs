use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::simulation::{Fate, STANDARD, Simulation};
use crate::history::event::{Event, Record, StepEnd, StepOutcome};
use crate::history::line::Unreadable;
use crate::history::next::Next;
use crate::history::report::Tally;
use crate::history::state::State;

fn whole_run() -> Vec<Record> {
    let mut simulation = Simulation::new();
    simulation.run(STANDARD, |_| Fate::Well);
    simulation.log(json!({"type": "done", "commit": "2"}));
    simulation.records
}

fn fates() -> impl Strategy<Value = Vec<Fate>> {
    let ill = select(vec![
        Fate::Stopped,
        Fate::Unreadable,
        Fate::Void,
        Fate::Fails,
    ]);
    prop::collection::vec(prop_oneof![4 => Just(Fate::Well), 1 => ill], 0..60)
}

fn seeded() -> Config {
    Config {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_a_green_and_proven_commit_is_finished(fates in fates()) {
        let (mut simulation, mut fates) = (Simulation::new(), fates.into_iter());
        let finished = (0..100).any(|_| {
            simulation.open("run");
            simulation.run(STANDARD, |_| fates.next().unwrap_or(Fate::Well)).1 == Next::Finish
        });

        prop_assert!(finished && simulation.green && simulation.proven);
        prop_assert_eq!(simulation.state.stages.passed.len(), 2);
    }

    #[test]
    fn a_scrambled_log_is_done_only_by_its_last_word(records in Just(whole_run()).prop_shuffle()) {
        let (mut state, mut tally) = (State::default(), Tally::default());
        records.iter().for_each(|record| state.apply(record));
        records.iter().for_each(|record| tally.add(record));

        let place = |is: fn(&Event) -> bool| records.iter().position(|one| is(&one.event)).unwrap();
        let opened = place(|event| matches!(event, Event::RunOpen(_)));
        let done = place(|event| matches!(event, Event::Done { .. }));
        prop_assert_eq!(state.lifecycle.done().is_some(), opened < done);

        // An end that comes before every start belongs to no step.
        let counted = &records[place(|event| matches!(event, Event::StepStart(_)))..];
        let commits = counted.iter().filter(|one| {
            matches!(one.event, Event::StepEnd(StepEnd { outcome: StepOutcome::Committed { .. }, .. }))
        });
        prop_assert_eq!(tally.report.totals.commits, commits.count() as u64);
    }

    #[test]
    fn a_line_cut_anywhere_is_damage(line in select(whole_run()), cut in any::<Index>()) {
        let bytes = serde_json::to_vec(&line).unwrap();
        prop_assert!(Record::parse(&bytes).is_ok());

        let part = &bytes[..1 + cut.index(bytes.len() - 1)];
        prop_assert!(matches!(Record::parse(part), Err(Unreadable::Damaged(_))));
    }
}
