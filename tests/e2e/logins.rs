//! A confined agent uses the user's login and can renew it. The real agents meet a loopback server
//! whose refresh tokens work once. Every token is made up.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use diablo_rig::Step::*;
use diablo_rig::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::confined;

/// `{"alg":"none"}` and `{"exp":4102444800}`, and the same with a time in the past.
const LIVE: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDB9";
const EXPIRED: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjEwMDAwMDAwMDB9";
/// An address and a plan, without which Codex takes no login.
const IDENTITY: &str = "eyJhbGciOiJub25lIn0.eyJlbWFpbCI6ImFAZXhhbXBsZS5pbnZhbGlkIiwiaHR0cHM6Ly9hcGkub3BlbmFpLmNvbS9hdXRoIjp7ImNoYXRncHRfcGxhbl90eXBlIjoicHJvIn19.x";
const HOSTS: &str = "DNS:platform.claude.com,DNS:*.anthropic.com,DNS:*.googleapis.com";

struct LoggedIn {
    s: Sandbox,
    /// The user's own file, from the home folder.
    file: &'static str,
    /// How many renewals it has granted, and how many it has refused.
    counts: Arc<Mutex<(u32, u32)>>,
    _server: Server,
    proxy: Child,
}

impl Drop for LoggedIn {
    fn drop(&mut self) {
        let _ = self.proxy.kill().and_then(|()| self.proxy.wait());
    }
}

fn token_server(counts: Arc<Mutex<(u32, u32)>>) -> Server {
    Server::start(move |request| {
        if request.url.contains("tokeninfo") || request.url.contains("userinfo") {
            return Response::json(
                200,
                json!({"email": "test@example.invalid", "expires_in": 3600, "scope": "all"}),
            );
        } else if request.url.contains("accounts/check") {
            let account = json!({"id": "account", "workspace_backend_origin": "https://example.invalid", "account_routing_override": "NO_CONSTRAINT"});
            return Response::json(200, json!({"accounts": [account]}));
        } else if !request.url.ends_with("/token") {
            return Response::json(404, json!({}));
        }

        let (granted, refused) = &mut *counts.lock().unwrap();
        if !request.text.contains(&format!("made-up-refresh-{granted}")) {
            *refused += 1;
            return Response::json(400, json!({"error": "invalid_grant"}));
        }
        *granted += 1;
        let tokens = json!({
            "access_token": format!("{LIVE}.sk-ant-oat-access-{granted}"),
            "refresh_token": format!("made-up-refresh-{granted}"),
            "expires_in": 28_800,
            "token_type": "Bearer",
        "scope": "user:inference user:profile",
        });
        Response::json(200, tokens)
    })
}

/// The agent's settings for a subscription, and where its login is, with an expired token in it.
fn subscribe(s: &mut Sandbox, agent: &str, server: &Server) -> (&'static str, Value) {
    let (url, refresh) = (s.model.server.url.clone(), "made-up-refresh-0");
    let access = format!("{EXPIRED}.sk-ant-oat-access-0");
    s.env.retain(|name, _| !name.ends_with("_KEY"));

    match agent {
        "claude" => {
            let login = json!({"accessToken": access, "refreshToken": refresh, "expiresAt": 1000,
                "scopes": ["user:inference", "user:profile"], "subscriptionType": "pro"});
            (".claude/.credentials.json", json!({"claudeAiOauth": login}))
        }
        "codex" => {
            s.sh("sed -i \"s/env_key = 'RIG_KEY'/requires_openai_auth = true/\" ~/.codex/config.toml");
            s.sh(&format!(
                "sed -i \"1i chatgpt_base_url = '{}'\" ~/.codex/config.toml",
                server.url
            ));
            s.set(
                "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
                format!("{}/token", server.url),
            );
            let tokens = json!({"id_token": IDENTITY, "access_token": access,
                "refresh_token": refresh, "account_id": "account"});
            (
                ".codex/auth.json",
                json!({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}),
            )
        }
        "gemini" => {
            s.sh("sed -i s/gemini-api-key/oauth-personal/ ~/.gemini/settings.json");
            s.env.remove("GOOGLE_GEMINI_BASE_URL");
            s.set("CODE_ASSIST_ENDPOINT", url);
            let login =
                json!({"access_token": access, "refresh_token": refresh, "expiry_date": 1000});
            (".gemini/oauth_creds.json", login)
        }
        _ => {
            let models = json!({"providers": {"anthropic": {"baseUrl": url}}});
            s.write("../home/.pi/agent/models.json", models.to_string());
            s.write("../home/.pi/agent/settings.json", "{}");
            s.env.remove("DIABLO_PI_BIN");
            s.sh("ln -s ~/dotfiles/pi-auth.json ~/.pi/agent/auth.json");
            let login =
                json!({"type": "oauth", "access": access, "refresh": refresh, "expires": 1000});
            ("dotfiles/pi-auth.json", json!({"anthropic": login}))
        }
    }
}

