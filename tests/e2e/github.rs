//! GitHub, against a loopback REST API and a local bare remote.

use std::sync::Mutex;

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

fn rest_api() -> Server {
    let (pulls, limited) = (Mutex::new(Vec::<Value>::new()), Mutex::new(false));
    Server::start(move |request| {
        let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let mut pulls = pulls.lock().unwrap();
        let body = match (
            request.method.as_str(),
            path.trim_start_matches("/repos/o/r/"),
        ) {
            _ if request
                .headers
                .get("authorization")
                .is_none_or(|token| token != "Bearer dummy") =>
            {
                return Response::json(401, json!({"message": "Bad credentials"}));
            }
            ("GET", "issues/7") if !std::mem::replace(&mut *limited.lock().unwrap(), true) => {
                return Response::json(403, json!({"message": "Secondary rate limit"}))
                    .header("Retry-After", "1");
            }
            ("GET", "issues/7") => json!({
                "title": "../Fix it", "comments": 2,
                "body": "- [ ] It works\r\n  - check: `touch $RIG/ran`\r\n- [x] It is fast",
            }),
            ("GET", "issues/7/comments") if query == "page=2" => json!([{"body": "Second page"}]),
            ("GET", "issues/7/comments") => {
                let next = format!(
                    "<http://{}{path}?page=2>; rel=\"next\"",
                    request.headers["host"]
                );
                return Response::json(200, json!([{"body": "First page"}])).header("Link", next);
            }
            ("GET", "issues/8") => {
                let limit = Response::json(403, json!({"message": "API rate limit exceeded"}));
                return limit
                    .header("X-RateLimit-Remaining", "0")
                    .header("X-RateLimit-Reset", "99999999999");
            }
            ("GET", "pulls") => json!(*pulls),
            ("POST", "pulls") | ("PATCH", "pulls/1") => {
                let body = format!(
                    "A person's words.\n{}",
                    request.body["body"].as_str().unwrap()
                );
                *pulls = vec![
                    json!({"number": 1, "html_url": "pull-1", "body": body, "head": {"ref": request.body["head"]}}),
                ];
                pulls[0].clone()
            }
            _ => return Response::json(404, json!({"message": "Not Found"})),
        };
        Response::json(200, body)
    })
}

fn connected(server: &Server) -> Sandbox {
    let mut s = Sandbox::new();
    s.set("GITHUB_API_URL", &server.url);
    s.set("GITHUB_REPOSITORY", "o/r");
    s.set(
        "PATH",
        format!("{}/bin:{}", s.folder.display(), s.env["PATH"]),
    );
    s.write_script("../bin/gh", "echo dummy");
    s.sh("git init -q --bare -b main ../remote.git; git remote add origin $RIG/remote.git; git push -q origin main");
    s
}

#[test]
fn a_pre_push_hook_is_confined_to_a_checkout_of_what_is_pushed() {
    let server = rest_api();
    let s = connected(&server);
    crate::sandbox::confined(&s, json!({}));
    s.exits(0, "run greet --direct");

    s.write_script(".git/hooks/pre-push", "touch $RIG/escaped");
    s.exits(1, "pr greet").has("/escaped: sandbox.write");
    s.write_script(
        ".git/hooks/pre-push",
        "grep -q diablo/greet && cp greet-final.txt built",
    );
    s.exits(0, "pr greet").has("pull-1");

    assert!(!s.exists("../escaped") && !s.exists("built"));
}

#[test]
fn an_imported_issue_gets_ids_and_no_commands() {
    let server = rest_api();
    let mut s = connected(&server);
    s.exits(0, "import https://github.com/o/r/issues/7")
        .has("2 criteria");
    s.read(".scratch/7-fix-it/issue.md")
        .has("- [ ] AC-002: It is fast")
        .has("First page")
        .has("Second page");
    s.exits(0, "run 7-fix-it --tier quick");
    assert!(!s.exists("../ran"));
    s.exits(2, "import https://github.com/o/r/issues/7")
        .has("exists already");
    s.exits(1, "import https://github.com/o/r/issues/8")
        .has("rate limit");
    s.exits(1, "import https://github.com/o/r/issues/9")
        .has("404");
    s.set("GH_TOKEN", "expired");
    s.exits(1, "import https://github.com/o/r/issues/7")
        .has("Bad credentials")
        .lacks("expired");
}

