// Written by `diablo hook install pi`. It sends Pi back until its change is proven.
import { execFile } from "node:child_process";

const [program = "", ...words] = ["diablo", "hook"];

interface Context {
  cwd: string;
  sessionManager: { getSessionId(): string };
  ui: { notify(text: string, level: "info"): void };
}

interface Event {
  prompt?: string;
  entries?: unknown[];
}

interface Answer {
  reason?: string;
  systemMessage?: string;
}

function ask(name: string, context: Context, prompt?: string): Promise<Answer> {
  const event = { hook_event_name: name, session_id: context.sessionManager.getSessionId(), cwd: context.cwd, prompt };
  return new Promise((resolve) => {
    const child = execFile(program, words, (failure, output) =>
      resolve(failure ? { systemMessage: failure.message } : (JSON.parse(output) as Answer)),
    );
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });
}

export default function (pi: { on(name: string, handler: (event: Event, context: Context) => unknown): void }): void {
  pi.on("session_start", async (_, context) => void (await ask("SessionStart", context)));
  pi.on("before_agent_start", async ({ prompt }, context) => void (await ask("UserPromptSubmit", context, prompt)));
  pi.on("agent_before_settle", async ({ entries = [] }, context) => {
    const { reason, systemMessage } = await ask("Stop", context);
    if (systemMessage) context.ui.notify(systemMessage, "info");
    if (!reason) return undefined;

    const entry = { type: "custom_message", customType: "diablo", content: reason, display: true };
    return { entries: [...entries, entry], continue: true };
  });
}
