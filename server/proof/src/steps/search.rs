//! Decides which wrong version to try next, and what the reactions add up to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use diablo_base::Result;
use diablo_base::evidence::{Notice, Pin, WrongVersion};
use diablo_ecosystems::wrong_versions::{Candidate, Line, Nature};

use super::reaction::Reaction;
use super::trial::{Asked, Trials};
use crate::lab::MAX_LISTED;

/// How many missed versions a Worker is shown for each check. Tests that assert nothing are given
/// up after that many, so that a large change cannot hide them behind the budget.
const MOST_MISSED: usize = 8;

/// A line's place among the lines, and a version's among that line's.
type Place = (usize, usize);

pub(super) struct Search<'a> {
    trials: Trials<'a>,
    lines: &'a [Line],
    pins: &'a mut [Pin],
    /// By pin.
    assert_nothing: Vec<bool>,
    /// By version and pin.
    seen: BTreeMap<(Place, usize), Reaction>,
    pub out_of_time: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        trials: Trials<'a>,
        lines: &'a [Line],
        pins: &'a mut [Pin],
        assert_nothing: Vec<bool>,
    ) -> Self {
        Self {
            trials,
            lines,
            pins,
            assert_nothing,
            seen: BTreeMap::new(),
            out_of_time: false,
        }
    }

    /// One version of each line, and then each line's others, until every probe has caught one.
    pub async fn first_catches(&mut self) -> Result<()> {
        let versions = self
            .lines
            .iter()
            .enumerate()
            .flat_map(|(at, line)| (0..line.versions.len()).map(move |nth| (at, nth)));
        let mut order: Vec<Place> = versions.collect();
        order.sort_by_key(|(_, nth)| *nth);

        for place in order {
            let waiting: Vec<_> = (0..self.pins.len())
                .filter(|pin| self.pins[*pin].pinned.is_none() && !self.is_given_up(*pin))
                .collect();
            if waiting.is_empty() || self.out_of_time {
                break;
            }

            for (pin, reaction) in self.ask(place, &waiting, false).await? {
                self.pins[pin].runs += 1;
                if reaction == Reaction::Caught {
                    self.pins[pin].pinned = Some(true);
                }
            }
        }
        Ok(())
    }

    /// The versions that a probe did not notice, in order of line.
    fn missed_by(&self, pin: usize) -> impl Iterator<Item = Place> {
        let seen = self.seen.iter();
        seen.filter(move |((_, by), reaction)| *by == pin && **reaction == Reaction::Missed)
            .map(|((place, _), _)| *place)
    }

    fn is_given_up(&self, pin: usize) -> bool {
        self.assert_nothing[pin] && self.missed_by(pin).count() >= MOST_MISSED
    }

    /// A probe is unpinned once it has passed all that could be tried. Prose alone does not make it
    /// so when the branch has code too.
    pub fn settle(&mut self, has_code: bool) {
        for at in 0..self.pins.len() {
            let mut places: Vec<_> = self.missed_by(at).collect();
            places.retain(|(line, _)| !(has_code && self.lines[*line].file.is_document()));
            places.dedup_by_key(|(line, _)| *line);

            let is_finished = !self.out_of_time || self.is_given_up(at);
            let pin = &mut self.pins[at];
            if pin.pinned.is_none() && !places.is_empty() && is_finished {
                let shown = places
                    .iter()
                    .map(|(line, nth)| self.lines[*line].versions[*nth].shown.clone());
                (pin.pinned, pin.missed) = (Some(false), shown.take(MOST_MISSED).collect());
            }
        }
    }

    /// Each line's first version that builds, if no probe notices it.
    pub async fn survivors(&mut self) -> Result<Vec<WrongVersion>> {
        let mut survivors = Vec::new();
        for (at, line) in self
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| !line.file.is_document())
        {
            for (nth, version) in line.versions.iter().enumerate() {
                match self.overall((at, nth)).await? {
                    Some(Reaction::Void) => continue,
                    Some(Reaction::Missed) => survivors.push(version.shown.clone()),
                    _ => {}
                }
                break;
            }
        }

        survivors.truncate(MAX_LISTED);
        survivors.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
        Ok(survivors)
    }

    pub async fn caught_among(&mut self, versions: &[WrongVersion]) -> Result<Vec<WrongVersion>> {
        let mut caught = Vec::new();
        for (at, line) in self.lines.iter().enumerate() {
            for (nth, Candidate { shown, .. }) in line.versions.iter().enumerate() {
                if versions.contains(shown)
                    && self.overall((at, nth)).await? == Some(Reaction::Caught)
                {
                    caught.push(shown.clone());
                }
            }
        }
        Ok(caught)
    }

    /// What all the probes together make of a version. None if time ran out first.
    async fn overall(&mut self, place: Place) -> Result<Option<Reaction>> {
        let known = |search: &Self| -> Vec<_> {
            (0..search.pins.len())
                .map(|pin| search.seen.get(&(place, pin)).copied())
                .collect()
        };
        let decisive = |all: &[Option<Reaction>]| {
            [Reaction::Caught, Reaction::Void]
                .into_iter()
                .find(|one| all.contains(&Some(*one)))
        };

        let before = known(self);
        let unasked: Vec<_> = (0..before.len())
            .filter(|pin| before[*pin].is_none())
            .collect();
        if decisive(&before).is_none() && !unasked.is_empty() && !self.out_of_time {
            self.ask(place, &unasked, true).await?;
        }

        let after = known(self);
        Ok(decisive(&after).or((!after.contains(&None)).then_some(Reaction::Missed)))
    }

    async fn ask(
        &mut self,
        place: Place,
        pins: &[usize],
        until_caught: bool,
    ) -> Result<Vec<(usize, Reaction)>> {
        let (line, probes) = (
            &self.lines[place.0],
            pins.iter().map(|pin| Asked {
                probe: &self.pins[*pin].probe,
                asserts_nothing: self.assert_nothing[*pin],
            }),
        );
        let version = &line.versions[place.1];
        let reactions = self
            .trials
            .try_version(
                &line.file,
                version,
                &probes.collect::<Vec<_>>(),
                until_caught,
            )
            .await?;
        tracing::debug!(version = %version.shown, ?reactions, "tried a wrong version");

        let stopped_at_catch = until_caught && reactions.last() == Some(&Reaction::Caught);
        self.out_of_time |= reactions.len() < pins.len() && !stopped_at_catch;
        let mut answers: Vec<_> = pins.iter().copied().zip(reactions).collect();
        for (pin, reaction) in answers
            .iter_mut()
            .filter(|_| version.nature == Nature::Nothing)
        {
            let other_value = place
                .1
                .checked_sub(1)
                .and_then(|before| self.seen.get(&((place.0, before), *pin)));
            if *reaction == Reaction::Caught && other_value == Some(&Reaction::Missed) {
                *reaction = Reaction::Void;
            }
        }
        self.seen.extend(
            answers
                .iter()
                .map(|(pin, reaction)| ((place, *pin), *reaction)),
        );
        Ok(answers)
    }

    /// The versions of each changed file of real logic, the likeliest first. Where only constants
    /// changed, all of them go under the first file.
    fn by_file(&self) -> BTreeMap<String, Vec<Place>> {
        let code = || {
            self.lines
                .iter()
                .enumerate()
                .filter(|(_, line)| line.file.is_code())
        };
        let has_logic = |line: &Line| line.versions.iter().any(|version| version.is_logic);
        let logic: BTreeSet<_> = code()
            .filter(|(_, line)| has_logic(line))
            .map(|(_, line)| &line.file.path)
            .collect();

        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (at, line) in
            code().filter(|(_, line)| logic.is_empty() || logic.contains(&line.file.path))
        {
            let first = files.keys().next().filter(|_| logic.is_empty()).cloned();
            let places = files
                .entry(first.unwrap_or_else(|| line.file.path.clone()))
                .or_default();
            places.extend((0..line.versions.len()).map(|nth| (at, nth)));
        }
        files
            .values_mut()
            .for_each(|places| places.sort_by_key(|(_, nth)| *nth));
        files
    }

    /// What has been seen of each of those files.
    pub fn notices(&self) -> BTreeMap<String, Notice> {
        let notice = |places: &[Place]| {
            let has = |place: &Place, wanted| {
                self.reactions_to(*place).any(|reaction| reaction == wanted)
            };
            let is_caught = places.iter().any(|place| has(place, Reaction::Caught));
            let is_missed = places
                .iter()
                .any(|place| has(place, Reaction::Missed) && !has(place, Reaction::Void));
            let is_done = places
                .iter()
                .all(|place| self.reactions_to(*place).next().is_some());
            match (is_caught, is_missed) {
                (true, _) => Notice::Noticed,
                _ if self.out_of_time && !is_done => Notice::OutOfTime,
                (_, true) => Notice::Unnoticed,
                _ => Notice::Untriable,
            }
        };
        self.by_file()
            .into_iter()
            .map(|(path, places)| (path, notice(&places)))
            .collect()
    }

    fn reactions_to(&self, place: Place) -> impl Iterator<Item = Reaction> {
        self.seen
            .range((place, 0)..=(place, usize::MAX))
            .map(|(_, reaction)| *reaction)
    }

    /// One version of each of these files in turn, until a probe has noticed something in each.
    pub async fn notice_each(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let wanted = self
            .by_file()
            .into_iter()
            .filter(|(path, _)| is_wanted(path));
        let mut waiting: VecDeque<_> = wanted.map(|(_, places)| places.into_iter()).collect();

        while let Some(mut places) = waiting.pop_front().filter(|_| !self.out_of_time) {
            if let Some(place) = places.next()
                && self.overall(place).await? != Some(Reaction::Caught)
            {
                waiting.push_back(places);
            }
        }
        for ((_, pin), _) in self
            .seen
            .iter()
            .filter(|(_, reaction)| **reaction == Reaction::Caught)
        {
            self.pins[*pin].pinned = Some(true);
        }
        Ok(())
    }

    pub fn tried(&self) -> u32 {
        let built = self
            .seen
            .iter()
            .filter(|(_, reaction)| **reaction != Reaction::Void);
        built
            .map(|((place, _), _)| place)
            .collect::<BTreeSet<_>>()
            .len() as u32
    }
}
