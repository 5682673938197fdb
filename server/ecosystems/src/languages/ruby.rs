use super::table::{Code, Definitions, Errors, Language, Paths, Tests, Wrong};

pub(super) const RUBY: Language = Language {
    extensions: "rb rake",
    interpreter: "ruby",
    grammar: || tree_sitter_ruby::LANGUAGE.into(),
    paths: Paths {
        generated: r"(?:^|/)db/schema\.rb$ | _pb\.rb$",
        ..Paths::NONE
    },
    definitions: Definitions {
        functions: "method singleton_method",
        suites: "class module",
        others: "assignment",
        titled: r"\A(?:test|it|specify|example|describe|context)\z",
        attributes: "",
        wrappers: "",
        imported: "",
    },
    code: Code {
        untouched: "comment alias undef superclass",
        quiet_calls: r"\A(?: require(?:_relative)? | load | autoload | include | extend | prepend | using
            | attr_\w+ | (?:private|public)_(?:constant|class_method) | alias_method | warn
            | Rails\.logger )\b",
        result_type: "",
        returns: "return",
        tails: "body_statement if unless elsif then else case when begin",
        choices: "case",
        branches: "if elsif unless while until if_modifier unless_modifier while_modifier \
                   until_modifier conditional",
        inverted: "unless until unless_modifier until_modifier",
        binary: "binary operator_assignment",
        calls: "call",
        droppable: "call operator_assignment break next",
        bodies: "body_statement block_body then else do if_modifier unless_modifier",
        bindings: "pair",
        subscripts: "element_reference",
        numbers: "integer float",
        strings: "string",
    },
    wrong: Wrong {
        conditions: ["!($)", "false", "true"],
        no_statement: "nil",
        values: &[
            (r"^bool$", "!($)"),
            (r"^number$", "($) + 1"),
            (r"^string$", "\"\""),
            (r"^list$", "[]"),
            (r"^dict$", "{}"),
            (r"^unknown$", "Object.new"),
            (r"^unknown$", "nil"),
        ],
        blank: "",
        shapes: &[
            ("true false", "bool"),
            ("array string_array symbol_array", "list"),
            ("hash", "dict"),
            (
                "lambda assignment operator_assignment method singleton_method",
                "other",
            ),
            ("parenthesized_statements argument_list", "inner"),
        ],
        absent: r"\.(?:nil|empty|blank)\?$ | ==\ nil\b | ^![@\w.]+$",
        present: r"!=\ nil\b | \.(?:is_a|kind_of|respond_to|key|present)\?",
        nothing: Some("nil"),
        handler: None,
    },
    tests: Tests {
        assertions: r"\b(?:assert|refute|must_|wont_)\w* | \b(?:flunk|raise|abort|exit|expect|is_expected|should)\b",
        inline: "",
        skips: r"\b(?:pending|omit|[xf](?:it|describe|context)|xspecify)\b | :focus\b | \bfocus:",
        always_skips: r"^(?:xit|xspecify|xexample)\b",
        tables: "array",
    },
    errors: Errors {
        unbuilt: r"\b(?:Load|Syntax)Error\)?:?$",
        asserted: "",
        ill_typed: r"\b(?:NoMethod|Name|Type)Error\b | comparison\ of\ .*\ failed",
        while_loading: r"^(?:\S*/)?([^/\s]+):[0-9]+:in\ [`']<(?:top|class|module)",
    },
    probes: None,
};

#[cfg(test)]
mod tests {
    use crate::definitions::blocks_in;
    use crate::wrong_versions::tests::check;

    #[test]
    fn a_guard_goes_only_the_safe_way_and_the_last_expression_is_the_result() {
        let code = "require 'set'\n\
                    def discount(total)\n  \
                      raise Refused unless total.positive?\n  \
                      return total / 10 if total >= 100\n  \
                      0\n\
                    end\n";
        check(
            "a.rb",
            code,
            &[
                "raise Refused unless true ¦ nil unless total.positive?",
                "return (total / 10) + 1 if total >= 100 ¦ return total / 10 if !(total >= 100) ¦ \
                 return total * 10 if total >= 100 ¦ return total / 10 if total < 100 ¦ \
                 return total / 11 if total >= 100 ¦ return total / 10 if total >= 101 ¦ \
                 return total / 10 if total > 100",
                "1",
            ],
        );
    }

    #[test]
    fn tests_are_found_by_name_and_by_title() {
        let code = "class ATest\n  def test_a; end\nend\nRSpec.describe 'b' do\n  it 'is c' do\n  end\nend\n";
        let names: Vec<_> = blocks_in("a_spec.rb", code)
            .iter()
            .map(|one| one.name)
            .collect();
        assert_eq!(names, ["ATest", "test_a", "b", "is c"]);
    }
}
