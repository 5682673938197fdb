//! The Architect's plan: stages of tasks, and optional checks.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use diablo_base::id::{CriterionId, StageKey};
use diablo_base::text::{fingerprint, headline, squeeze};

use super::MAX_STAGES;
use super::markdown::{Block, Kind, Line, Outline, Verbatim, joined, only_command};
use super::problem::{Problem, Source};

/// The tasks under one `## Stage N` heading, which are built and judged together.
#[derive(Debug, Clone)]
pub struct Stage {
    pub title: String,
    /// Its heading.
    pub span: Range<usize>,
    /// Stays the same while the stage's words do, wherever it moves in the plan.
    pub key: StageKey,
    pub target_files: Vec<String>,
}

/// A `>> ` line that a person typed into a draft.
#[derive(Debug, Clone)]
pub struct Comment {
    /// The whole line with its ending.
    pub span: Range<usize>,
    /// The comment and the line it is under, as the Architect gets them.
    pub message: String,
}

/// As much of a plan as could be read, and what is wrong with the rest.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The stages that get a Worker. A last one titled `Verification` is not among them.
    pub stages: Vec<Stage>,
    pub comments: Vec<Comment>,
    pub problems: Vec<Problem>,
    pub checks: BTreeMap<CriterionId, String>,
    /// The criteria whose checks guard what must stay as it was.
    pub keeps: HashSet<CriterionId>,
}

impl Plan {
    /// `criteria` are the issue's ids, for warnings about coverage.
    pub fn parse(name: &str, text: &str, criteria: &[CriterionId]) -> Self {
        let mut plan = Self {
            stages: Vec::new(),
            comments: Vec::new(),
            problems: Vec::new(),
            checks: BTreeMap::new(),
            keeps: HashSet::new(),
        };
        let source = Source::markdown(name, text);
        match Outline::parse(&source) {
            Ok(outline) => plan.read(&source, &outline, criteria),
            Err(problem) => plan.problems.push(*problem),
        }
        plan
    }

    pub fn of(issue: &crate::Issue, name: &str, text: &str) -> Self {
        Self::parse(
            name,
            text,
            &issue
                .criteria
                .iter()
                .map(|placed| placed.criterion.id)
                .collect::<Vec<_>>(),
        )
    }

    /// Whether a task names the path under Target Files.
    pub fn lists(&self, path: &str) -> bool {
        self.target_files()
            .any(|listed| diablo_base::globs::target_names(listed, path))
    }

    pub fn target_files(&self) -> impl Iterator<Item = &str> {
        self.stages
            .iter()
            .flat_map(|stage| &stage.target_files)
            .map(String::as_str)
    }

    fn read(&mut self, source: &Source, outline: &Outline, criteria: &[CriterionId]) {
        let lines: Vec<_> = source
            .lines()
            .filter(|(at, line)| outline.verbatim_on(*at, line).is_none_or(is_text))
            .collect();
        let within = |body: &Range<usize>| {
            &lines[lines.partition_point(|(at, _)| *at < body.start)
                ..lines.partition_point(|(at, _)| *at < body.end)]
        };

        let (mut mentioned, mut keys, mut headings) =
            (HashSet::new(), HashSet::new(), HashSet::new());
        for (heading, body) in parts(outline, source.text.len()) {
            let span = source.rest_of_line(heading.span.start);
            headings.insert(source.line_at(span.start));
            let Some(title) = stage_title(heading) else {
                self.read_checks(source, outline, &body, criteria);
                continue;
            };

            if self.stages.len()
                >= MAX_STAGES + usize::from(title.eq_ignore_ascii_case("verification"))
            {
                let message = format!("a plan holds at most {MAX_STAGES} stages. Split the issue.");
                return self
                    .problems
                    .push(source.error("too-many-stages", span, message));
            }

            let is_task = |(_, line): &(usize, &str)| {
                pattern!(r"(?i)^[\s#*_+`\\\[\]x0-9.)-]*T-?[0-9]+").is_match(line)
            };
            if !within(&body).iter().any(is_task) && !title.eq_ignore_ascii_case("verification") {
                let message = "this stage has no task. Add one that starts with `[T-001] - Title`.";
                self.problems
                    .push(source.error("stage-no-task", span.clone(), message));
            }

            let words = &source.text[body.clone()];
            mentioned.extend(CriterionId::mentions_among(words, criteria).map(|(_, id)| id));
            let mut key = fingerprint(&format!(
                "{title}\n{}",
                squeeze(words).trim_end_matches([' ', '-', '*', '_'])
            ));
            while !keys.insert(key.clone()) {
                key = fingerprint(&key);
            }

            self.stages.push(Stage {
                title,
                span,
                key: StageKey::new(key),
                target_files: target_files(within(&body)),
            });
        }

        self.stages
            .pop_if(|last| last.title.eq_ignore_ascii_case("verification"));
        self.find_lost_stages(source, outline, &headings);
        self.read_comments(source, &lines);
        self.problems.extend(unknown_dependencies(source, &lines));

        if self.stages.is_empty() {
            let message =
                "the plan has no stage to build. Add one that starts with `## Stage 1 - Title`.";
            return self
                .problems
                .push(source.error_at_top("plan-no-stages", message));
        }

        let uncovered = CriterionId::list(
            criteria
                .iter()
                .copied()
                .filter(|id| !mentioned.contains(id)),
        );
        if !uncovered.is_empty() {
            let message = format!(
                "no task mentions {uncovered}. Name each under a task's Acceptance Criterias."
            );
            self.problems
                .push(source.error_at_top("plan-uncovered", message).warning());
        }
    }

