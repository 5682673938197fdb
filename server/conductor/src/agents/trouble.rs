//! Tells a provider's passing trouble from an error that waiting will not mend.

use diablo_core::pattern;

use super::events::TurnEnd;

/// `error` comes from the agent's error event, never from the model's prose.
pub(super) fn classify(error: &str) -> TurnEnd {
    let status = pattern!(r"(?i)(?:^|\b(?:status|error|code|http)[^0-9a-z]{0,4})([45][0-9]{2})\b")
        .captures(error);
    let out_of_money = pattern!(
        r"(?i)insufficient_quota|exceeded your current quota|credit balance|out of credit|billing|spend(?:ing)? limit"
    );
    let passing = pattern!(
        r"(?ix) rate.?limit | too\ many\ requests | overload | high\ demand | unavailable | server.?error | resource.?exhausted
          | connection | network | socket | fetch\ failed | timed?.?out | terminated | premature | disconnect
          | ECONN | EPIPE | ENOTFOUND | EAI_AGAIN | stream\ (?:ended|closed|was) | ended\ without"
    );

    let waits = match status.as_ref().map(|found| &found[1]) {
        _ if out_of_money.is_match(error)
            && !pattern!(r"(?i)per.?min|(?:retry|try again) in").is_match(error) =>
        {
            false
        }
        Some(status) => matches!(status, "408" | "429") || status.starts_with('5'),
        None => passing.is_match(error),
    };

    let error = diablo_core::text::bounded(&diablo_core::text::printable(error), 4000);
    if waits {
        TurnEnd::Unavailable(error)
    } else {
        TurnEnd::Failed(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_passing_trouble_is_waited_out() {
        for error in [
            "429 slow down",
            "529: {\"type\":\"overloaded\"}",
            "Connection error.",
            "Internal error: API Error: 503",
        ] {
            assert!(
                matches!(classify(error), TurnEnd::Unavailable(_)),
                "{error}"
            );
        }

        for error in [
            "401 no connection to this key",
            "429 You exceeded your current quota",
            "400 500 tokens too many",
            "odd",
        ] {
            assert!(matches!(classify(error), TurnEnd::Failed(_)), "{error}");
        }
    }
}
