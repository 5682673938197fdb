//! `prove`: any branch's proof, for a terminal, a script or a pull request.

use std::io::IsTerminal;

use diablo_conductor::{BranchProof, Issues, JudgeOptions, ProveOptions, Prover, Result};

use super::context::Context;
use crate::args::Prove;
use crate::exit::Exit;
use crate::terminal::{self, DIM, GREEN, Line, RED, YELLOW, issue};

pub async fn prove(context: &Context, arguments: Prove) -> Result<Exit> {
    let issue = arguments
        .issue
        .map(|name| Issues(context.project()).find_issue(&name));
    let options = ProveOptions {
        issue: issue.transpose()?,
        folder: std::env::current_dir().ok(),
        base: arguments.base,
        head: arguments.head,
        checks: arguments.check,
        since: None,
        drop_cases: arguments.drop_case,
        judge: arguments.judge.then_some(JudgeOptions {
            intent: arguments.intent,
            agent: arguments.agent,
            model: arguments.planner_model,
        }),
        is_fresh: arguments.fresh,
        forbids_survivors: arguments.no_survivors,
        allow_change: arguments.allow_change,
    };

    let proof = Prover(&context.conductor).prove(&options).await?;
    context.progress.clear();
    match (arguments.json, arguments.markdown) {
        (true, _) => {
            let mut whole = serde_json::json!(proof);
            whole["marks"] = serde_json::json!(proof.marks());
            whole["headline"] = proof.headline().into();
            terminal::json(&whole)
        }
        (_, true) => terminal::say(proof.markdown()),
        _ => show(&proof),
    }
    if terminal::github::is_there() {
        terminal::github::annotate(
            &proof.marks(),
            &diablo_conductor::secrets_of(context.project()),
        );
    }
    Ok(if proof.proven {
        Exit::Done
    } else if proof.needs_a_person {
        Exit::Waiting
    } else {
        Exit::Failed
    })
}

fn show(proof: &BranchProof) {
    for warning in &proof.warnings {
        Line::new().styled(YELLOW, "! ").plain(warning).print();
    }
    for command in &proof.commands {
        let (style, mark) = match (command.passed, command.ran_no_test) {
            (true, false) => (GREEN, "✓ "),
            (true, true) => (YELLOW, "! "),
            (false, _) => (RED, "✗ "),
        };
        let pinned = (command.pinned == Some(true)).then_some(", and noticed a wrong version");
        Line::new()
            .styled(style, mark)
            .plain(&command.summary)
            .plain(pinned.unwrap_or_default())
            .print();
        command
            .output
            .iter()
            .for_each(|output| issue::excerpt(output));
    }

    issue::criteria(&proof.criteria);
    issue::titled("Changed old tests:", &proof.changed_tests);
    issue::titled("Changed behaviour:", &proof.changed_behaviour);
    issue::survivors(&proof.survivors);
    let settled = proof.counterexamples.iter().filter(|case| !case.fails());
    issue::titled("Counter-examples:", &settled.collect::<Vec<_>>());
    if let Some(ruling) = &proof.judge {
        issue::titled("The judge's caveats:", &ruling.caveats);
        let cost = match ruling.remembered {
            true => "It had judged this tree already, so that cost nothing".into(),
            false => format!("That cost {}", proof.usage),
        };
        Line::new()
            .styled(DIM, format!("The judge said {}. {cost}.", ruling.verdict))
            .print();
    }
    let doubts = proof.doubts.iter().map(|doubt| (YELLOW, "? ", doubt));
    for (style, mark, finding) in proof
        .findings
        .iter()
        .map(|finding| (RED, "✗ ", finding))
        .chain(doubts)
    {
        let (words, output) = finding.text.split_once('\n').unwrap_or((&finding.text, ""));
        Line::new().styled(style, mark).plain(words).print();
        issue::excerpt(output);
    }

    // Whoever reads a pipe may be an agent.
    if let Some(failures) = proof
        .hidden_failures
        .as_ref()
        .filter(|_| std::io::stdout().is_terminal())
    {
        issue::excerpt(failures);
    }

    terminal::blank();
    let style = if proof.proven {
        GREEN
    } else if proof.needs_a_person {
        YELLOW
    } else {
        RED
    };
    let facts = format!(
        " ({:.8} against {:.8}; wrong versions tried: {})",
        proof.head, proof.base, proof.tried
    );
    Line::new()
        .styled(style.bold(), proof.headline())
        .styled(DIM, facts)
        .print();
}
