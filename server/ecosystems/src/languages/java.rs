use super::table::{Code, Definitions, Errors, Language, Paths, Tests, Wrong};

pub(super) const JAVA: Language = Language {
    extensions: "java",
    interpreter: "",
    grammar: || tree_sitter_java::LANGUAGE.into(),
    paths: Paths {
        test_cases: r"(?:Tests?|Spec)\.java$",
        ..Paths::NONE
    },
    definitions: Definitions {
        functions: "method_declaration constructor_declaration lambda_expression",
        suites: "class_declaration",
        others: "interface_declaration enum_declaration record_declaration",
        titled: "",
        attributes: "",
        wrappers: "",
    },
    code: Code {
        untouched: "line_comment block_comment import_declaration package_declaration annotation \
                    assert_statement",
        quiet_calls: r"\ASystem\.err\.",
        result_type: "type",
        returns: "return_statement",
        tails: "",
        choices: "",
        branches: "if_statement while_statement ternary_expression",
        inverted: "",
        binary: "binary_expression assignment_expression",
        calls: "method_invocation",
        droppable: "expression_statement throw_statement break_statement continue_statement",
        bodies: "",
        bindings: "",
        subscripts: "array_access",
        numbers: "decimal_integer_literal decimal_floating_point_literal",
        strings: "string_literal",
    },
    wrong: Wrong {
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
        shapes: &[("parenthesized_expression", "inner")],
        absent: r"==\ null\b | ^\(?![\w.]+\)?$",
        present: r"!=\ null\b | instanceof",
        nothing: None,
        handler: Some((
            "catch_clause",
            r"\Acatch\ *\((?:final\ )?(?:Exception|Throwable|RuntimeException)\b",
            "{ throw new RuntimeException(); }",
        )),
    },
    tests: Tests {
        assertions: r"\b(?:assert|throw)\b | \bfail\( | @Test\(",
        inline: "",
        skips: r"@(?:Disabled|Ignore)",
        always_skips: "",
    },
    errors: Errors {
        unbuilt: r"\.java:[0-9]+:\ error:",
        asserted: r"Assertion(?:Failed)?Error",
        ill_typed: r"NullPointerException",
        while_loading: r"ExceptionInInitializerError",
    },
    probes: None,
};
