//! Real Agent Client Protocol agents against the scripted model.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

pub fn on(agent: &str) -> Sandbox {
    let mut s = Sandbox::new();
    let url = s.model.server.url.clone();
    match agent {
        "claude" => {
            s.set("ANTHROPIC_BASE_URL", url);
            s.set("ANTHROPIC_API_KEY", "dummy");
            s.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
            // It then asks Diablo for each permission. Its automatic mode asks a second model, which is not scripted.
            s.write(
                "../home/.claude/settings.json",
                json!({"permissions": {"defaultMode": "default"}}).to_string(),
            );
        }
        "codex" => {
            s.set("RIG_KEY", "dummy");
            let settings = format!(
                "model = 'scripted'\nmodel_provider = 'rig'\ncheck_for_update_on_startup = false\n\
                 analytics.enabled = false\nfeatures.plugins = false\n\
                 model_providers.rig = {{ name = 'rig', base_url = '{url}/v1', env_key = 'RIG_KEY' }}"
            );
            s.write("../home/.codex/config.toml", settings);
        }
        "gemini" => {
            s.set("GOOGLE_GEMINI_BASE_URL", url);
            s.set("GEMINI_API_KEY", "dummy");
            // It would start itself a second time, with a larger heap.
            s.set("GEMINI_CLI_NO_RELAUNCH", "true");
            let settings = json!({
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                "privacy": {"usageStatisticsEnabled": false},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "model": {"name": "gemini-2.5-flash"},
            });
            s.write("../home/.gemini/settings.json", settings.to_string());
        }
        _ => {}
    }
    // Gemini CLI refuses command substitution.
    s.model.plays(
        Plan,
        [bash("cp $RIG/plan.md .plans/greet-plan.md").then("I assume English.")],
    );
    s.model.plays(Work, [bash("cp README.md greet-1.txt")]);
    s.write("../plan.md", plan(&["Greet"]));
    let agents = if agent == "pi-acp" {
        json!({"pi-acp": {"protocol": "acp", "command": ["pi-acp"]}})
    } else {
        json!({})
    };
    s.configure(
        json!({"agents": agents, "defaults": {"agent": agent}, "workflow": {"tier": "quick"}}),
    );
    s
}

/// For a test that is about one role. These agents take seconds to start.
pub fn playing(agent: &str, role: &str) -> Sandbox {
    let s = on(agent);
    let mut config: serde_json::Value =
        serde_json::from_str(&s.read("diablo.config.json")).unwrap();
    config["models"][role] = std::mem::replace(&mut config["defaults"], json!({}));
    s.configure(config);
    s
}

fn negotiates_builds_and_is_guarded(agent: &str) {
    let s = on(agent);
    s.exits(0, "doctor").has(&format!("agent {agent}"));
    s.exits(3, "plan greet");
    s.exits(3, "plan greet --say 'Use French.'");
    s.model
        .last_prompt(Plan)
        .has("I assume English.")
        .has("Use French.");
    s.exits(0, "plan greet --approve");
    s.model.plays(
        Verify,
        [
            bash("cp README.md meddled").then("VERDICT: PASS"),
            say("VERDICT: PASS"),
        ],
    );
    s.exits(0, "run greet").has("void").lacks("$0.00");
    assert_eq!(s.model.steps(), [Plan, Plan, Work, Verify, Verify, Final]);
    s.built().has("greet-1.txt").lacks("meddled");
    let log = s.exits(0, "log greet");
    let calls = log
        .lines()
        .filter(|line| line.starts_with('▸') && line.contains("greet-1.txt"));
    assert_eq!(calls.count(), 1, "{log}");
    s.leaves_no_process();
}

cases! { negotiates_builds_and_is_guarded:
    #[ignore] pi_acp("pi-acp");
    #[ignore] claude_code("claude");
    codex("codex");
    #[ignore] gemini_cli("gemini");
}

fn is_cancelled_mid_command(agent: &str) {
    let mut s = playing(agent, "architect");
    s.env.remove("GEMINI_CLI_NO_RELAUNCH");
    s.model
        .plays(Plan, [bash("touch $RIG/working; tail -f /dev/null")]);
    let mut run = s.start("run greet");
    s.reached("working");
    s.exits(0, "cancel greet");
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert!(agent != "claude" || s.json("status greet")["tokens"].as_u64() > Some(0));
    s.leaves_no_process();
}

cases! { is_cancelled_mid_command:
    #[ignore] cancelling_pi_acp("pi-acp");
    cancelling_claude_code("claude");
    #[ignore] cancelling_codex("codex");
    #[ignore] cancelling_gemini_cli("gemini");
}

#[test]
#[ignore]
fn one_vendors_agent_checks_anothers_and_times_out() {
    let s = on("claude");
    s.configure(
        json!({"models": {"verifier": {"agent": "claude"}}, "limits": {"stepTimeoutMs": 20_000}}),
    );
    s.model.plays(Verify, [bash("tail -f /dev/null")]);
    s.exits(1, "run greet --tier quick")
        .has("limits.stepTimeoutMs");
    assert_eq!(
        s.model
            .calls()
            .iter()
            .map(|call| call.model.contains("claude"))
            .collect::<Vec<_>>(),
        [false, false, true]
    );
    s.leaves_no_process();
}

#[test]
fn a_refused_key_behind_an_empty_reply_is_a_halt() {
    let s = playing("pi-acp", "worker");
    s.model.plays(Work, [say("Bad key").status(401)]);
    s.exits(1, "run greet").has("key");
    assert!(s.model.calls_of(Verify).is_empty());
}

fn is_steered(agent: &str) {
    let s = playing(agent, "worker");
    let waits = "touch $RIG/working; until test -f $RIG/go; do sleep 0.1; done";
    s.write_script("../waits", waits);
    s.model
        .plays(Work, [bash("$RIG/waits"), bash("cp README.md bonjour.txt")]);
    let mut run = s.start("run greet --direct");
    s.reached("working");

    s.exits(0, "say greet 'Use French'");
    wait_until("the message", || !s.events("steered").is_empty());
    s.write("../go", "");

    assert!(run.wait().unwrap().success(), "{}", s.exits(0, "log greet"));
    s.model.calls_of(Work)[1].text.has("Use French");
    s.exits(0, "log greet")
        .has("You: Use French")
        .has("bonjour.txt");
}

cases! { is_steered:
    steering_claude_code("claude");
    #[ignore] steering_codex("codex");
    steering_gemini_cli("gemini");
}

#[test]
fn an_error_from_codex_is_no_reply() {
    let s = playing("codex", "worker");
    s.model
        .plays(Work, [say("The model is retired").status(400)]);

    s.exits(1, "run greet --direct")
        .has("reported an error")
        .has("is retired");
    assert!(s.model.calls_of(Final).is_empty());
}

#[test]
#[ignore]
fn gemini_cli_keeps_its_prompt_through_a_failed_first_request() {
    let s = playing("gemini", "worker");
    s.model.plays(
        Work,
        [
            say("The model is overloaded").status(503),
            bash("cp README.md greet-1.txt"),
        ],
    );

    s.exits(0, "run greet --direct");
    s.model.last_prompt(Work).has("AC-001");
}

#[test]
fn claude_code_stops_at_the_cost_limit_inside_a_turn() {
    let s = on("claude");
    s.configure(json!({"defaults": {"agent": "claude"}, "limits": {"maxCostUsd": 0.001}}));

    s.exits(1, "run greet --direct").has("limits.maxCostUsd");
    assert!(s.model.calls().iter().all(|call| call.ended.is_none()));
}
