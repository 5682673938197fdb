//! A repository with one issue, `greet`, a home folder, and an environment built from nothing.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::{Model, wait_until};

pub const ISSUE_PATH: &str = ".scratch/greet/issue.md";
pub const ISSUE: &str = "# Greet\n\n## Acceptance criteria\n\n- [ ] AC-001: A file says hello\n- [ ] AC-002: The README is kept\n";

/// A path in Diablo's own source tree.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
        .join(path)
}

/// A path in the folder that `tests/run` fills.
pub fn tools(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("DIABLO_TEST_TOOLS").expect("run this through tests/run"))
        .join(path)
}

pub struct Sandbox {
    pub model: Model,
    /// Holds the repository and the home folder. Scripts know it as `$RIG`.
    pub folder: PathBuf,
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
    pub binary: PathBuf,
    /// Keys that every config gets, unless it has its own.
    usual_config: Value,
    _guard: tempfile::TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::with("repo", "")
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self::default()
    }

    /// For a test that is about Pi, started just as a user starts it. The others use a native stand-in, which starts much faster.
    pub fn with_real_pi() -> Self {
        let mut sandbox = Self::new();
        sandbox.env.remove("DIABLO_PI_BIN");
        let quick = format!("{}:", tools("quick").display());
        sandbox.set("PATH", sandbox.env["PATH"].replace(&quick, ""));
        sandbox
    }

    /// For a test that is about Pi in one role.
    pub fn with_real_pi_as(role: &str) -> Self {
        let mut sandbox = Self::new();

        sandbox.usual_config = json!({
            "agents": {"real-pi": {"protocol": "pi", "command": ["pi"]}},
            "models": {role: {"agent": "real-pi"}},
        });
        sandbox.configure(json!({}));
        sandbox
    }

    /// With a name for the repository's folder, and flags for `git init`.
    pub fn with(name: &str, init_flags: &str) -> Self {
        // Short, because sockets go in it.
        let guard = tempfile::Builder::new()
            .prefix("rig")
            .tempdir_in("/tmp")
            .unwrap();
        let (folder, model) = (guard.path().canonicalize().unwrap(), Model::start());
        let binary = PathBuf::from(
            std::env::var_os("CARGO_BIN_EXE_diablo").expect("run this through cargo"),
        );
        // The toolchain itself, since rustup's proxies need the real home folder.
        let ours = [
            binary.parent().unwrap(),
            Path::new(env!("CARGO")).parent().unwrap(),
            &tools("quick"),
            &tools("programs/bin"),
        ]
        .map(|folder| folder.display().to_string());
        let env = [
            (
                "PATH",
                format!("{}:{}", ours.join(":"), std::env::var("PATH").unwrap()),
            ),
            ("HOME", folder.join("home").display().to_string()),
            ("RIG", folder.display().to_string()),
            (
                "DIABLO_PI_BIN",
                binary
                    .with_file_name("examples/scripted-agent")
                    .display()
                    .to_string(),
            ),
            ("LANG", "C.UTF-8".into()),
            // Compiled code is all that the tests share.
            ("GOCACHE", tools("cache/go").display().to_string()),
            (
                "NODE_COMPILE_CACHE",
                tools("cache/node").display().to_string(),
            ),
            ("PI_OFFLINE", "1".into()),
            ("PI_TELEMETRY", "0".into()),
            // Whatever an agent would send elsewhere ends at the scripted model, which refuses it.
            ("HTTPS_PROXY", model.server.url.clone()),
            ("NO_PROXY", "127.0.0.1,localhost".into()),
        ];
        let env = env
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        let sandbox = Self {
            root: folder.join(name),
            folder,
            model,
            env,
            binary,
            usual_config: json!({}),
            _guard: guard,
        };
        sandbox.furnish_home();
        sandbox.write("README.md", "# Sample\n");
        sandbox.write(ISSUE_PATH, ISSUE);
        sandbox.sh(&format!("git init -q -b main {init_flags}"));
        sandbox.configure(json!({}));
        sandbox
    }

    fn furnish_home(&self) {
        let cost = json!({"input": 10, "output": 50, "cacheRead": 0, "cacheWrite": 0});
        let models = json!([{"id": "scripted", "cost": cost}, {"id": "second", "cost": cost}, {"id": "unpriced"}]);
        let url = format!("{}/v1", self.model.server.url);
        let provider = json!({"baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": models});
        self.write(
            "../home/.pi/agent/models.json",
            json!({"providers": {"rig": provider}}).to_string(),
        );
        let settings = json!({"defaultProvider": "rig", "defaultModel": "scripted", "retry": {"enabled": false}});
        self.write("../home/.pi/agent/settings.json", settings.to_string());
        self.write(
            "../home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.invalid\n",
        );
    }

    /// Leads the sandbox's caches to the tests' own, or each test would compile Go's library and the
    /// agents' scripts anew. Returns the folder, which must be writable.
    pub fn share_compiled_code(&self) -> String {
        let shared = tools("cache").display().to_string();
        self.sh(&format!(
            "mkdir -p '{shared}'/{{go,node}} ~/.cache/diablo/shared/named; cd ~/.cache/diablo/shared
             ln -sfn '{shared}/go' go-build; ln -sfn '{shared}/node' named/NODE_COMPILE_CACHE"
        ));
        shared
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.to_owned(), value.to_string());
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), content).unwrap();
    }

    pub fn write_script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// A path in the checkout in which the issue's commands run.
    #[track_caller]
    pub fn measured(&self, path: &str) -> String {
        let checkout = self.sh("echo ~/.cache/diablo/checkouts/*/greet/repo");
        format!("{checkout}{path}")
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    /// Writes the config and commits everything. The sandbox is off unless the config has that key,
    /// since scripts leave their marks in `$RIG`.
    pub fn configure(&self, mut config: Value) {
        if config["sandbox"].is_null() {
            config["sandbox"] = json!({"mode": "off"});
        }
        for (key, usual) in self.usual_config.as_object().unwrap() {
            config
                .as_object_mut()
                .unwrap()
                .entry(key)
                .or_insert(usual.clone());
        }

        self.write("diablo.config.json", config.to_string());
        self.sh("git add -A && git -c maintenance.auto=false commit -q --allow-empty --no-verify -m 'Set up'");
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        // With a bare name and another PATH, the whole test process would be forked.
        let found = which::which_in(program, self.env.get("PATH"), &self.root).unwrap();
        let mut command = Command::new(found);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .process_group(0);
        command
    }

    /// Runs a script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let (code, output) = finish(self.command("bash").args(["-ec", script]), "");
        assert_eq!(code, Some(0), "{script}\n{output}");
        output.trim_end().to_owned()
    }

    /// The exit code, and standard output followed by standard error.
    pub fn diablo(&self, arguments: &str, input: &str) -> (Option<i32>, String) {
        finish(
            self.command(&self.binary)
                .args(shlex::split(arguments).unwrap()),
            input,
        )
    }

    #[track_caller]
    pub fn answers(&self, code: i32, arguments: &str, input: &str) -> String {
        let (actual, output) = self.diablo(arguments, input);
        assert_eq!(actual, Some(code), "diablo {arguments}\n{output}");
        output
    }

    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> String {
        self.answers(code, arguments, "")
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.exits(0, &format!("{arguments} --json"))).unwrap()
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(&self.binary)
            .args(shlex::split(arguments).unwrap())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// The state of each criterion of `greet`.
    pub fn states(&self) -> Vec<String> {
        let view = self.json("status greet");
        view["criteria"]
            .as_array()
            .unwrap()
            .iter()
            .map(|c| c["state"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let log =
            fs::read_to_string(self.root.join(".diablo/greet/events.jsonl")).unwrap_or_default();
        log.lines()
            .flat_map(serde_json::from_str::<Value>)
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// The files on the branch of `greet`.
    pub fn built(&self) -> String {
        self.sh("git ls-tree -r --name-only diablo/greet")
    }

    /// Waits until a scripted command has run `touch $RIG/<mark>`.
    #[track_caller]
    pub fn reached(&self, mark: &str) {
        wait_until(mark, || self.folder.join(mark).exists());
    }

    /// The live processes that were started here, whoever their parent is now, each with its command line.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mut system = System::new().unwrap();
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            details.with_cmd(UpdateKind::Always),
        );
        let mark = format!("RIG={}", self.folder.display());
        let alive = system
            .processes()
            .values()
            .filter(|process| process.status() != ProcessStatus::Zombie);
        let ours =
            alive.filter(|process| process.environ().iter().any(|variable| *variable == *mark));
        ours.map(|process| {
            (
                process.pid().as_u32(),
                process.cmd().join(" ".as_ref()).display().to_string(),
            )
        })
        .collect()
    }

    pub fn signal(&self, process: u32, signal: Signal) {
        let _ = rustix::process::kill_process(Pid::from_raw(process as i32).unwrap(), signal);
    }

    #[track_caller]
    pub fn leaves_no_process(&self) {
        wait_until("every process to end", || self.processes().is_empty());
    }
}

fn finish(command: &mut Command, input: &str) -> (Option<i32>, String) {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.processes()
            .into_iter()
            .for_each(|(process, _)| self.signal(process, Signal::KILL));
        self._guard.disable_cleanup(std::thread::panicking());
        if std::thread::panicking() {
            eprintln!("The sandbox is kept in {}", self.folder.display());
        }
    }
}
