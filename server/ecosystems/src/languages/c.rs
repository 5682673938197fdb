use super::table::{Code, Definitions, Errors, Language, Paths, Tests, Wrong};

pub(super) const C: Language = Language {
    extensions: "c",
    interpreter: "",
    grammar: || tree_sitter_c::LANGUAGE.into(),
    paths: Paths {
        generated: r"\.pb\.(?:cc|h)$",
        ..Paths::NONE
    },
    definitions: Definitions {
        functions: "function_definition",
        suites: "",
        others: "struct_specifier enum_specifier type_definition preproc_def preproc_function_def",
        titled: r"\A(?:(?:TYPED_)?TEST(?:_[FP])?|TEST_CASE|SCENARIO|SECTION|BOOST_AUTO_TEST_CASE)\z",
        attributes: "",
        wrappers: "template_declaration",
        imported: "",
    },
    code: Code {
        untouched: "comment preproc_include preproc_def preproc_function_def preproc_call \
                    type_definition array_declarator attribute_specifier attribute_declaration \
                    static_assert_declaration template_argument_list using_declaration",
        quiet_calls: r"\A(?: assert | free | perror | syslog | LOG\w* )\s*\( | \Afprintf\(\s*stderr",
        result_type: "type",
        returns: "return_statement",
        tails: "",
        choices: "",
        branches: "if_statement while_statement conditional_expression",
        inverted: "",
        binary: "binary_expression assignment_expression",
        calls: "call_expression",
        droppable: "expression_statement break_statement continue_statement",
        bodies: "",
        bindings: "",
        subscripts: "subscript_expression",
        numbers: "number_literal",
        strings: "string_literal",
    },
    wrong: Wrong {
        conditions: ["(!($))", "(0 && ($))", "(1 || ($))"],
        no_statement: ";",
        values: &[
            (r"^(?:bool|_Bool)$", "!($)"),
            (
                r"^(?:std::)?(?:(?:un)?signed|short|u?int[0-9]*(?:_t)?|long|s?size_t|float|double)\b",
                "($) + 1",
            ),
            (
                r"^std::(?:string|vector|optional|(?:unordered_)?(?:map|set))\b",
                "{}",
            ),
        ],
        blank: "",
        shapes: &[("parenthesized_expression", "inner")],
        absent: r"==\ (?:NULL|nullptr)\b | ^\(?![\w.>-]+\)?$ | \.empty\(\)",
        present: r"!=\ (?:NULL|nullptr)\b",
        nothing: None,
        handler: None,
    },
    tests: Tests {
        // A test that is a program fails by what its `main` returns.
        assertions: r"\b(?:assert|abort|exit)\s*\( | \b(?:EXPECT|ASSERT|CHECK|REQUIRE|FAIL|BOOST_|TEST_ASSERT)\w*\s*\(
            | \bthrow\b | \breturn\s+(?:[^0E;\s] | 0\s*[^;\s] | EXIT_FAILURE)",
        inline: "",
        skips: r"\bDISABLED_ | SKIP\b | \#\s*if | \breturn\s+0\s*;",
        always_skips: r"^TEST(?:_[FP])?\(.*\bDISABLED_",
        tables: "initializer_list",
    },
    errors: Errors {
        unbuilt: r"\.[ch]\w*:[0-9]+:[0-9]+:\ (?:fatal\ )?error: | undefined\ reference\ to",
        asserted: r"\bAssertion\ .*failed | :[0-9]+:\ (?:Failure$|FAILED:)",
        ill_typed: r"SegFault | Segmentation\ fault",
        while_loading: "",
    },
    probes: None,
};

#[cfg(test)]
mod tests {
    use crate::wrong_versions::tests::check;

    #[test]
    fn a_null_check_goes_only_the_safe_way() {
        let code = "#define MOST 3\nint f(int *n) {\nif (n == NULL)\nabort();\nreturn *n - 2;\n}\n";
        check(
            "a.c",
            code,
            &[
                "if (1 || ((n == NULL)))",
                ";",
                "return (*n - 2) + 1; ¦ return *n + 2; ¦ return *n - 3;",
            ],
        );
    }
}
