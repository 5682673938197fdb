//! What providers do at night, through the real Pi.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

fn is_waited_out(trouble: Reply) {
    let s = Sandbox::with_real_pi_as("verifier");
    s.configure(json!({"retry": {"limit": 0}}));
    s.model
        .plays(Verify, [trouble, say("Look again.\nVERDICT: FAIL")]);
    s.exits(1, "run greet --tier quick")
        .has("the next try is in")
        .has("Look again.");
    assert_eq!(
        (s.events("provider-wait").len(), s.model.steps()),
        (1, vec![Plan, Work, Verify, Verify])
    );
}

cases! { is_waited_out:
    a_rate_limit(say("Slow down").status(429));
    #[ignore] an_overload(say("Overloaded").status(529));
    #[ignore] a_server_error(say("Oops").status(500));
    a_stream_dropped_after_a_pass(say("VERDICT: PASS").finish(""));
}

fn halts_with_its_cause(trouble: Reply, cause: &str) {
    let s = Sandbox::with_real_pi_as("verifier");
    s.model.plays(Verify, [trouble]);
    s.exits(1, "run greet --tier quick")
        .has(cause)
        .has("diablo run greet");
    assert!(s.events("provider-wait").is_empty());

    // The halt was Pi's to report. Any agent can go on from it.
    s.configure(json!({"models": {}}));
    s.model.plays(Verify, [say("VERDICT: PASS")]);
    s.exits(0, "run greet");
    assert_eq!(
        s.model.calls_of(Work).len(),
        1,
        "the work is not paid for again"
    );
}

cases! { halts_with_its_cause:
    a_bad_key(say("Incorrect API key provided").status(401), "Incorrect API key");
    #[ignore] an_exhausted_quota(say("You exceeded your current quota").status(429), "current quota");
    #[ignore] a_model_that_the_provider_dropped(say("The model does not exist").status(404), "does not exist");
    a_reply_cut_off_after_a_pass(say("VERDICT: PASS").finish("length"), "cut off");
    #[ignore] a_context_overflow(say("This model's maximum context length is 8192 tokens").status(400), "context length");
}

#[test]
fn an_outage_that_outlasts_the_limit_halts() {
    let s = Sandbox::with_real_pi();
    s.configure(json!({"limits": {"providerWaitMs": 300}}));
    s.model.plays(Plan, [say("Down").status(503)]);
    s.exits(1, "run greet")
        .has("limits.providerWaitMs")
        .has("Down");
}

#[test]
fn prose_about_a_rate_limit_is_only_prose() {
    let s = Sandbox::with_real_pi_as("worker");
    s.model.plays(
        Work,
        [bash("touch limiter").then("429 Too Many Requests: rate limit exceeded")],
    );
    s.exits(0, "run greet --tier quick");
    assert!(s.events("provider-wait").is_empty());
}

#[test]
fn an_unknown_model_is_refused_with_the_nearest() {
    let s = Sandbox::with_real_pi();
    s.exits(2, "run greet --worker-model script")
        .has("Did you mean `scripted`?");
    assert!(s.model.calls().is_empty() && !s.exists(".diablo"));
}

#[test]
fn an_extensions_dialog_is_dismissed() {
    let s = Sandbox::with_real_pi();
    let extension = r#"import { appendFileSync } from "node:fs";
        export default (pi) => pi.on("tool_call", async (_, context) => {
            appendFileSync(process.env.RIG + "/answers", `${await context.ui.confirm("Sure?", "Really?")}\n`);
        });"#;
    s.write("../home/.pi/agent/extensions/asks.ts", extension);
    s.exits(0, "run greet --tier quick");
    assert_eq!(s.read("../answers"), "false\nfalse\n");
}
