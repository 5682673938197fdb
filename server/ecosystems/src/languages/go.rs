use super::table::{
    ANY_TYPE, C_LIKE, Code, Definitions, Errors, Language, Paths, Probes, Tests, Wrong,
};

pub(super) const GO: Language = Language {
    extensions: "go",
    interpreter: "",
    grammar: || tree_sitter_go::LANGUAGE.into(),
    paths: Paths {
        generated: r"go\.sum$ | \.pb\.go$",
        ..Paths::NONE
    },
    definitions: Definitions {
        functions: "function_declaration method_declaration func_literal",
        suites: "",
        others: "const_spec var_spec type_spec",
        titled: "",
        attributes: "",
        wrappers: "const_declaration var_declaration type_declaration",
        imported: "",
    },
    code: Code {
        untouched: "comment import_declaration type_declaration array_type",
        quiet_calls: "",
        result_type: "result",
        returns: "return_statement",
        tails: "",
        choices: "",
        branches: "if_statement",
        inverted: "",
        binary: "binary_expression assignment_statement",
        calls: "call_expression",
        droppable: "expression_statement assignment_statement inc_statement dec_statement \
                    break_statement continue_statement fallthrough_statement",
        bodies: "",
        bindings: "",
        subscripts: "index_expression",
        numbers: "int_literal float_literal",
        strings: "interpreted_string_literal raw_string_literal",
    },
    wrong: Wrong {
        conditions: C_LIKE,
        no_statement: "",
        // An unused variable does not compile, so these keep the expression.
        values: &[
            (r"^bool$", "!($)"),
            (r"^(?:u?int|float)[0-9]*$|^time\.Duration$", "($) + 1"),
            (r"^string$", "($)[:0]"),
            (r"^\[\]", "($)[:0]"),
            (ANY_TYPE, "func(TYPE) TYPE { return *new(TYPE) }($)"),
            (r"^error$", "func(error) error { return nil }($)"),
        ],
        blank: "",
        shapes: &[("parenthesized_expression", "inner")],
        absent: r"==\ nil\b | ^![\w.]+$ | len\(\S+\)\ ==\ 0",
        present: r"!=\ nil\b",
        nothing: None,
        handler: None,
    },
    tests: Tests {
        assertions: r"\.(?:Error|Fatal|Fail)\w*\( | \b(?:assert|require|is)\.[A-Z] | \bpanic\(
            | (?s:testing\.[TB].*\w\(\s*t[,)])",
        inline: "",
        skips: r"go:build",
        always_skips: "",
        tables: "literal_value",
    },
    errors: Errors {
        unbuilt: r"\[(?:build|setup)\ failed\]",
        asserted: r"^\s+\S+_test\.go:[0-9]+:\ .*\n(?:.*\n)*?(?:---\ FAIL|FAIL\n)",
        ill_typed: r"^panic:\ ",
        while_loading: r"\.init(?:\.[0-9]+)?\(\)\n",
    },
    probes: Some(Probes {
        blocks: "block statement_list",
        mark: "_ = diabloOS.Mkdir(\"FOLDER/MARK\", 0o700);",
        fail: "diabloOS.Exit(1);",
        import: Some(("package_clause", "; import diabloOS \"os\"")),
        forbidden_in: "",
        remembers: "",
        parameters: "",
        switch: None,
    }),
};
