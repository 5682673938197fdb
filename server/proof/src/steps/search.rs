//! Decides which wrong version to try next, and what the reactions add up to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use diablo_base::Result;
use diablo_base::evidence::{Notice, Pin, WrongVersion};
use diablo_ecosystems::wrong_versions::{Candidate, Line, Nature};

use super::reach::Place;
use super::reaction::Reaction;
use super::trial::{Asked, Trials};
use crate::lab::MAX_LISTED;

/// How many missed lines a Worker is shown for each check. Tests that assert nothing are given
/// up after that many versions, so that a large change cannot hide them behind the budget.
const MOST_MISSED: usize = 8;

pub(super) struct Search<'a> {
    trials: Trials<'a>,
    lines: &'a [Line],
    pins: &'a mut [Pin],
    /// By pin.
    assert_nothing: Vec<bool>,
    seen: Vec<BTreeMap<Place, Reaction>>,
    /// A file in no known language meets only the probes on which a criterion rests.
    pub spares_other_tests: bool,
    /// Each line's first version, then the boundaries, then the rest.
    order: Vec<Place>,
    /// Those that a probe has reacted to.
    begun: BTreeSet<Place>,
    pub out_of_time: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        trials: Trials<'a>,
        lines: &'a [Line],
        pins: &'a mut [Pin],
        assert_nothing: Vec<bool>,
    ) -> Self {
        let places = lines
            .iter()
            .enumerate()
            .flat_map(|(at, line)| (0..line.versions.len()).map(move |nth| (at, nth)));
        let mut order: Vec<Place> = places.collect();
        order.sort_by_key(|(at, nth)| {
            if *nth > 0 && lines[*at].versions[*nth].is_boundary {
                1
            } else {
                2 * nth
            }
        });
        Self {
            seen: vec![BTreeMap::new(); pins.len()],
            spares_other_tests: false,
            begun: BTreeSet::new(),
            out_of_time: false,
            trials,
            lines,
            pins,
            assert_nothing,
            order,
        }
    }

    fn version(&self, (at, nth): Place) -> &'a Candidate {
        &self.lines[at].versions[nth]
    }

    fn has_criteria(&self, pin: usize) -> bool {
        !self.pins[pin].ids.is_empty()
    }

    /// Goes on until each probe on which a criterion rests has caught one.
    pub async fn first_catches(&mut self) -> Result<()> {
        let mut waiting: Vec<_> = (0..self.pins.len())
            .filter(|pin| self.has_criteria(*pin))
            .collect();
        let share = self.trials.time_left() / (2 * waiting.len() as u32).max(1);
        for pin in &waiting {
            self.trials
                .prepare(&self.pins[*pin].probe, &self.order, share)
                .await?;
        }

        for place in self.order.clone() {
            waiting.retain(|pin| self.pins[*pin].pinned.is_none() && !self.is_given_up(*pin));
            if waiting.is_empty() {
                break;
            }
            self.ask(place, &waiting, false).await?;
            waiting.iter().for_each(|pin| self.pins[*pin].runs += 1);
        }
        Ok(())
    }

    /// The versions that a probe did not notice, in order of line.
    fn missed_by(&self, pin: usize) -> impl Iterator<Item = Place> {
        self.seen[pin]
            .iter()
            .filter(|(_, reaction)| **reaction == Reaction::Missed)
            .map(|(place, _)| *place)
    }

    fn is_given_up(&self, pin: usize) -> bool {
        self.assert_nothing[pin] && self.missed_by(pin).nth(MOST_MISSED - 1).is_some()
    }

    /// Such a probe is unpinned once it has passed all that could be tried. Prose alone does not make
    /// it so when the branch has code too.
    pub fn settle(&mut self, has_code: bool) {
        for at in 0..self.pins.len() {
            let mut places: Vec<_> = self.missed_by(at).collect();
            places.retain(|(line, _)| !(has_code && self.lines[*line].file.is_document()));
            places.dedup_by_key(|(line, _)| *line);
            // What it never runs may be another criterion's.
            let is_run = |place: &Place| !self.trials.is_unreached_by(&self.pins[at].probe, *place);
            if places.iter().any(is_run) {
                places.retain(is_run);
            }

            let is_finished = self.seen[at].len() == self.order.len() || self.is_given_up(at);
            if self.pins[at].pinned.is_none() && !places.is_empty() && is_finished {
                let shown = places
                    .iter()
                    .take(MOST_MISSED)
                    .map(|place| self.shown(*place, &[at]));
                self.pins[at].missed = shown.collect();
                self.pins[at].pinned = Some(false);
            }
        }
    }

    fn shown(&self, place: Place, pins: &[usize]) -> WrongVersion {
        WrongVersion {
            reached: !pins
                .iter()
                .all(|pin| self.trials.is_unreached_by(&self.pins[*pin].probe, place)),
            ..self.version(place).shown.clone()
        }
    }

    /// The probes that a version must pass to survive.
    fn judges_of(&self, (at, _): Place) -> Vec<usize> {
        let is_spared = self.spares_other_tests && !self.lines[at].file.has_a_grammar();
        (0..self.pins.len())
            .filter(|pin| !is_spared || self.has_criteria(*pin))
            .collect()
    }

    fn of_code(&self) -> Vec<Place> {
        let places = self.order.iter().copied();
        places
            .filter(|place| {
                !self.lines[place.0].file.is_document() && !self.judges_of(*place).is_empty()
            })
            .collect()
    }

    /// Every version against every probe until one catches it, and first a catch in each file.
    pub async fn try_all(&mut self) -> Result<()> {
        let mut open = self.of_code();
        for pin in 0..self.pins.len() {
            open.retain(|place| self.outcome(*place).is_none());
            self.trials
                .prepare(&self.pins[pin].probe, &open, self.trials.time_left())
                .await?;
            open.iter()
                .for_each(|place| self.take_known(*place, &[pin]));
        }

        open.retain(|place| self.outcome(*place).is_none());
        self.trials.build_together(open).await?;
        self.order
            .sort_by_key(|place| !self.trials.is_built(*place));

        let mut waiting: VecDeque<_> = self.by_file().into_values().map(Vec::into_iter).collect();
        while let Some(mut places) = waiting.pop_front() {
            if let Some(place) = places.next()
                && self.decide(place).await? != Some(Reaction::Caught)
            {
                waiting.push_back(places);
            }
        }
        for place in self.of_code() {
            self.decide(place).await?;
        }
        Ok(())
    }

    /// Those that matter most first, with a line's together. A line that no test runs has one.
    pub fn survivors(&self) -> Vec<WrongVersion> {
        let mut by_line: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for place in self
            .of_code()
            .into_iter()
            .filter(|place| self.outcome(*place) == Some(Reaction::Missed))
        {
            let (shown, version) = (
                self.shown(place, &self.judges_of(place)),
                self.version(place),
            );
            let of_line = by_line
                .entry((&version.shown.path, shown.line))
                .or_default();
            if version.nature != Nature::OldCode && (shown.reached || of_line.is_empty()) {
                of_line.push((version.weight(), shown));
            }
        }

        let mut lines: Vec<_> = by_line.into_values().collect();
        lines
            .iter_mut()
            .for_each(|line| line.sort_by_key(|(weight, _)| *weight));
        lines.sort_by_key(|line| {
            line.first()
                .map(|(weight, shown)| if shown.reached { 2 * weight } else { 1 })
        });
        lines
            .into_iter()
            .flatten()
            .map(|(_, shown)| shown)
            .take(MAX_LISTED)
            .collect()
    }

    /// The lines with a version that time did not suffice for.
    pub fn left(&self) -> Vec<String> {
        let open = self
            .of_code()
            .into_iter()
            .filter(|place| self.outcome(*place).is_none());
        let lines: BTreeSet<_> = open
            .map(|place| &self.version(place).shown)
            .map(|shown| (&shown.path, shown.line))
            .collect();
        lines
            .iter()
            .take(MAX_LISTED)
            .map(|(path, line)| format!("{path}:{line}"))
            .collect()
    }

    pub async fn caught_among(&mut self, versions: &[WrongVersion]) -> Result<Vec<WrongVersion>> {
        let mut caught = Vec::new();
        for place in self.order.clone() {
            let shown = &self.version(place).shown;
            if versions.contains(shown) && self.decide(place).await? == Some(Reaction::Caught) {
                caught.push(shown.clone());
            }
        }
        Ok(caught)
    }

    /// What all the probes together make of a version. None while one has yet to see it.
    fn outcome(&self, place: Place) -> Option<Reaction> {
        let judges = self.judges_of(place);
        let reactions: Vec<_> = judges
            .iter()
            .map(|pin| self.seen[*pin].get(&place))
            .collect();
        let decisive = [Reaction::Caught, Reaction::Void]
            .into_iter()
            .find(|one| reactions.contains(&Some(one)));
        // Old code that a check passes may still fail another test.
        let is_open = reactions.contains(&None) && self.version(place).nature == Nature::OldCode;
        let is_missed = !reactions.is_empty() && !reactions.contains(&None);
        decisive
            .filter(|one| *one == Reaction::Caught || !is_open)
            .or(is_missed.then_some(Reaction::Missed))
    }

    async fn decide(&mut self, place: Place) -> Result<Option<Reaction>> {
        let mut judges = self.judges_of(place);
        self.take_known(place, &judges);
        judges.retain(|pin| !self.seen[*pin].contains_key(&place));
        if self.outcome(place).is_none() {
            self.ask(place, &judges, true).await?;
        }
        Ok(self.outcome(place))
    }

    fn asked(&self, pin: usize) -> Asked<'_> {
        Asked {
            probe: &self.pins[pin].probe,
            asserts_nothing: self.assert_nothing[pin],
        }
    }

    fn take_known(&mut self, place: Place, pins: &[usize]) {
        for pin in pins {
            if !self.seen[*pin].contains_key(&place)
                && let Some(reaction) = self.trials.known_reaction(place, &self.asked(*pin))
            {
                self.note(place, *pin, reaction);
            }
        }
    }

    async fn ask(&mut self, place: Place, pins: &[usize], until_caught: bool) -> Result<()> {
        self.take_known(place, pins);
        let pins: Vec<_> = pins
            .iter()
            .copied()
            .filter(|pin| !self.seen[*pin].contains_key(&place))
            .collect();
        if pins.is_empty() || self.out_of_time {
            return Ok(());
        }

        let number = self.begun.len() + usize::from(!self.begun.contains(&place));
        let probes: Vec<_> = pins.iter().map(|pin| self.asked(*pin)).collect();
        let progress = format!("{number} of {}", self.order.len());
        let reactions = self
            .trials
            .try_version(place, &probes, until_caught, &progress)
            .await?;
        tracing::debug!(version = %self.version(place).shown, ?reactions, "tried a wrong version");

        let stopped_at_catch = until_caught && reactions.last() == Some(&Reaction::Caught);
        self.out_of_time |= reactions.len() < pins.len() && !stopped_at_catch;
        pins.into_iter()
            .zip(reactions)
            .for_each(|(pin, reaction)| self.note(place, pin, reaction));
        Ok(())
    }

    /// A test that notices no value at all, and passes the useless one before it, has caught nothing.
    fn note(&mut self, place: Place, pin: usize, mut reaction: Reaction) {
        let other_value = place
            .1
            .checked_sub(1)
            .and_then(|before| self.seen[pin].get(&(place.0, before)));
        if reaction == Reaction::Caught
            && self.version(place).nature == Nature::Nothing
            && other_value == Some(&Reaction::Missed)
        {
            reaction = Reaction::Void;
        }
        if reaction == Reaction::Caught && self.pins[pin].pinned.is_none() {
            self.pins[pin].pinned = Some(true);
            self.pins[pin].caught = Some(self.version(place).shown.clone());
        }
        self.seen[pin].insert(place, reaction);
        self.begun.insert(place);
    }

    /// The versions of each changed file of real logic, the likeliest first. Where only constants
    /// changed, all of them go under the first file.
    fn by_file(&self) -> BTreeMap<&'a str, Vec<Place>> {
        let path = |(at, _): Place| &*self.lines[at].file.path;
        let code: Vec<_> = self
            .order
            .iter()
            .copied()
            .filter(|(at, _)| self.lines[*at].file.is_code())
            .collect();
        let logic: BTreeSet<_> = code
            .iter()
            .filter(|place| self.version(**place).is_logic)
            .map(|place| path(*place))
            .collect();

        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for place in code
            .iter()
            .filter(|place| logic.is_empty() || logic.contains(path(**place)))
        {
            files
                .entry(path(if logic.is_empty() { code[0] } else { *place }))
                .or_default()
                .push(*place);
        }
        files
    }

    /// What has been seen of each of those files.
    pub fn notices(&self) -> BTreeMap<String, Notice> {
        let notice = |places: Vec<Place>| {
            let outcomes: Vec<_> = places
                .into_iter()
                .map(|place| self.outcome(place))
                .collect();
            if outcomes.contains(&Some(Reaction::Caught)) {
                Notice::Noticed
            } else if self.out_of_time && outcomes.contains(&None) {
                Notice::OutOfTime
            } else if outcomes.contains(&Some(Reaction::Missed)) {
                Notice::Unnoticed
            } else {
                Notice::Untriable
            }
        };
        self.by_file()
            .into_iter()
            .map(|(path, places)| (path.to_owned(), notice(places)))
            .collect()
    }

    /// One in a line that no test runs counts, since its fate is known.
    pub fn tried(&self) -> u32 {
        let built = self
            .seen
            .iter()
            .flatten()
            .filter(|(_, reaction)| **reaction != Reaction::Void);
        built.map(|(place, _)| place).collect::<BTreeSet<_>>().len() as u32
    }
}
