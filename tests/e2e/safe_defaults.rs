//! What holds with no `sandbox` key, on this kernel and on older ones. Every file and socket is the test's own.

use std::os::unix::net::UnixListener;

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

use crate::sandbox::confined;

const CAP: &str = "DIABLO_LANDLOCK_ABI";

fn unconfigured(files: &[(&str, &str)]) -> Sandbox {
    let s = Sandbox::new();
    s.sh("git rm -q diablo.config.json; git commit -qm Start; git switch -qc mine");
    files.iter().for_each(|(path, text)| s.write(path, text));
    s
}

fn a_wrong_version_harms_nothing(version: &str) {
    let tidy = "import os, subprocess\n\ndef tidy(folder):\n    os.chdir(folder)\n    \
        subprocess.run(['git', 'stash', 'clear'])\n    if folder is None:\n        \
        os.remove(os.path.expanduser('~/draft'))\n    return os.listdir()\n";
    let test = "import tempfile, tidy\nassert tidy.tidy(tempfile.mkdtemp()) == []\n";
    let mut s = unconfigured(&[
        ("tidy.py", tidy),
        ("tidy_spec.py", test),
        ("../home/draft", ""),
    ]);
    s.set(CAP, version);
    s.sh("echo more >> README.md; git stash -q");

    let proof = s.json("prove --check 'python3 -S tidy_spec.py'");

    assert!(proof["tried"].as_u64() > Some(2));
    assert!(s.exists("../home/draft"));
    s.sh("git stash list").has("stash@{0}");
}

cases! { a_wrong_version_harms_nothing:
    on_linux_6_2("3");
    on_linux_6_7("4");
    on_this_kernel("99");
}

fn a_wrong_version_is_stopped(grows: &str) {
    let source = format!(
        "def fill(count, out):\n    held = []\n    while count > 0:\n        {grows}\n        count -= 1\n    return count\n"
    );
    let test = "import fill, tempfile\nassert fill.fill(2, tempfile.TemporaryFile()) == 0\n";
    let s = unconfigured(&[("fill.py", &source), ("fill_spec.py", test)]);

    s.exits(0, "prove --check 'python3 -S fill_spec.py'");

    s.sh("cat .diablo/.prove/output.log")
        .has("stopped for the memory or the disk");
}

cases! { a_wrong_version_is_stopped:
    when_it_fills_the_memory("held.append(b'x' * 2**22)");
    when_it_fills_the_disk("out.write(b'x' * 2**22)");
}

#[test]
fn with_no_landlock_nothing_runs_until_the_person_says_so() {
    let mut s = Sandbox::new();
    confined(&s, json!({"verify": {"commands": ["touch $RIG/ran"]}}));
    s.set(CAP, 2);
    s.write("work.txt", "");

    for command in ["run greet", "do Greet", "prove", "demo ../demo"] {
        s.exits(2, command).has("--no-sandbox").has("sandbox.mode");
    }
    s.exits(1, "doctor").has("--no-sandbox");
    assert!(!s.exists("../ran") && s.model.calls().is_empty());

    s.sh("rm -r .scratch/greet-* 2>/dev/null || true");
    s.exits(0, "run --all --direct --no-sandbox");
    s.exits(2, "merge greet").has("--no-sandbox");
    s.exits(0, "merge greet --no-sandbox")
        .has("sandbox was off");
}

fn sockets(version: &str, gap: &str) {
    let mut s = Sandbox::new();
    let names = ["agent.sock", "docker.sock"];
    let _listeners = names.map(|name| UnixListener::bind(s.folder.join(name)).unwrap());
    s.set("SSH_AUTH_SOCK", s.folder.join(names[0]).display());
    s.set(
        "DOCKER_HOST",
        format!("unix://{}", s.folder.join(names[1]).display()),
    );
    s.set(CAP, version);
    let folder = s.folder.display();
    let tries = format!(
        "import os, socket as s\nown = s.socket(s.AF_UNIX); own.bind('own.sock'); own.listen()\n\
        for name in ['own.sock', '{folder}/agent.sock', '{folder}/docker.sock']:\n    \
        print(s.socket(s.AF_UNIX).connect_ex(name) == 0, end=' ')\nos.remove('own.sock'); raise SystemExit(1)"
    );
    s.write("tries.py", tries);
    let mut config = json!({"verify": {"commands": ["python3 -S tries.py"]}});

    confined(&s, config.clone());
    let closed = s.exits(0, "doctor");
    config["sandbox"] = json!({"env": ["SSH_AUTH_SOCK"], "write": ["../docker.sock"]});
    confined(&s, config);

    closed.has(gap);
    // A machine with no user namespaces cannot close them, and must say so.
    if !closed.contains("the SSH agent's and Docker's too") {
        closed.has("True False False");
    }
    s.exits(0, "doctor").has("True True True");
}

