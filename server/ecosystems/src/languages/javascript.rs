use super::table::{Code, Definitions, Errors, Language, Paths, Probes, Tests, Wrong};

pub(super) const JAVASCRIPT: Language = Language {
    extensions: "js mjs cjs jsx",
    interpreter: "node",
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    paths: Paths {
        test_cases: r"(?:^|/)(?:test|__tests__)/[^/]*\.[cm]?[jt]sx?$",
        test_helpers: r"(?:^|/)(?:__tests__|__snapshots__)/",
        generated: r"(?:^|/)node_modules/ | \.(?:min\.\w+|map|snap|d\.[cm]?ts)$",
    },
    definitions: Definitions {
        functions: "function_declaration function_expression arrow_function method_definition \
                    generator_function_declaration",
        suites: "class_declaration",
        others: "variable_declarator type_alias_declaration interface_declaration enum_declaration",
        titled: r"\A(?: (?:(?:t|tap|Deno|QUnit)\.)?test | (?:test\.)?describe | it | context | suite )
                  (?:\.each\((?s:.*)\) | \.concurrent | \.serial)?\z",
        attributes: "decorator",
        wrappers: "variable_declarator lexical_declaration variable_declaration export_statement \
                   expression_statement",
        imported: r"\brequire\(",
    },
    code: Code {
        untouched: "comment import_statement export_clause type_annotation type_arguments \
                    decorator type_alias_declaration interface_declaration ambient_declaration \
                    literal_type",
        quiet_calls: r"\A(?:(?:require|import)\( | console\.)",
        result_type: "return_type",
        returns: "return_statement",
        tails: "",
        choices: "",
        branches: "if_statement while_statement ternary_expression",
        inverted: "",
        binary: "binary_expression augmented_assignment_expression",
        calls: "call_expression",
        droppable: "expression_statement throw_statement break_statement continue_statement",
        bodies: "",
        bindings: "pair",
        subscripts: "subscript_expression",
        numbers: "number",
        strings: "string template_string",
    },
    wrong: Wrong {
        conditions: ["(!($))", "(false)", "(true)"],
        no_statement: ";",
        values: &[
            (r"^bool(?:ean)?$", "!($)"),
            (r"^number$", "($) + 1"),
            (r"^string$", "\"\""),
            (r"^list$|\[\]$|^Array<", "[]"),
            (r"^dict$", "({})"),
            (r"^unknown$|undefined", "new Object()"),
            (r"^unknown$|undefined", "undefined"),
        ],
        blank: "",
        shapes: &[
            ("true false", "bool"),
            ("array", "list"),
            ("object", "dict"),
            ("arrow_function new_expression", "other"),
            ("parenthesized_expression", "inner"),
        ],
        absent: r"===?\ (?:null|undefined)\b | ^\(?![\w.]+\)?$",
        present: r"!==?\ (?:null|undefined)\b | instanceof | typeof",
        nothing: Some("undefined"),
        handler: Some(("catch_clause", r"\Acatch", "{ throw new Error(); }")),
    },
    tests: Tests {
        assertions: r"\bthrow\b | \b(?:t|assert|should)\. | \w\(t[,)]
            | \s(?:ok|match|throws|rejects|fail|\w*[eE]qual)\( | \bexit\(",
        inline: r"\Aif\ \(import\.meta\.vitest",
        skips: r"\.(?:only|todo|fails|failing)\b | \b(?:only|todo):
            | \b(?:xit|xtest|xdescribe|fit|fdescribe)\(",
        always_skips: r"^(?:(?:test|it)\.(?:skip|todo)|xit|xtest)\(",
        tables: "array",
    },
    errors: Errors {
        unbuilt: r"^SyntaxError\b | \berror\ TS[0-9]+",
        asserted: r"AssertionError | ERR_ASSERTION | expect\((?:received|jest\.fn)",
        ill_typed: r"^\W*(?:Type|Reference)Error\b",
        while_loading: r"(?m)^\W*at\ (?:Object\.<anonymous>\ \(|file://)
            \S*/([^/\s]+?):[0-9]+:[0-9]+\)?$",
    },
    probes: Some(Probes {
        blocks: "program statement_block switch_case switch_default",
        mark: ";Function('try { const seen = (globalThis.diabloSeen ??= new Set()), test = \
               globalThis.__vitest_worker__?.filepath ?? globalThis.expect?.getState?.().testPath ?? \"\"; \
               if (!seen.has(\"MARK \" + test)) process.getBuiltinModule(\"fs\").appendFileSync(\"FOLDER/MARK\", test + \"\\\\n\"); \
               seen.add(\"MARK \" + test) } catch {}')();",
        fail: ";JSON.parse('');",
        import: None,
        forbidden_in: "",
        remembers: "",
        parameters: "formal_parameters",
        switch: None,
    }),
};
