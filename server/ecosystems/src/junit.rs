//! Reads the tests in a JUnit report.

use diablo_base::evidence::{TestCase, TestResult};

pub fn parse(xml: &str) -> Result<Vec<TestCase>, String> {
    let document = roxmltree::Document::parse(xml).map_err(|error| error.to_string())?;
    let root = document.root_element().tag_name().name();
    if !matches!(root, "testsuites" | "testsuite") {
        return Err(format!("its root is <{root}>, not <testsuites>"));
    }
    let cases = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .map(|case| {
            let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
            let result = match case.attribute("status") {
                _ if has("failure") || has("error") => TestResult::Failed,
                _ if has("skipped") => TestResult::Skipped,
                Some("failed" | "fail" | "error") => TestResult::Failed,
                Some("skipped" | "notrun" | "disabled") => TestResult::Skipped,
                _ => TestResult::Passed,
            };
            let place = ["file", "classname"]
                .iter()
                .filter_map(|key| case.attribute(*key))
                .collect::<Vec<_>>()
                .join(" ");
            let name = case
                .attribute("name")
                .ok_or("a <testcase> has no name")?
                .to_owned();
            Ok(TestCase {
                place,
                name,
                result,
            })
        });
    cases.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_report_is_an_error() {
        for xml in [
            "",
            "<testsuite><testcase name='a'>",
            "<html/>",
            "<testsuite><testcase/></testsuite>",
        ] {
            assert!(parse(xml).is_err(), "{xml}");
        }
    }
}
