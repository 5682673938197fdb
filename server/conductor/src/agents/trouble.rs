//! Tells a provider's passing trouble from an error that waiting will not mend.

use diablo_base::pattern;
use diablo_base::text::{bounded, printable};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::events::TurnEnd;

/// What the agent itself said of an error, in a field of its own.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Signal {
    pub is_passing: bool,
    pub resets_at: Option<Timestamp>,
}

/// `error` comes from the agent's error event, never from the model's prose.
pub(super) fn classify(error: &str, signal: Signal) -> TurnEnd {
    let status = pattern!(r"(?i)(?:^|\b(?:status|error|code|http)[^0-9a-z]{0,4})([45][0-9]{2})\b")
        .captures(error);
    let never_fits = pattern!(
        r"(?ix) request\ too\ large | \blimit:\ 0(?:[^.0-9]|\.\s|\.?$) | not\ included\ in\ your\ plan | usage_not_included
        | (?:ask|contact|request\ to)\ (?:your|an?)\ (?:workspace\ |org\w*\ )?(?:admin|owner) | (?:set|disabled)\ by\ your\ (?:admin|org)"
    );
    let out_of_money = pattern!(
        r"(?ix) insufficient_quota | exceeded\ your\ current\ quota | quota\ exceeded\.\ check | credit\ balance | (?:insufficient|empty|no|negative|zero)\ (?:\w+\ )?(?:balance|funds|credits?) | balance\ (?:is\ )?(?:insufficient|empty|too\ low|exhausted|depleted|not\ enough) | recharge | top.?up
          | out\ of\ credit | billing | spend(?:ing)?\ (?:limit|cap) | monthly\ usage\ limit | upgrade\ to\ plus\ to\ use"
    );
    let passing = pattern!(
        r"(?ix) rate.?limit | too\ many\ (?:requests|tokens,) | overload | high\ demand | unavailable
        | server.?error | resource.?exhausted | connection | network | socket | fetch\ failed
        | timed?.?out | terminated | premature | disconnect | ECONN | EPIPE | ENOTFOUND | EAI_AGAIN
        | stream\ (?:ended|closed|was) | ended\ without | usage.?limit | hit\ your\ (?:\w+\ )?limit | api_error
        | provider\ returned\ error | MALFORMED_RESPONSE | throttl | at\ capacity | internal\ error\ encountered
        | error\ (?:occurred\ )?while\ processing | bad\ gateway"
    );

    let until = signal
        .resets_at
        .or_else(|| stated_reset(error, &ZonedDateTime::now()));
    let waits = match status.as_ref().map(|found| &found[1]) {
        _ if signal.resets_at.is_some() => true,
        _ if never_fits.is_match(error) && (until.is_none() || !error.contains("usage limit")) => {
            false
        }
        _ if out_of_money.is_match(error)
            && until.is_none()
            && !pattern!(r"(?i)per.?min").is_match(error) =>
        {
            false
        }
        Some(status) => matches!(status, "408" | "429") || status.starts_with('5'),
        None => signal.is_passing || passing.is_match(error),
    };

    let error = bounded(&printable(error), 4000);
    if waits {
        TurnEnd::Unavailable { error, until }
    } else {
        TurnEnd::Failed(error)
    }
}

/// A login or a bill is at fault, and not the conversation.
pub(crate) fn is_about_the_account(error: &str) -> bool {
    pattern!(
        r"(?i)\b40[123]\b|\bkey\b|auth|log.?in|expired|quota|credit|balance|billing|usage.?limit"
    )
    .is_match(error)
}

/// The time in `try again in 2 hours 5 min`, or at the clock time that the error names.
fn stated_reset(error: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Some(found) =
        pattern!(r"(?i)(?:try again|retry|resets?) (?:in|after) ~?((?:[0-9.]+ ?[a-z]+,? ?)+)")
            .captures(error)
    {
        let parts = pattern!(r"(?i)([0-9.]+) ?(ms|milli|[dhms])").captures_iter(&found[1]);
        let seconds = parts.filter_map(|part| {
            let unit = match part[2].to_lowercase().as_str() {
                "d" => 86_400.0,
                "h" => 3600.0,
                "m" => 60.0,
                "s" => 1.0,
                _ => 0.001,
            };
            Some(part[1].parse::<f64>().ok()? * unit)
        });
        return now
            .timestamp()
            .checked_add(SignedDuration::try_from_secs_f64(seconds.sum()).ok()?)
            .ok();
    }

    clock_time(error, now)
}