#[test]
fn pr_pushes_proven_work_and_then_updates_its_pull_request() {
    let server = rest_api();
    let s = connected(&server);
    s.write(ISSUE_PATH, ISSUE.replace("hello", "a | <b> @everyone"));
    s.exits(2, "pr greet").has("not proven");
    s.exits(0, "run greet --tier quick");
    s.exits(0, "pr greet").has("pull-1");
    s.exits(0, "run greet --note Again");
    s.exits(0, "pr greet");
    assert_eq!(
        s.sh("git -C ../remote.git rev-parse diablo/greet"),
        s.sh("git rev-parse diablo/greet")
    );
    let writes: Vec<_> = server
        .requests()
        .into_iter()
        .filter(|request| request.method != "GET")
        .collect();
    assert_eq!(
        writes
            .iter()
            .map(|request| &request.method)
            .collect::<Vec<_>>(),
        ["POST", "PATCH"]
    );
    let body = writes[1].body["body"]
        .as_str()
        .unwrap()
        .has("A person's words.")
        .has(r"a \| \<b\> \@everyone | attested");
    assert_eq!(body.matches("## Proof").count(), 1);
}

#[test]
fn pr_finds_the_repository_behind_an_alias_a_rewrite_or_a_fork() {
    for (remotes, head) in [
        ("git remote set-url origin git@work:o/r.git", "diablo/greet"),
        (
            "git config url.https://github.com/.insteadOf gh:; git remote set-url origin gh:o/r",
            "diablo/greet",
        ),
        (
            "git remote set-url origin https://github.com/me/r; git remote add upstream https://github.com/o/r",
            "me:diablo/greet",
        ),
    ] {
        let server = rest_api();
        let mut s = connected(&server);
        s.set("GITHUB_REPOSITORY", "not/this");
        // OpenSSH finds its config through the password file, whatever HOME says.
        s.write_script(
            "../bin/ssh",
            "[ \"$*\" = '-G -- work' ] && echo hostname github.com",
        );
        s.exits(0, "run greet --direct");
        s.sh(&format!(
            "{remotes}; git remote set-url --push origin $RIG/remote.git"
        ));

        s.exits(0, "pr greet").has("pull-1");
        assert_eq!(server.requests().pop().unwrap().body["head"], head);
    }
}

/// The script of the workflow's step with this name.
fn step(s: &Sandbox, name: &str) -> String {
    let workflow = s.read(".github/workflows/diablo.yml");
    let body = workflow
        .split_once(&format!("- name: {name}\n"))
        .unwrap()
        .1
        .split_once("run: ")
        .unwrap()
        .1;
    let (first, rest) = body.split_once('\n').unwrap();
    let block = rest
        .lines()
        .take_while(|line| line.starts_with(&" ".repeat(10)));
    if first == "|" {
        block.collect::<Vec<_>>().join("\n")
    } else {
        first.to_owned()
    }
}

#[test]
fn the_workflows_steps_work_in_separate_clones_and_a_halt_goes_on_locally() {
    let server = rest_api();
    let mut s = connected(&server);
    s.write(".scratch/other.md", ISSUE);
    s.exits(0, "init --github-actions");
    s.configure(json!({"workflow": {"tier": "quick"}}));
    s.sh("actionlint; git push -q origin main");
    let in_clone = |s: &mut Sandbox, name: &str| {
        s.sh(&format!("git clone -q $RIG/remote.git $RIG/{name}"));
        s.root = s.folder.join(name);
        s.set("ISSUE", name);
    };
    s.set("GITHUB_OUTPUT", s.folder.join("output").display());
    in_clone(&mut s, "list");
    s.sh(&step(&s, "List the ready issues"));

    in_clone(&mut s, "other");
    s.sh(&[step(&s, "Run the issue"), step(&s, "Open the pull request")].join("\n"))
        .has("pull-1");

    in_clone(&mut s, "greet");
    s.model
        .plays(Verify, [say("No key").status(401), say("VERDICT: PASS")]);
    s.sh(&format!("! (\n{}\n)", step(&s, "Run the issue")));
    s.sh(&step(&s, "Keep an unfinished branch"));

    in_clone(&mut s, "laptop");
    s.sh(&step(&s, "List the ready issues"));
    assert_eq!(
        s.read("../output"),
        "issues=[\"greet\",\"other\"]\nissues=[]\n"
    );
    s.sh("mkdir .diablo; cp -R ../greet/.diablo/greet .diablo");
    s.exits(0, "run greet");
    assert_eq!(s.model.calls_of(Work).len(), 2, "one Worker for each issue");
}

#[test]
fn pr_pushes_no_commit_that_the_target_has_dropped() {
    let server = rest_api();
    let s = connected(&server);
    s.sh("touch secret; git add secret; git commit -qm Secret; diablo run greet; git reset -q --keep HEAD~");

    s.exits(2, "pr greet").has("has dropped");
    assert!(server.requests().is_empty());
}