    /// Reads the body of a `Checks` heading. Two checks for one criterion must both pass.
    fn read_checks(
        &mut self,
        source: &Source,
        outline: &Outline,
        body: &Range<usize>,
        criteria: &[CriterionId],
    ) {
        let known: HashSet<_> = criteria.iter().collect();
        for (span, _) in outline
            .verbatim
            .iter()
            .filter(|(span, kind)| body.contains(&span.start) && *kind != Verbatim::Comment)
        {
            let message = "a check in a code block is not run. Write it as: - AC-001: `command`";
            self.problems.push(
                source
                    .error("plan-no-check", source.rest_of_line(span.start), message)
                    .warning(),
            );
        }

        for block in outline
            .blocks
            .iter()
            .filter(|block| body.contains(&block.span.start))
        {
            let names_id = |text: &str| {
                let numbered = CriterionId::mentions(text)
                    .next()
                    .filter(|(at, _)| at.start < 8);
                numbered
                    .map(|(_, id)| id)
                    .or_else(|| Some(CriterionId::leading(text, criteria)?.0))
            };
            for lines in block
                .lines
                .chunk_by(|_, next| names_id(&next.text).is_none())
            {
                let Some(id) = names_id(&lines[0].text) else {
                    continue;
                };

                let error = |code, message: String| {
                    source.error(code, source.rest_of_line(lines[0].offset), message)
                };
                let problem = match only_command(lines) {
                    _ if gives_no_command(lines) => error(
                        "plan-no-check",
                        format!("{id} has no command in backticks, so it gets no check."),
                    )
                    .warning(),
                    None => error(
                        "plan-bad-check",
                        format!("write the check as one command: - {id}: `command`"),
                    ),
                    Some(command) => {
                        if !known.is_empty() && !known.contains(&id) {
                            self.problems.push(
                                error("plan-unknown-id", format!("the issue has no {id}."))
                                    .warning(),
                            );
                        }
                        self.keeps
                            .extend(super::remarks::says_keeps(&lines[0].text).then_some(id));
                        let both =
                            |first: &mut String| *first = format!("({first}) && ({command})");
                        self.checks.entry(id).and_modify(both).or_insert(command);
                        continue;
                    }
                };

                self.problems.push(problem);
            }
        }
    }

    /// A stage heading that markdown does not see as one would fold two stages into one,
    /// or hide the rest.
    fn find_lost_stages(&mut self, source: &Source, outline: &Outline, headings: &HashSet<u32>) {
        for (number, (offset, line)) in (1..).zip(source.lines()) {
            let is_example = matches!(
                outline.verbatim_on(offset, line),
                Some(Verbatim::Fence | Verbatim::Comment)
            );
            let looks_like_one =
                pattern!(r"(?i)^\s*#+\s*[*_]*stage\s*[0-9]+[*_]*\s*(?:[:.–—-]|$)").is_match(line);
            if looks_like_one && !is_example && !headings.contains(&number) {
                let message = "this is not read as a stage. \
                     Write `## Stage N - Title`, outside any list or open fence.";
                self.problems.push(source.error(
                    "stage-malformed",
                    offset..offset + line.len(),
                    message,
                ));
            }
        }
    }

    /// A comment is about the nearest line of text above it.
    fn read_comments(&mut self, source: &Source, lines: &[(usize, &str)]) {
        let mut above = "the top of the plan";
        for (offset, line) in lines {
            match line.trim().strip_prefix(">>") {
                Some(comment) => {
                    let end = source.normal[*offset..]
                        .find('\n')
                        .map_or(source.text.len(), |at| offset + at + 1);
                    let message = format!("On \"{}\": {}", headline(above, 200), comment.trim());
                    self.comments.push(Comment {
                        span: *offset..end,
                        message,
                    });
                }
                None if !line.trim().is_empty() => above = line,
                None => {}
            }
        }
    }
}

