//! What each language calls the things that are made wrong. A new language is one more table here.

/// Names are tree-sitter's kinds of node, in lists parted by spaces. In a template, `$` stands for
/// the original expression.
pub(super) struct Language {
    pub extensions: &'static str,
    /// A file with no extension is of this language if its `#!` line matches.
    pub interpreters: &'static str,
    pub grammar: fn() -> tree_sitter::Language,
    /// Nothing inside these is changed.
    pub untouched: &'static str,
    pub functions: &'static str,
    /// The field of a function that holds the type of its result.
    pub result_type: &'static str,
    pub returns: &'static str,
    /// A function's result may be its last expression, through these.
    pub tails: &'static str,
    /// Those with a field `condition`.
    pub branches: &'static str,
    pub binary: &'static str,
    pub calls: &'static str,
    pub droppable: &'static str,
    /// Those whose `value` or `right` is stored under a name.
    pub bindings: &'static str,
    pub subscripts: &'static str,
    pub numbers: &'static str,
    pub strings: &'static str,
    /// Templates for a condition's opposite, for never and for always.
    pub conditions: [&'static str; 3],
    /// What stands in for a dropped statement.
    pub no_statement: &'static str,
    /// A pattern over a declared type, or else over an expression's shape, and a template for a
    /// wrong value of that type. Each that matches is tried, so `.` is a last resort.
    pub values: &'static [(&'static str, &'static str)],
    /// A wrong type is found only when the line runs, so an edit that may make one is left out.
    pub dynamic: bool,
    /// A pattern for the ways in which a test fails on purpose, beside helpers named for that.
    pub assertions: &'static str,
}

const C_LIKE: [&str; 3] = ["!($)", "false && ($)", "true || ($)"];

const RUST: Language = Language {
    extensions: "rs",
    interpreters: "",
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    untouched: "line_comment block_comment use_declaration attribute_item inner_attribute_item \
                extern_crate_declaration array_type type_arguments extern_modifier macro_definition",
    functions: "function_item",
    result_type: "return_type",
    returns: "return_expression",
    tails: "block if_expression else_clause match_expression match_block match_arm unsafe_block \
            expression_statement",
    branches: "if_expression while_expression match_pattern",
    binary: "binary_expression compound_assignment_expr",
    calls: "call_expression macro_invocation",
    droppable: "expression_statement",
    bindings: "",
    subscripts: "index_expression field_expression",
    numbers: "integer_literal float_literal",
    strings: "string_literal raw_string_literal",
    conditions: C_LIKE,
    no_statement: "",
    values: &[
        (r"^bool$", "!($)"),
        (r"^[iu](?:[0-9]+|size)$", "($) + 1"),
        (r"^f(?:32|64)$", "($) + 1.0"),
        (r"^String$", "String::new()"),
        (r"^&(?:'\w+ )?str$", "\"\""),
        (r"^Option<", "None"),
        (r"Ordering$", "($).reverse()"),
        (r"Result$|Result<\(\)", "Ok(())"),
        (r"Result<", "Ok(Default::default())"),
        (r"^(?:Vec|\w*Map|\w*Set|\()", "Default::default()"),
    ],
    dynamic: false,
    assertions: r"\b(?:panic|unreachable)!|should_panic|\.unwrap\w*\(|\?[;.)]",
};

const PYTHON: Language = Language {
    extensions: "py",
    interpreters: "python",
    grammar: || tree_sitter_python::LANGUAGE.into(),
    untouched: "comment import_statement import_from_statement future_import_statement type \
                assert_statement format_specifier type_alias_statement",
    functions: "function_definition lambda",
    result_type: "return_type",
    returns: "return_statement",
    tails: "",
    branches: "if_statement elif_clause while_statement conditional_expression if_clause",
    binary: "binary_operator comparison_operator boolean_operator augmented_assignment",
    calls: "call",
    droppable: "expression_statement raise_statement break_statement continue_statement \
                delete_statement",
    bindings: "assignment keyword_argument pair",
    subscripts: "subscript",
    numbers: "integer float",
    strings: "string",
    conditions: ["not ($)", "False", "True"],
    no_statement: "pass",
    values: &[
        (r"^bool$", "not ($)"),
        (r"^(?:int|float|number)$", "($) + 1"),
        (r"^str(?:ing)?$", "\"\""),
        (r"(?i)^(?:\w+\.)?(?:list|sequence|iterable)\b", "[]"),
        (r"(?i)^(?:\w+\.)?(?:dict|mapping)\b", "{}"),
        (r"^(?:\w+\.)*Iterator\b", "iter([])"),
        (r"(?i)^(?:\w+\.)?set\b", "set()"),
        (r"^bytes$", "b\"\""),
        (r"^unknown$|None|Optional", "None"),
    ],
    dynamic: true,
    assertions: r"\b(?:assert|raise)\b|\b(?:exit|fail\w*|raises|warns|deprecated_call|snapshot\w*)\(",
};

const JAVASCRIPT: Language = Language {
    extensions: "js mjs cjs jsx",
    interpreters: "node",
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    untouched: "comment import_statement export_clause type_annotation type_arguments decorator \
                type_alias_declaration interface_declaration ambient_declaration literal_type",
    functions: "function_declaration function_expression arrow_function method_definition \
                generator_function_declaration",
    result_type: "return_type",
    returns: "return_statement",
    tails: "",
    branches: "if_statement while_statement ternary_expression",
    binary: "binary_expression augmented_assignment_expression",
    calls: "call_expression",
    droppable: "expression_statement throw_statement break_statement continue_statement",
    bindings: "pair",
    subscripts: "subscript_expression",
    numbers: "number",
    strings: "string template_string",
    conditions: ["(!($))", "(false)", "(true)"],
    no_statement: ";",
    values: &[
        (r"^bool(?:ean)?$", "!($)"),
        (r"^number$", "($) + 1"),
        (r"^string$", "\"\""),
        (r"^list$|\[\]$|^Array<", "[]"),
        (r"^dict$", "({})"),
        (r"^unknown$|undefined", "undefined"),
    ],
    dynamic: true,
    assertions: r"\bthrow\b|\b(?:t|assert|should)\.|\w\(t[,)]|\s(?:ok|match|throws|rejects|fail|\w*[eE]qual)\(|\bexit\(",
};

const TYPESCRIPT: Language = Language {
    extensions: "ts mts cts",
    interpreters: "",
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

const TSX: Language = Language {
    extensions: "tsx",
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    ..TYPESCRIPT
};

const GO: Language = Language {
    extensions: "go",
    interpreters: "",
    grammar: || tree_sitter_go::LANGUAGE.into(),
    untouched: "comment import_declaration type_declaration array_type",
    functions: "function_declaration method_declaration func_literal",
    result_type: "result",
    returns: "return_statement",
    tails: "",
    branches: "if_statement",
    binary: "binary_expression assignment_statement",
    calls: "call_expression",
    droppable: "expression_statement assignment_statement inc_statement dec_statement \
                break_statement continue_statement fallthrough_statement",
    bindings: "",
    subscripts: "index_expression",
    numbers: "int_literal float_literal",
    strings: "interpreted_string_literal raw_string_literal",
    conditions: C_LIKE,
    no_statement: "",
    // An unused variable does not compile, so these keep the expression.
    values: &[
        (r"^bool$", "!($)"),
        (r"^(?:u?int|float)[0-9]*$|^time\.Duration$", "($) + 1"),
        (r"^string$", "($)[:0]"),
        (r"^\[\]", "($)[:0]"),
        (r"^error$", "func(error) error { return nil }($)"),
    ],
    dynamic: false,
    assertions: r"\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require|is)\.[A-Z]|\bpanic\(|(?s:testing\.[TB].*\w\(\s*t[,)])",
};

const JAVA: Language = Language {
    extensions: "java",
    interpreters: "",
    grammar: || tree_sitter_java::LANGUAGE.into(),
    untouched: "line_comment block_comment import_declaration package_declaration annotation \
                assert_statement",
    functions: "method_declaration constructor_declaration lambda_expression",
    result_type: "type",
    returns: "return_statement",
    tails: "",
    branches: "if_statement while_statement ternary_expression",
    binary: "binary_expression assignment_expression",
    calls: "method_invocation",
    droppable: "expression_statement throw_statement break_statement continue_statement",
    bindings: "",
    subscripts: "array_access",
    numbers: "decimal_integer_literal decimal_floating_point_literal",
    strings: "string_literal",
    conditions: ["(!($))", "(false && ($))", "(true || ($))"],
    no_statement: ";",
    values: &[
        (r"(?i)^boolean$", "!($)"),
        (r"(?i)^(?:int|integer|long|double|float)$", "($) + 1"),
        (r"^String$", "\"\""),
        (r"^Optional<", "java.util.Optional.empty()"),
        (r"^(?:List|Collection)<", "new java.util.ArrayList<>()"),
        (r"^Map<", "new java.util.HashMap<>()"),
    ],
    dynamic: false,
    assertions: r"\b(?:assert|throw)\b|\bfail\(|@Test\(",
};

const SHELL: Language = Language {
    extensions: "sh bash",
    interpreters: "sh",
    grammar: || tree_sitter_bash::LANGUAGE.into(),
    untouched: "comment file_redirect command_name expansion",
    functions: "function_definition",
    result_type: "",
    returns: "",
    tails: "",
    branches: "if_statement elif_clause while_statement",
    binary: "binary_expression list",
    calls: "command redirected_statement",
    droppable: "command",
    bindings: "",
    subscripts: "subscript",
    numbers: "number",
    strings: "string raw_string",
    conditions: ["! $", "false", "true"],
    no_statement: ":",
    values: &[],
    dynamic: false,
    // Any command may be one.
    assertions: ".",
};

const ALL: [&Language; 8] = [
    &RUST,
    &PYTHON,
    &JAVASCRIPT,
    &TYPESCRIPT,
    &TSX,
    &GO,
    &JAVA,
    &SHELL,
];

/// Whether a list parted by spaces has the name.
pub(super) fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

impl Language {
    pub fn of(path: &str, text: &str) -> Option<&'static Self> {
        let name = path.rsplit('/').next()?;
        let shebang = pattern!(r"\A#!.*?(python|node|sh)[0-9.]*(?:\s|$)").captures(text);

        ALL.into_iter()
            .find(|language| match (name.rsplit_once('.'), &shebang) {
                (Some((_, extension)), _) => lists(language.extensions, extension),
                (None, Some(found)) => language.interpreters == &found[1],
                (None, None) => false,
            })
    }
}