/// `at 3:45 PM` or `resets Jan 3, 4pm (Europe/Paris)`: the next such time, local unless it says.
fn clock_time(error: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = pattern!(
        r"(?ix) (?:try\ again\ at|resets(?:\ at|\ on)?)
        \ (?: (?<month>[a-z]{3})[a-z]*\ (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,?(?:\ [0-9]{4},?)?(?:\ at)?\ )?
        (?<hour>[0-9]{1,2}) (?::(?<minute>[0-9]{2}))? \ ?(?<half>[ap])m (?:\ \((?<zone>[\w/+-]+)\))?"
    )
    .captures(error)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let number = |name| part(name)?.parse::<i8>().ok();

    let now = part("zone")
        .and_then(|zone| now.in_tz(zone).ok())
        .unwrap_or_else(|| now.clone());
    let hour = number("hour")? % 12
        + if found["half"].eq_ignore_ascii_case("p") {
            12
        } else {
            0
        };
    let today = now
        .with()
        .hour(hour)
        .minute(number("minute").unwrap_or(0))
        .second(59)
        .build()
        .ok()?;

    let is_the_day = |time: &ZonedDateTime| {
        part("month").is_none_or(|month| {
            time.strftime("%b").to_string().eq_ignore_ascii_case(month)
                && Some(time.day()) == number("day")
        })
    };
    std::iter::successors(Some(today), |day| day.tomorrow().ok())
        .take(60)
        .find(|time| *time >= now && is_the_day(time))
        .map(|time| time.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(error: &str) -> bool {
        matches!(
            classify(error, Signal::default()),
            TurnEnd::Unavailable { .. }
        )
    }

    #[test]
    fn passing_trouble_is_waited_out() {
        for error in [
            "429 Rate limit reached",
            "Connection error.",
            "Internal error: API Error: 503",
            "429 You exceeded your current quota. Please retry in 12.5s. limit: 0.5",
            "You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.",
            "You've hit your usage limit. Send a request to your admin or try again at 3:45 PM.",
            r#"{"type":"error","error":{"type":"api_error","message":"Internal"}}"#,
            "Provider returned error",
            "ThrottlingException: Too many tokens, please wait",
            "Selected model is at capacity.",
            "The server had an error while processing your request. Sorry about that!",
            "Bad gateway",
        ] {
            assert!(waits(error), "{error}");
        }
    }

    #[test]
    fn what_waiting_cannot_mend_halts() {
        for error in [
            "401 no connection to this key",
            "400 500 tokens too many",
            "odd",
            "400 Provider returned error",
            "429 You exceeded your current quota",
            "429 Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000.",
            "429 Quota exceeded for metric: requests, limit: 0, model: pro. Please retry in 30s",
            "You hit your usage limit. Ask your workspace admin to raise it.",
        ] {
            assert!(!waits(error), "{error}");
        }
    }

    #[test]
    fn a_stated_reset_is_read() {
        let now: ZonedDateTime = "2026-03-01T22:00:00+00:00[UTC]".parse().unwrap();
        let reset = |error| stated_reset(error, &now).unwrap().to_string();

        assert_eq!(reset("Try again in ~42 min."), "2026-03-01T22:42:00Z");
        assert_eq!(reset("try again in 1 day 2 hours"), "2026-03-03T00:00:00Z");
        assert_eq!(reset("or try again at 3:45 AM."), "2026-03-02T03:45:59Z");
        assert_eq!(
            reset("try again at Mar 5th, 2026 3:45 PM"),
            "2026-03-05T15:45:59Z"
        );
        assert_eq!(reset("resets Apr 3, 4pm"), "2026-04-03T16:00:59Z");
        assert_eq!(
            reset("resets 3pm (America/Los_Angeles)"),
            "2026-03-01T23:00:59Z"
        );
    }
}
