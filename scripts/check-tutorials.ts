// Follows each tutorial from the tarball, up to its step on a real chain. An `sh` block is run as it is written, on
// free ports. Each line of a `text` block must then be printed, in any terminal, with "…" standing for anything.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { freePort, pack, ROOT, run, start, until } from "./outside.ts";

const PAGES =
  process.argv.length > 2 ? process.argv.slice(2) : ["docs/tutorial-evm.md", "docs/tutorial-algorand.md"];
const LAST_HEADING = "## On a real chain";
const KEEPS_RUNNING = /^npx edgekeeper (devnet|run)\b/;

// The format that a terminal gets.
process.env.ARCRON_LOG_FORMAT = "text";
using scratch = mkdtempDisposableSync(join(tmpdir(), "edgekeeper-tutorials-"));
const tarball = await pack(scratch.path);
for (const page of PAGES) {
  const folder = join(scratch.path, basename(page, ".md"));
  mkdirSync(folder);
  copyFileSync(tarball, join(folder, basename(tarball)));
  await follow(await stepsOf(page), folder);
  console.log(`${page}: every command works, and prints what the page shows.`);
}

async function stepsOf(page: string) {
  const [local = "", real] = readFileSync(join(ROOT, page), "utf8").split(LAST_HEADING);
  assert.ok(real, `${page} has no "${LAST_HEADING}"`);
  const [nodePort, keeperPort] = [await freePort(), await freePort()];
  const text = local
    .replace(/:(8545|4001)\b/g, `:${nodePort}`)
    .replace(/:8787\b/g, `:${keeperPort}`)
    .replace(/^npx edgekeeper run\b/gm, `$& --port ${keeperPort}`);
  const steps = [...text.matchAll(/^```(sh|text)\n(.*?)^```/gms)].map(([, kind, body = ""]) => ({
    kind,
    body,
  }));
  assert.ok(steps.length > 0, `${page} has no commands`);
  return steps;
}

async function follow(steps: Awaited<ReturnType<typeof stepsOf>>, folder: string): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const terminals: { output: string }[] = [];
  const printed = () => terminals.map(({ output }) => output).join("\n");
  let cwd = folder;
  for (const { kind, body } of steps) {
    if (kind === "text") {
      for (const line of body.split("\n").filter(Boolean)) {
        await until(
          () => patternOf(line).test(printed()),
          () => `Nothing printed this line:\n${line}\nThe terminals show:\n${printed()}`,
        );
      }
      continue;
    }
    // What an earlier command printed is no proof of this one.
    for (const terminal of terminals) terminal.output = "";
    if (KEEPS_RUNNING.test(body)) terminals.push(cleanup.use(start(cwd, ["bash", "-c", body])));
    else terminals.push({ output: await run(cwd, "bash", "-e", "-c", body) });
    cwd = join(cwd, /^cd (\S+)/m.exec(body)?.[1] ?? ".");
  }
}

function patternOf(line: string): RegExp {
  const words = (part: string) =>
    part
      .split(/ +/)
      .map((word) => word.replace(/[^\w]/g, "\\$&"))
      .join(" +");
  // The time at the start of a log line will differ.
  return new RegExp(
    line
      .replace(/^\d\d:\d\d:\d\d /, "")
      .trim()
      .split("…")
      .map(words)
      .join(".*"),
  );
}
