//! Probes: statements that are put before changed lines, to learn which tests run them.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::candidate::Candidate;
use super::changed_file::ChangedFile;
use crate::languages::table::Probes;
use crate::patterns::{compiled, lists};
use crate::syntax::{Outline, Source, children};

/// What the folder of marks must hold before probes run.
pub const PROBE_HELPER: (&str, &str) = ("probe.py", include_str!("../../hooks/probe.py"));

/// One file, and where its probes go.
pub struct Probed<'a> {
    text: &'a str,
    table: Probes,
    /// For each version, the byte at which the statement around it starts.
    pub sites: Vec<Option<usize>>,
    /// The sites outside any function, which run only for the first test that loads the file.
    run_once: BTreeSet<usize>,
    import_at: Option<usize>,
}

/// Which tests ran a line.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Visitors {
    /// As the runner selects them.
    pub tests: BTreeSet<String>,
    /// Other tests may depend on what it did, as when a shared fixture ran it.
    pub is_shared: bool,
    /// It ran outside any known test, as it does while a file is loaded.
    pub has_strangers: bool,
}

impl<'a> Probed<'a> {
    /// None for a language that takes no probes.
    pub fn of<'v>(
        file: &'a ChangedFile,
        versions: impl Iterator<Item = &'v Candidate>,
    ) -> Option<Self> {
        let source = Source::parse(&file.path, &file.after).filter(Source::is_sound)?;
        let (table, outline) = (source.language.probes?, source.outline());
        let root = outline.nodes[0];

        let mut run_once = BTreeSet::new();
        let sites = versions.map(|version| {
            let (span, _) = version.edit.as_ref()?;
            let edited = &file.after[span.clone()];
            let start = span.end - edited.trim_start().len();
            let node = root.descendant_for_byte_range(start, start + edited.trim().len())?;
            let (site, is_in_a_function) = statement_around(node, &outline, &table)?;
            run_once.extend((!is_in_a_function).then_some(site));
            Some(site)
        });
        let importing =
            |(kind, _): (&str, _)| children(root).into_iter().find(|node| node.kind() == kind);
        Some(Self {
            text: &file.after,
            sites: sites.collect(),
            run_once,
            import_at: table.import.and_then(importing).map(|node| node.end_byte()),
            table,
        })
    }

    /// The file, with probes that each make the file or folder `folder/mark(site)`.
    pub fn marking(&self, folder: &str, mark: impl Fn(usize) -> String) -> String {
        self.with(|site| {
            self.table
                .mark
                .replace("MARK", &mark(site))
                .replace("FOLDER", folder)
        })
    }

    /// The file, with probes that fail whatever runs them.
    pub fn failing(&self) -> String {
        self.with(|_| self.table.fail.to_owned())
    }

    fn with(&self, probe: impl Fn(usize) -> String) -> String {
        let mut additions = BTreeMap::new();
        for site in self.sites.iter().flatten() {
            let line = &self.text[self.text[..*site].rfind('\n').map_or(0, |at| at + 1)..*site];
            let after = if line.trim().is_empty() {
                format!("\n{line}")
            } else {
                " ".into()
            };
            additions.insert(*site, probe(*site) + &after);
        }
        let import = self
            .import_at
            .zip(self.table.import)
            .filter(|_| !additions.is_empty());
        additions.extend(import.map(|(at, (_, text))| (at, text.to_owned())));

        let (mut whole, mut done) = (String::new(), 0);
        for (at, addition) in additions {
            whole += &self.text[done..at];
            whole += &addition;
            done = at;
        }
        whole + &self.text[done..]
    }

    /// Reads what the probes wrote into a site's mark.
    pub fn visitors(&self, site: usize, mark: &str) -> Visitors {
        let mut found = Visitors {
            is_shared: self.run_once.contains(&site)
                || compiled(self.table.remembers).is_match(self.text),
            has_strangers: mark.is_empty(),
            ..Visitors::default()
        };
        for line in mark.lines() {
            let around = line
                .strip_suffix(" (setup)")
                .or(line.strip_suffix(" (teardown)"));
            found.is_shared |= around.is_some();
            match around.unwrap_or(line.trim_end_matches(" (call)")) {
                "" => found.has_strangers = true,
                test => drop(found.tests.insert(test.to_owned())),
            }
        }
        found
    }
}