cases! { sockets:
    sockets_on_linux_6_2("3", "can be signalled");
    sockets_on_linux_6_7("4", "Local sockets can be reached");
    sockets_on_this_kernel("99", "sandbox");
}

fn hooks_work(prepare: &str) {
    let mut s = Sandbox::new();
    confined(&s, json!({}));
    s.sh(prepare);
    s.root = s.folder.join("clone");
    s.write_script(
        ".git/hooks/pre-commit",
        "set -e; git log --oneline; git diff --cached --stat; git status -s",
    );

    s.exits(0, "doctor").has("pre-commit    passed");
    s.exits(0, "run greet --direct");
    s.write("more.md", "More.\n");
    s.exits(0, "prove");
}

cases! { hooks_work:
    in_a_shallow_clone("git clone -q --depth 1 file://$PWD ../clone");
    with_a_split_index("git clone -q -c core.splitIndex=true . ../clone");
}

fn a_hook_fails(script: &str, workers: usize, words: &str) {
    let s = Sandbox::new();
    confined(&s, json!({"retry": {"limit": 1}}));
    s.write_script(".git/hooks/pre-commit", script);

    s.exits(0, "doctor").has(words);
    s.exits(1, "run greet --direct").has(words);
    s.sh("rm .git/hooks/pre-commit");
    assert_eq!(s.model.calls_of(Work).len(), workers);

    s.exits(0, "run greet");
    assert_eq!(s.model.calls_of(Work).len(), 2 * workers - 1);
}

cases! { a_hook_fails:
    a_denied_hook_pays_for_no_second_worker("touch ~/mark", 1, "/home/mark: sandbox.write");
    nor_does_one_that_names_no_path(
        "python3 -c \"import os, sqlite3; sqlite3.connect(os.environ['HOME'] + '/a.db')\"", 1, "sandbox.write"
    );
    a_hook_that_finds_a_fault_does("echo 'sh: 1: ./lint: Permission denied' >&2; exit 1", 2, "./lint");
}

#[test]
fn caches_are_diablos_own_and_shared_between_runs() {
    let mut s = Sandbox::new();
    s.set("NEW_TOOL_CACHE", s.folder.join("home/new-tool").display());
    s.write(
        "../home/.cache/ms-playwright/browser-1/chrome",
        "the user's\n",
    );
    s.write("../home/new-tool/entry", "the user's\n");
    let fills = "for cache in $XDG_CACHE_HOME/unheard-of $NEW_TOOL_CACHE $(npm config get cache) \
        $(go env GOCACHE GOMODCACHE) $CARGO_HOME/registry; do mkdir -p $cache && echo run >> $cache/entry || exit; done";
    let reads = "cat $XDG_CACHE_HOME/ms-playwright/*/chrome && ! touch $XDG_CACHE_HOME/ms-playwright/browser-1/new";
    confined(
        &s,
        json!({"verify": {"commands": [fills, reads, "! touch $CARGO_HOME/config.toml"]}}),
    );
    let users = || {
        s.sh("cd; find . -path ./.cache/diablo -prune -o -path ./.pi -prune -o -path ./.local/state/diablo -prune -o -type f -print | grep -v .config/go | sort | xargs cksum")
    };
    let before = users();

    s.exits(0, "doctor").has("passed in a fresh checkout");
    s.exits(0, "doctor");

    assert_eq!(users(), before);
    assert_eq!(
        s.read("../home/.cache/diablo/shared/xdg/unheard-of/entry"),
        "run\nrun\n"
    );
}

fn a_real_tool_works(files: &[(&str, &str)], command: &str) {
    let s = Sandbox::new();
    files.iter().for_each(|(path, text)| s.write(path, text));
    confined(
        &s,
        json!({"retry": {"limit": 0}, "verify": {"commands": [command]}}),
    );

    s.exits(0, "run greet --direct");
    assert_eq!(
        s.sh("git status --short --ignored | grep -v -e .diablo -e .worktrees -e issue.md || true"),
        ""
    );
}

cases! { a_real_tool_works:
    javas_temporary_files(
        &[("A.java", "class A { public static void main(String[] a) throws Exception { java.io.File.createTempFile(\"abc\", null); } }")],
        "java A.java",
    );
    pre_commit(
        &[(".pre-commit-config.yaml", "repos: [{repo: local, hooks: [{id: a, name: a, entry: 'true', language: system}]}]")],
        "pre-commit run --all-files",
    );
    turbo(
        &[
            ("package.json", r#"{"name": "all", "packageManager": "npm@11.0.0", "workspaces": ["a"]}"#),
            ("turbo.json", r#"{"tasks": {"test": {}}}"#),
            (".gitignore", ".turbo\n"),
            ("a/package.json", r#"{"name": "a", "scripts": {"test": "mktemp && mkdir -p $npm_config_cache/a"}}"#),
        ],
        "turbo run test",
    );
}
