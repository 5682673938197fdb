//! What a language's file must say.

/// Names are tree-sitter's kinds of node, in lists parted by spaces. In a template, `$` stands for
/// the original expression.
#[derive(Clone, Copy)]
pub(crate) struct Language {
    pub extensions: &'static str,
    /// A file with no extension is of this language if its `#!` line names this.
    pub interpreter: &'static str,
    pub grammar: fn() -> tree_sitter::Language,
    pub paths: Paths,
    pub definitions: Definitions,
    pub code: Code,
    pub wrong: Wrong,
    pub tests: Tests,
    pub errors: Errors,
    /// None where no line can be watched, and every test must meet every version.
    pub probes: Option<Probes>,
}

/// Patterns over paths, beside those that all languages share.
#[derive(Clone, Copy)]
pub(crate) struct Paths {
    /// Files that hold tests.
    pub test_cases: &'static str,
    /// Their helpers and settings.
    pub test_helpers: &'static str,
    pub generated: &'static str,
}

/// What has a name.
#[derive(Clone, Copy)]
pub(crate) struct Definitions {
    pub functions: &'static str,
    /// Classes and modules, in which tests can stand.
    pub suites: &'static str,
    /// Types, constants and variables. They count at the top of a file.
    pub others: &'static str,
    /// A pattern for a function that takes a test's title, or a macro that takes its name.
    pub titled: &'static str,
    /// These belong to the definition that follows them.
    pub attributes: &'static str,
    /// These belong to the definition inside them.
    pub wrappers: &'static str,
    /// A pattern for a constant or a variable that is only an import.
    pub imported: &'static str,
}

/// What the code is made of.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    /// Nothing inside these is changed.
    pub untouched: &'static str,
    /// A pattern for the start of a call that only logs, loads or asserts.
    pub quiet_calls: &'static str,
    /// The field of a function that holds the type of its result.
    pub result_type: &'static str,
    pub returns: &'static str,
    /// A function's result may be its last expression, through these.
    pub tails: &'static str,
    /// Those among them in which each part can give the result.
    pub choices: &'static str,
    /// Those with a condition.
    pub branches: &'static str,
    /// Those among them that act when it is false.
    pub inverted: &'static str,
    pub binary: &'static str,
    pub calls: &'static str,
    pub droppable: &'static str,
    /// Where a language has no node for a statement, those whose parts are statements.
    pub bodies: &'static str,
    /// Those whose `value` or `right` is stored under a name.
    pub bindings: &'static str,
    pub subscripts: &'static str,
    pub numbers: &'static str,
    pub strings: &'static str,
}

/// How the code is made wrong.
#[derive(Clone, Copy)]
pub(crate) struct Wrong {
    /// Templates for a condition's opposite, for never and for always.
    pub conditions: [&'static str; 3],
    /// What stands in for a dropped statement.
    pub no_statement: &'static str,
    /// A pattern over a declared type, or else over an expression's shape, and a template for a
    /// wrong value of that type. Each that matches is tried.
    pub values: &'static [(&'static str, &'static str)],
    /// A pattern for a call that gives its type's blank value, which [`ANY_TYPE`] would only repeat.
    pub blank: &'static str,
    /// Kinds of expression, and the shape that they give. One whose shape is `inner` has its part's.
    pub shapes: &'static [(&'static str, &'static str)],
    /// Patterns for a condition that a value is missing, and for one that it is there.
    pub absent: &'static str,
    pub present: &'static str,
    /// Where a wrong type is found only as the line runs, the language's word for no value. An edit
    /// that may make a wrong type is then left out. Among `values`, it follows another value of no use.
    pub nothing: Option<&'static str>,
    /// The kind of an error's handler, a pattern for one that takes every error, and a body that raises.
    pub handler: Option<(&'static str, &'static str, &'static str)>,
}

/// Statements that are put before a line, to learn whether it runs.
#[derive(Clone, Copy)]
pub(crate) struct Probes {
    /// Those whose parts are statements.
    pub blocks: &'static str,
    /// Makes `FOLDER/MARK`, and where it can, adds the name of the running test to it.
    pub mark: &'static str,
    pub fail: &'static str,
    /// A kind of node at the top of a file, and the import that must follow it.
    pub import: Option<(&'static str, &'static str)>,
    /// A pattern for a function in which no probe compiles.
    pub forbidden_in: &'static str,
    /// A pattern for a file that may keep one test's result for the next.
    pub remembers: &'static str,
    /// The kind of node whose code runs at each call, though it stands before the function's body.
    pub parameters: &'static str,
    pub switch: Option<Switch>,
}

/// The text of a function's body that chooses among copies of itself, by the number in the file `SETTING`.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    /// This and `between` end their line.
    pub before: &'static str,
    /// Stands before the copy `NUMBER`.
    pub case: &'static str,
    pub between: &'static str,
    pub otherwise: &'static str,
    pub after: &'static str,
}

/// Patterns over the source of tests.
#[derive(Clone, Copy)]
pub(crate) struct Tests {
    /// The ways in which a test fails on purpose, beside helpers named for that.
    pub assertions: &'static str,
    /// An attribute, or the start of a node, that marks tests inside a source file.
    pub inline: &'static str,
    /// A line that can keep a test from running, or from failing.
    pub skips: &'static str,
    /// A test's first line, or an attribute, that keeps it from running whatever the conditions.
    pub always_skips: &'static str,
    /// The kinds of node, not a pattern, that hold a table of cases.
    pub tables: &'static str,
}

/// Patterns over a line of output.
#[derive(Clone, Copy)]
pub(crate) struct Errors {
    /// The compiler or the loader has refused the code.
    pub unbuilt: &'static str,
    pub asserted: &'static str,
    /// A value was missing, or of the wrong type.
    pub ill_typed: &'static str,
    /// A file failed at its top level while it was loaded. The first group, if any, is its name.
    pub while_loading: &'static str,
}

impl Paths {
    pub const NONE: Self = Self {
        test_cases: "",
        test_helpers: "",
        generated: "",
    };
}

pub(super) const C_LIKE: [&str; 3] = ["!($)", "false && ($)", "true || ($)"];

/// Marks the row of [`Wrong::values`] for a call whose declared type, `TYPE`, no other row fits.
pub(crate) const ANY_TYPE: &str = "^any type$";