/// The nearest that starts its line, and whether a function holds it. Whatever runs the node runs that too.
fn statement_around(node: Node, outline: &Outline, table: &Probes) -> Option<(usize, bool)> {
    let source = outline.source;
    let is_block = |node: Node| lists(table.blocks, node.kind());
    let parameters = outline
        .ancestors(node)
        .find(|one| one.kind() == table.parameters);
    let body = parameters.and_then(|one| outline.parent(one)?.child_by_field_name("body"));
    let node = body.filter(|body| is_block(*body)).unwrap_or(node);
    // A body that is replaced whole runs when its first statement does.
    let first = children(node).first().copied().filter(|_| is_block(node));
    let node = first.unwrap_or(node);

    let statement = [node]
        .into_iter()
        .chain(outline.ancestors(node))
        .find(|one| {
            let before = &source.text[..one.start_byte()];
            one.is_named()
                && outline.parent(*one).is_some_and(is_block)
                && !is_block(*one)
                && one.kind() != "case_clause"
                && before.trim_end_matches([' ', '\t']).ends_with('\n') | before.is_empty()
        })?;

    // A function or a constant that is declared there can be used without passing the probe.
    let is_declaration = pattern!("_item$|function_declaration$").is_match(statement.kind());
    let is_forbidden = match outline.function_around(statement) {
        Some(function) => compiled(table.forbidden_in).is_match(source.of(function)),
        None => !table.forbidden_in.is_empty(),
    };
    let start = outline
        .preamble(statement)
        .filter(|one| !crate::syntax::is_comment(*one))
        .last();
    let is_in_a_function = outline
        .ancestors(statement)
        .any(|one| source.is_function(one));
    (!is_declaration && !is_forbidden)
        .then(|| (start.unwrap_or(statement).start_byte(), is_in_a_function))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::wrong_versions::lines_of;

    #[test]
    fn probes_stand_before_statements_and_keep_the_syntax() {
        for (path, code, expected) in [
            (
                "a.py",
                "def f(x):\n    if x > 1: return 2\n    elif x:\n        return 3\n",
                2,
            ),
            ("a.js", "function f(x = 1) {\n  g()\n}\n", 1),
            ("a.py", "match x:\n    case 1:\n        f(2)\n", 2),
            (
                "a.ts",
                "function f(x: number) {\n  if (x > 1)\n    return 2\n  g(3)\n}\n",
                2,
            ),
            (
                "a.go",
                "package a\nfunc F(x int) int {\n\tswitch x {\n\tcase 1:\n\t\treturn 2\n\t}\n\treturn 3\n}\n",
                3,
            ),
            (
                "a.rs",
                "fn f(x: u8) -> u8 {\n    #[cfg(unix)]\n    g(1);\n    x + 1\n}\n",
                2,
            ),
            (
                "a.rs",
                "const fn f(x: u8) -> u8 {\n    x + 1\n}\nconst A: u8 = {\n    1\n};\n",
                0,
            ),
        ] {
            let file = Arc::new(ChangedFile::new(path.into(), None, code.into()));
            let lines = lines_of(&file, "").unwrap();
            let probed = Probed::of(&file, lines.iter().flat_map(|line| &line.versions)).unwrap();

            let text = probed.marking("/marks", |site| site.to_string());
            assert_eq!(
                BTreeSet::from_iter(probed.sites.iter().flatten()).len(),
                expected,
                "{text}"
            );
            for text in [text, probed.failing()] {
                assert!(Source::parse(path, &text).unwrap().is_sound(), "{text}");
            }
        }
    }
}