fn logged_in(agent: &str) -> LoggedIn {
    let (mut s, counts) = (crate::agents::on(agent), Arc::default());
    let server = token_server(Arc::clone(&counts));
    let (file, login) = subscribe(&mut s, agent, &server);
    s.write(&format!("../home/{file}"), login.to_string());

    s.sh(&format!(
        "cd $RIG; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
         -subj /CN=rig -addext 'subjectAltName={HOSTS}' -keyout key.pem -out cert.pem"
    ));
    let mut proxy = s.command("node");
    proxy.arg(source("tests/logins/tls-proxy.cjs"));
    proxy.args([
        "../key.pem",
        "../cert.pem",
        server.url.rsplit(':').next().unwrap(),
    ]);
    let mut proxy = proxy
        .env_remove("RIG")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(proxy.stdout.take().unwrap()).lines().next();
    s.set(
        "HTTPS_PROXY",
        format!("http://127.0.0.1:{}", port.unwrap().unwrap()),
    );
    s.set("NODE_EXTRA_CA_CERTS", s.folder.join("cert.pem").display());

    s.write(".scratch/other/issue.md", ISSUE);
    confined(
        &s,
        json!({"defaults": {"agent": agent}, "workflow": {"direct": true}}),
    );
    LoggedIn {
        s,
        file,
        counts,
        _server: server,
        proxy,
    }
}

impl LoggedIn {
    /// The user's file has the latest tokens, and no copy of them is left.
    #[track_caller]
    fn is_still_logged_in(&self) {
        let (granted, _) = *self.counts.lock().unwrap();
        let token = format!("sk-ant-oat-access-{granted}");
        assert!(granted > 0, "it was never renewed");
        assert_eq!(
            self.s
                .sh(&format!("cd $RIG/home; grep -rl {token} . ../repo")),
            format!("./{}", self.file)
        );
    }
}

fn renews_in_two_runs_at_once(agent: &str, has_a_lock: bool) {
    let user = logged_in(agent);
    // With no lock of its own, the agent is no better at this outside the sandbox.
    if !has_a_lock {
        user.s.exits(0, "run greet");
    }

    user.s.exits(0, "run --all --jobs 2");

    user.is_still_logged_in();
    assert_eq!(*user.counts.lock().unwrap(), (1, 0));
    let requests = user.s.model.server.requests();
    let last = requests.iter().rfind(|request| request.method == "POST");
    last.unwrap().headers["authorization"].has("access-1");
}

cases! { renews_in_two_runs_at_once:
    #[ignore] claude_code_renews("claude", true);
    #[ignore] codex_renews("codex", false);
    #[ignore] gemini_cli_renews("gemini", false);
    pi_renews_a_linked_login("pi", true);
}

fn survives_a_kill(agent: &str) {
    let user = logged_in(agent);
    let s = &user.s;
    s.model
        .plays(Work, [bash("touch working; tail -f /dev/null")]);
    let mut run = s.start("run greet");
    s.reached("repo/.worktrees/greet/working");

    for (process, _) in s.processes() {
        s.signal(process, Signal::KILL);
    }
    run.wait().unwrap();
    s.read(&format!("../home/{}", user.file)).has("access-1");

    s.model.plays(Work, [bash("cp README.md greet-1.txt")]);
    s.exits(0, "run greet");
    user.is_still_logged_in();
}

cases! { survives_a_kill:
    #[ignore] claude_codes_login_survives_a_kill("claude");
    codexs_login_survives_a_kill("codex");
    #[ignore] gemini_clis_login_survives_a_kill("gemini");
    #[ignore] pis_login_survives_a_kill("pi");
}

#[test]
#[ignore]
fn gemini_cli_finds_its_stored_key() {
    let mut s = crate::agents::playing("gemini", "worker");
    s.env.remove("GEMINI_API_KEY");
    s.set("GEMINI_FORCE_FILE_STORAGE", "true");
    let bundle = tools("npm/node_modules/@google/gemini-cli/bundle");
    let store = "const [file] = process.argv.slice(1); await (await import(file)).saveApiKey('made-up-stored')";
    s.sh(&format!(
        "node --input-type=module -e \"{store}\" $(grep -l '^  saveApiKey,$' {}/chunk-*.js | head -1)",
        bundle.display()
    ));
    confined(
        &s,
        serde_json::from_str(&s.read("diablo.config.json")).unwrap(),
    );

    s.exits(0, "run greet --direct");

    let keys = s.model.server.requests().into_iter();
    let mut keys = keys.filter_map(|request| request.headers.get("x-goog-api-key").cloned());
    assert_eq!(keys.next_back().unwrap(), "made-up-stored");
}
