// @ts-check
// Has one Jest or Vitest try many wrong versions, each against the test files that run its line.
// The file DIABLO_TRIAL lists them. A version that cannot be tried in this way gets no report, and
// Diablo then runs the whole command on it. The arguments are the runner's path, and then its own.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Worker } = require("node:worker_threads");

/**
 * @typedef {{ label: string, report: string, path: string, start: number, end: number, text: string, tests: string[] }} Version
 * @typedef {{ title: string, fullName: string, status: string, failureMessages?: string[] }} Test
 * @typedef {{ name: string, status: string, assertionResults: Test[] }} TestFile
 * @typedef {(files: string[], edited: string[]) => Promise<TestFile[]>} Run
 */

const planPath = process.env.DIABLO_TRIAL ?? "";
/** @type {{ versions: Version[], newNames: string[], hangSeconds: number, shareSeconds: number }} */
const plan = JSON.parse(fs.readFileSync(planPath, "utf8"));
const folder = path.dirname(planPath);
const [program = "", ...words] = process.argv.slice(2);
const installed = createRequire(fs.realpathSync(program));
const output = path.join(folder, "run.json");
delete process.env.DIABLO_TRIAL;
process.argv.splice(1, 1);

/** @returns {TestFile[]} */
function takeOutput() {
  const { testResults } = JSON.parse(fs.readFileSync(output, "utf8"));
  fs.rmSync(output);
  return testResults;
}

/** @returns {Promise<Run>} */
async function startVitest() {
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const api = await import(pathToFileURL(installed.resolve("vitest/node")).href);
  const { options } = api.parseCLI(["vitest", ...words]);
  const own = { run: true, watch: false, reporters: ["json"], outputFile: output, coverage: { enabled: false } };
  const vitest = await api.createVitest("test", { ...options, ...own });
  await (vitest.standalone ?? vitest.init).call(vitest);
  /** @type {{ moduleId: string }[]} */
  const all = await vitest.globTestSpecifications();

  return async (files, edited) => {
    edited.forEach((file) => vitest.invalidateFile(file));
    await vitest.runTestSpecifications(all.filter((one) => files.includes(one.moduleId)));
    return takeOutput();
  };
}

/** @returns {Promise<Run>} */
async function startJest() {
  const jest = installed("jest");
  const own = { runTestsByPath: true, json: true, outputFile: output, coverage: false, collectCoverage: false };
  const options = { ...(await jest.buildArgv(words)), ...own, runInBand: true, maxWorkers: undefined };
  return async (files) => {
    await jest.runCLI({ ...options, _: files }, options.projects ?? [process.cwd()]);
    return takeOutput();
  };
}

/** @param {TestFile[]} files */
const failuresIn = (files) => files.flatMap((file) => file.assertionResults).filter((test) => test.status === "failed");

/** @param {TestFile[]} files A crash may prove to be no catch, so only an assertion ends a trial at once. */
const isCaughtIn = (files) =>
  failuresIn(files).some((test) => /AssertionError|expect\S*\(/.test(test.failureMessages?.[0]?.split("\n")[0] ?? ""));

class Trials {
  /** @type {Set<string>} Files that pass by themselves on the right code, and have noticed a version. */
  catchers = new Set();
  /** A loop without end would hold up this thread's timers. */
  watchdog = new Worker(
    `let timer; require("node:worker_threads").parentPort.on("message", (ms) => {
      clearTimeout(timer); timer = setTimeout(() => process.kill(process.pid, "SIGKILL"), ms); })`,
    { eval: true },
  );

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.edited = [...new Set(plan.versions.map((version) => version.path))];
  }

  /** @param {string[]} files @returns {Promise<TestFile[]>} */
  async results(files) {
    this.watchdog.postMessage(plan.hangSeconds * 1000);
    const results = (await this.run(files, this.edited)).filter((file) => files.includes(file.name));
    if (!files.every((name) => results.some((file) => file.name === name))) throw new Error("another runner's tests");
    return results;
  }

  /** @param {Version} version @param {string[]} files */
  async onWrongCode(version, files) {
    const right = fs.readFileSync(version.path);
    const parts = [right.subarray(0, version.start), Buffer.from(version.text), right.subarray(version.end)];
    fs.writeFileSync(version.path, Buffer.concat(parts));
    try {
      return await this.results(files);
    } finally {
      fs.writeFileSync(version.path, right);
    }
  }

  /** @param {Version} version A failure counts only if those files pass on the right code, and an old test fails again. */
  async outcome(version) {
    const rank = (/** @type {string} */ file) => Number(!this.catchers.has(file));
    const files = [...version.tests].sort((one, other) => rank(one) - rank(other));
    const results = await this.onWrongCode(version, files.slice(0, 1));
    if (!isCaughtIn(results) && files.length > 1) results.push(...(await this.onWrongCode(version, files.slice(1))));

    const failing = results.filter((file) => file.status === "failed").map((file) => file.name);
    const untried = failing.filter((file) => !this.catchers.has(file));
    if (untried.length > 0 && (await this.results(untried)).some((file) => file.status === "failed")) return undefined;
    untried.forEach((file) => this.catchers.add(file));

    const failed = failuresIn(results);
    if (failed.length === 0 || failed.some((test) => plan.newNames.includes(test.title))) return results;
    const again = await this.onWrongCode(version, failing);
    return failuresIn(again).some((test) => failed.some((first) => first.fullName === test.fullName))
      ? again
      : undefined;
  }
}

async function main() {
  const started = Date.now();
  const trials = new Trials(await (path.parse(program).name === "jest" ? startJest() : startVitest()));
  let hasCatch = false;

  for (const version of plan.versions) {
    const report = path.join(folder, version.report);
    if (hasCatch && Date.now() - started > plan.shareSeconds * 1000) break;
    if (fs.existsSync(report) || !version.tests.every((file) => file.startsWith(process.cwd() + path.sep))) continue;

    console.log(version.label);
    const testResults = await trials.outcome(version).catch(() => undefined);
    if (testResults) fs.writeFileSync(report, JSON.stringify({ testResults }));
    hasCatch ||= isCaughtIn(testResults ?? []);
  }
}

main()
  .catch(console.error)
  .finally(() => process.exit(0));
