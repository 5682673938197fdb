//! The language server against marksman, on a 100-criteria issue among 1,000.

use std::process::{Command, Stdio};
use std::time::Instant;

use diablo_rig::*;
use serde_json::json;

use crate::{compare, issue_with, milliseconds, peak_megabytes, quantile};

fn serve(s: &Sandbox, command: &mut Command) -> [f64; 3] {
    let (text, root, started) = (
        issue_with(100),
        format!("file://{}", s.root.display()),
        Instant::now(),
    );
    let params = json!({"processId": null, "rootUri": root, "capabilities": {}, "workspaceFolders": [{"uri": root, "name": "repo"}]});
    let mut client = LspClient::connect(s, command.stderr(Stdio::null()), params);
    let uri = client.uri(ISSUE_PATH);
    let symbols = |client: &mut LspClient| {
        assert!(
            client.request(
                "textDocument/documentSymbol",
                json!({"textDocument": {"uri": uri}})
            )["result"][0]
                .is_object()
        );
    };
    client.open(ISSUE_PATH, &text);
    symbols(&mut client);
    let first = milliseconds(started.elapsed());
    let edits = (2..202).map(|version| {
        let (started, changes) = (
            Instant::now(),
            json!([{"text": format!("{text}\n{version}\n")}]),
        );
        client.notify(
            "textDocument/didChange",
            json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": changes}),
        );
        symbols(&mut client);
        milliseconds(started.elapsed())
    });
    let p95 = quantile(edits.collect(), 0.95);
    [
        first,
        p95,
        peak_megabytes(&s.read(&format!("/proc/{}/status", client.process.id()))),
    ]
}

pub fn measure() {
    let s = Sandbox::with_real_pi();
    (1..1000).for_each(|n| s.write(&format!(".scratch/issue-{n}/issue.md"), ISSUE));
    s.configure(json!({}));
    let mut marksman = s.command(tools("peers/bin/marksman"));
    let theirs = serve(
        &s,
        marksman
            .arg("server")
            .env("CONDA_PREFIX", tools("peers"))
            .env("DOTNET_ROOT", tools("peers/lib/dotnet")),
    );
    let ours = serve(&s, s.command(&s.binary).arg("lsp"));
    for (at, what) in [
        "ms to the first answer",
        "p95 ms from an edit to its answer",
        "peak MB",
    ]
    .into_iter()
    .enumerate()
    {
        compare(
            &format!("Language server, {what}, against marksman"),
            ours[at],
            theirs[at],
        );
    }
}