fn unknown_dependencies(source: &Source, lines: &[(usize, &str)]) -> Vec<Problem> {
    let task = pattern!(r"(?i)^[\s#*_+`\\\[\]x0-9.)-]*T-?0*([0-9]+)");
    let tasks: HashSet<_> = lines
        .iter()
        .filter_map(|(_, line)| Some(task.captures(line)?.get(1)?.as_str()))
        .collect();

    let listing = lines
        .iter()
        .filter(|(_, line)| pattern!(r"(?i)^[\s*_+-]*depend\w*[^:]{0,8}:").is_match(line));
    let named = listing.flat_map(|(offset, line)| {
        pattern!(r"(?i)\bT-?0*([0-9]+)")
            .captures_iter(line)
            .map(move |found| (offset, found))
    });
    let unknown = named
        .filter(|(_, found)| !tasks.contains(&found[1]))
        .map(|(offset, found)| {
            let message = format!(
                "the plan has no task {}. Name one that it has, or write None.",
                &found[0]
            );
            let span = offset + found.get_match().start()..offset + found.get_match().end();
            source.error("plan-unknown-task", span, message).warning()
        });
    unknown.collect()
}

/// Backticks may hold only the name of a file for a person to read.
fn gives_no_command(lines: &[Line]) -> bool {
    let prose = joined(lines)
        .split('`')
        .step_by(2)
        .collect::<Vec<_>>()
        .join(" ");
    let declines =
        pattern!(r"(?i)\bno (?:\w+ )?(?:check|command)\b|: (?:none|n/a)\b|\bmanual|\bby hand\b")
            .is_match(&prose);
    let mut spans = lines.iter().flat_map(|line| &line.code_spans);
    spans.all(|span| {
        pattern!(r"^\S+\.(?:md|txt|rst|html|json)$").is_match(span)
            || (declines && !span.contains(' '))
    })
}

fn is_text(kind: Verbatim) -> bool {
    kind == Verbatim::Indented
}

/// None unless the heading reads `Stage N`. With no title, that is its title.
fn stage_title(heading: &Block) -> Option<String> {
    let text = heading.text();
    let found = pattern!(r"(?i)^[^a-z]*stage\s*([0-9]+)(?:[\s:.)–—-]+(.*))?$").captures(&text)?;
    let title = found
        .get(2)
        .map(|title| title.as_str())
        .filter(|title| !title.is_empty());
    Some(title.map_or_else(
        || format!("Stage {}", &found[1]),
        |title| headline(title, 120),
    ))
}

/// Each stage or `Checks` heading with its body,
/// which runs to the next of them or to a heading as high.
fn parts(outline: &Outline, end: usize) -> Vec<(&Block, Range<usize>)> {
    let mut parts: Vec<(&Block, Range<usize>)> = Vec::new();
    let mut open_level = None;
    for block in outline.blocks.iter().filter(|block| !block.quoted) {
        let Kind::Heading(level) = block.kind else {
            continue;
        };

        let title = block.text();
        let is_checks = pattern!(r"(?i)^checks\s*(?:\(.*\))?:?$").is_match(&title);
        // `### Stage 1 notes` under a stage is part of that stage.
        let is_aside = open_level.is_some_and(|open| level > open)
            && !pattern!(r"[0-9]\s*(?:[:.–—-]|$)").is_match(&title);
        let is_part = is_checks || (stage_title(block).is_some() && !is_aside);
        let is_task = pattern!(r"(?i)^\[?T-?[0-9]+").is_match(&title);

        if let Some((_, body)) = parts.last_mut()
            && open_level
                .take_if(|open| is_part || (level <= *open && !is_task))
                .is_some()
        {
            body.end = block.span.start;
        }

        if is_part {
            open_level = Some(level);
            parts.push((block, block.span.end..end));
        }
    }

    parts
}

/// Read from the source, because markdown would take `__init__.py` for bold text.
fn target_files(lines: &[(usize, &str)]) -> Vec<String> {
    let label = pattern!(r"(?i)^[\s*_+-]*target files?[*_\s]*:(?:\*\*|__)?(.*)");
    let other_field =
        pattern!(r"(?i)^[\s#*_+\[-]*(?:objective|dependenc|acceptance crit|T-?[0-9]+\])|^\S.*:|^#");

    let mut files = Vec::new();
    let mut listing = false;
    for (_, line) in lines {
        let labelled = label.captures(line).and_then(|found| found.get(1));
        listing = labelled.is_some() || (listing && !other_field.is_match(line));
        if !listing {
            continue;
        }

        let list = labelled.map_or(*line, |value| value.as_str());
        let list = pattern!(r"^\s*(?:[-*+]|[0-9]+[.)])\s|\s\([^)]*\)|\s[–—-]\s[^;]*")
            .replace_all(list, "");
        let list = pattern!(r"\s(?:and|&)\s").replace_all(&list, ", ");

        for found in pattern!(r"`([^`]+)`|([^,;`]+)").captures_iter(&list) {
            let path = found
                .get(1)
                .or(found.get(2))
                .map_or("", |path| path.as_str())
                .trim();
            let path = pattern!(r"^[A-Za-z* ]+:\**\s+").replace(path, "");
            let path = path
                .strip_prefix("**")
                .and_then(|path| path.strip_suffix("**"))
                .unwrap_or(&path);
            let path = path
                .trim_end_matches('.')
                .replace("\\_", "_")
                .replace('\\', "/");

            files.extend(
                Some(path.trim_start_matches("./").to_owned()).filter(|path| !path.is_empty()),
            );
        }
    }

    files
}
