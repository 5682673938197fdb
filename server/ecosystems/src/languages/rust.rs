use super::table::{
    ANY_TYPE, C_LIKE, Code, Definitions, Errors, Language, Paths, Probes, Switch, Tests, Wrong,
};

pub(super) const RUST: Language = Language {
    extensions: "rs",
    interpreter: "",
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    paths: Paths {
        test_cases: r"(?:^|/)tests/[^/]*\.rs$",
        ..Paths::NONE
    },
    definitions: Definitions {
        functions: "function_item",
        suites: "mod_item",
        others: "const_item static_item struct_item enum_item type_item trait_item",
        titled: "",
        attributes: "attribute_item",
        wrappers: "",
        imported: "",
    },
    code: Code {
        untouched: "line_comment block_comment use_declaration attribute_item inner_attribute_item \
                    extern_crate_declaration array_type type_arguments extern_modifier \
                    macro_definition",
        quiet_calls: r"\A(?: debug | info | warn | error | trace | eprint | eprintln | dbg
            | debug_assert\w* | cfg | include\w* | env | unreachable )!",
        result_type: "return_type",
        returns: "return_expression",
        tails: "block if_expression else_clause match_expression match_block match_arm \
                unsafe_block expression_statement",
        choices: "match_block",
        branches: "if_expression while_expression match_pattern",
        inverted: "",
        binary: "binary_expression compound_assignment_expr",
        calls: "call_expression macro_invocation",
        droppable: "expression_statement",
        bodies: "",
        bindings: "",
        subscripts: "index_expression field_expression",
        numbers: "integer_literal float_literal",
        strings: "string_literal raw_string_literal",
    },
    wrong: Wrong {
        conditions: C_LIKE,
        no_statement: "",
        values: &[
            (r"^bool$", "!($)"),
            (r"^[iu](?:[0-9]+|size)$", "($) + 1"),
            (r"^f(?:32|64)$", "($) + 1.0"),
            (r"^String$", "String::new()"),
            (r"^&(?:'\w+\ )?str$", "\"\""),
            (r"^Option<", "None"),
            (r"Ordering$", "($).reverse()"),
            (r"Result$|Result<\(\)", "Ok(())"),
            (r"Result<", "Ok(Default::default())"),
            (r"^(?:Vec|\w*Map|\w*Set|\()", "Default::default()"),
            (ANY_TYPE, "Default::default()"),
        ],
        blank: r"::(?:new|default)\(\)$",
        shapes: &[("parenthesized_expression", "inner")],
        absent: r"^![\w.]+$ | is_empty\(",
        present: "",
        nothing: None,
        handler: None,
    },
    tests: Tests {
        assertions: r"\b(?:panic|unreachable)! | should_panic | \.unwrap\w*\( | \?[;.)]",
        inline: r"\A\#\[(?: cfg\((?:all\()?test\b | (?:\w+::)?(?:rs)?test\b | bench\b )",
        skips: r"\#!?\[(?:ignore|should_panic|cfg) | \breturn\s*Ok\(\(\)\)\s*;?\s*\}?$",
        always_skips: r"^(?:\#\[.*\])?\#\[ignore\b",
        tables: "array_expression",
    },
    errors: Errors {
        unbuilt: r"^error:\ could\ not\ compile",
        asserted: r"^assertion\ .*failed | panicked\ at\ (?:\S*/)?tests/",
        ill_typed: "",
        while_loading: "",
    },
    probes: Some(Probes {
        blocks: "block",
        mark: include_str!("../../hooks/probe.rs.in").trim_ascii_end(),
        fail: "assert!(::core::hint::black_box(false));",
        import: None,
        forbidden_in: r"\A[^({]*\bconst\ ",
        remembers: "",
        parameters: "",
        switch: Some(Switch {
            before: include_str!("../../hooks/switch.rs.in"),
            case: "#[allow(warnings)] NUMBER => ",
            between: ",\n",
            otherwise: "_ => ",
            after: " } }",
        }),
    }),
};
