// @ts-check
// Keeps what a pipe after one of Node's runners would hide: what it prints, or that it died before its report.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const folder = process.env.DIABLO_RESULTS ?? "";
const script = process.argv[1] ?? "";
// A second try takes the place of the first.
const call = [process.cwd(), ...process.execArgv, ...process.argv].join(" ");
const copy = path.join(folder, createHash("sha256").update(call).digest("hex"));

if (process.execArgv.includes("--test") || /\/(_?mocha(\.js)?|mocha\/lib\/cli\/cli\.js)$/.test(script)) {
  // Mocha may start itself again at once. A runner that a test starts later is not copied.
  if (process.execArgv.includes("--test")) delete process.env.DIABLO_TAPPED;
  else setImmediate(() => delete process.env.DIABLO_TAPPED);

  const file = fs.openSync(`${copy}.printed`, "w");
  const { writeFileSync, writeSync } = fs;
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = new Proxy(stream.write, {
      apply(write, self, parts) {
        writeSync(file, parts[0]);
        return Reflect.apply(write, self, parts);
      },
    });
  }
  process.on("exit", (code) => writeFileSync(`${copy}.status`, `${code}`));
} else if (/^(jest|vitest)$/.test(path.parse(script).name)) {
  const report = path.join(folder, `${process.pid}.json`);
  process.on("exit", (code) => fs.writeFileSync(`${copy}.status`, `${fs.existsSync(report) ? 0 : code}`));
}
