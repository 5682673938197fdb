// The `diablo/…` messages. docs/protocol.md describes them.
import { type Command, NotificationType, RequestType } from "vscode-languageclient/node";

export const STATES = ["open", "measured", "attested", "accepted", "missing", "stale"] as const;

export interface Key {
  root: string;
  issue: string;
}

export interface Criterion {
  id: string;
  text: string;
  state: (typeof STATES)[number];
  pinned: boolean | null;
  evidence: string | null;
  file: string;
  line: number;
}

interface Overview extends Key {
  title: string | null;
  status: "open" | "planned" | "in-progress" | "needs-human" | "done";
  running: boolean;
  waiting: "plan" | "stage" | "prd" | null;
  merged: boolean;
  reverted: boolean;
  headline: string;
  /** The headline with the first doubt. */
  brief: string;
  doubts: { kind: string; text: string }[];
  cost: string;
}

export interface Summary extends Overview {
  proven: number;
  total: number;
  path: string | null;
}

export interface LineComment {
  id: number;
  path: string;
  line: number;
  lineText: string;
  text: string;
  sent: boolean;
  outdated: boolean;
  answer: string | null;
}

export interface Mark {
  path: string;
  line: number;
  kind: string;
  text: string;
}

export interface DiffKey extends Key {
  stage?: number;
  sinceReview?: boolean;
}

export interface View extends Overview {
  criteria: Criterion[];
  stages: { title: string; passed: boolean }[];
  gate: { id: string } | null;
  actions: Command[];
  comments: LineComment[];
  resolvedComments: LineComment[];
  marks: Mark[];
  paths: { plan: string; conversation: string; worktree: string };
}

export interface Live extends Key {
  label: string;
  activity: string;
  cost: string;
}

interface Diff {
  base: string;
  head: string;
  total: number;
  files: { path: string; renamedFrom: string | null; before: string | null; after: string | null }[];
}

export const issuesRequest = new RequestType<object, { roots: string[]; issues: Summary[] }, void>("diablo/issues");
export const issueRequest = new RequestType<Key | { uri: string }, View | null, void>("diablo/issue");
export const diffRequest = new RequestType<DiffKey, Diff, void>("diablo/diff");
export const changedNotice = new NotificationType<{ root: string; issue?: string }>("diablo/changed");
export const eventNotice = new NotificationType<Key & { text: string }>("diablo/event");
export const liveNotice = new NotificationType<Live>("diablo/live");

export function keyOf({ root, issue }: Key): Key {
  return { root, issue };
}

/** Labels turn `$(name)` into an icon, and messages turn `[text](command:…)` into a link. */
export function inert(text: string): string {
  return text.replaceAll("$(", "$ (").replaceAll("](", "] (");
}
