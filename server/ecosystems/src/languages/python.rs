use super::table::{Code, Definitions, Errors, Language, Paths, Probes, Tests, Wrong};

pub(super) const PYTHON: Language = Language {
    extensions: "py",
    interpreter: "python",
    grammar: || tree_sitter_python::LANGUAGE.into(),
    paths: Paths {
        test_cases: "",
        test_helpers: r"(?:^|/)conftest\.py$",
        generated: r"_pb2\.py$",
    },
    definitions: Definitions {
        functions: "function_definition lambda",
        suites: "class_definition",
        others: "assignment",
        titled: "",
        attributes: "",
        wrappers: "decorated_definition expression_statement",
    },
    code: Code {
        untouched: "comment import_statement import_from_statement future_import_statement type \
                    assert_statement format_specifier type_alias_statement",
        quiet_calls: r"\A(?: __import__ | importlib\.\w+ | (?:\w+\.)?TypeVar )\(",
        result_type: "return_type",
        returns: "return_statement",
        tails: "",
        choices: "",
        branches: "if_statement elif_clause while_statement conditional_expression if_clause",
        inverted: "",
        binary: "binary_operator comparison_operator boolean_operator augmented_assignment",
        calls: "call",
        droppable: "expression_statement raise_statement break_statement continue_statement \
                    delete_statement",
        bodies: "",
        bindings: "assignment keyword_argument pair",
        subscripts: "subscript",
        numbers: "integer float",
        strings: "string",
    },
    wrong: Wrong {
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
            (r"^unknown$|None|Optional", "object()"),
            (r"^unknown$|None|Optional", "None"),
        ],
        shapes: &[
            ("true false not_operator comparison_operator", "bool"),
            ("concatenated_string", "string"),
            ("list list_comprehension", "list"),
            ("dictionary dictionary_comprehension", "dict"),
            ("tuple expression_list lambda", "other"),
            ("parenthesized_expression", "inner"),
        ],
        absent: r"is\ None\b | ^\(?not\ [\w.]+\)?$ | \bnot\ in\b | len\(\S+\)\ ==\ 0",
        present: r"is\ not\ None\b | isinstance | hasattr",
        nothing: Some("None"),
        handler: Some((
            "except_clause",
            r"\Aexcept\ *(?:(?:Base)?Exception(?:\ +as\ +\w+)?\ *)?:",
            "raise",
        )),
    },
    tests: Tests {
        assertions: r"\b(?:assert|raise)\b
            | \b(?:exit|fail\w*|raises|warns|deprecated_call|snapshot\w*)\(",
        inline: "",
        skips: r"(?i:xfail|expectedFailure) | __test__ | \breturn\s*None$",
        always_skips: r"^@(?:pytest\.mark|unittest)\.skip\b",
    },
    errors: Errors {
        unbuilt: r"^(?:Syntax|Indentation)Error\b | ^(?:E\ +)?(?:Import|ModuleNotFound)Error\b",
        asserted: r"AssertionError",
        ill_typed: r"^\W*(?:E\ +)?(?:Type|Attribute|Name|UnboundLocal)Error\b",
        while_loading: r#"\bimport\ .*\n (?:[\ ~^]*\n)?
            \s*File\ "(?:[^"]*/)?([^"/]+)",\ line\ [0-9]+,\ in\ <module>"#,
    },
    probes: Some(Probes {
        blocks: "module block",
        mark: "hasattr(__import__('sys'), 'diablo_mark') or __import__('runpy').run_path('FOLDER/probe.py'); \
               __import__('sys').diablo_mark('FOLDER/MARK')",
        fail: "1 / 0",
        import: None,
        forbidden_in: "",
        remembers: r"(?m)^\ *(?:@\S*(?:cache|memo) | global\ ) | (?i:_cache\b)",
        parameters: "",
        switch: None,
    }),
};
