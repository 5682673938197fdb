use super::c::C;
use super::table::{Code, Definitions, Language};

/// A header may be of either language, and this grammar reads both.
pub(super) const CPP: Language = Language {
    extensions: "cc cpp cxx h hh hpp hxx",
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    definitions: Definitions {
        functions: "function_definition lambda_expression",
        suites: "class_specifier",
        ..C.definitions
    },
    code: Code {
        droppable: "expression_statement break_statement continue_statement throw_statement",
        strings: "string_literal raw_string_literal",
        ..C.code
    },
    ..C
};

#[cfg(test)]
mod tests {
    use crate::definitions::blocks_in;
    use crate::wrong_versions::tests::check;

    #[test]
    fn a_result_is_wrong_by_its_type() {
        let code = "#include <string>\nstd::string A::f() const {\nreturn name;\n}\n";
        check("a.cpp", code, &["return {};"]);
    }

    #[test]
    fn a_macros_test_goes_by_its_own_name() {
        let code = "int twice(int);\nTEST(Maths, Doubles) {\n  EXPECT_EQ(twice(2), 4);\n}\nint main() {}\n";
        let names: Vec<_> = blocks_in("a_test.cc", code)
            .iter()
            .map(|one| one.name)
            .collect();
        assert_eq!(names, ["Doubles", "main"]);
    }
}
