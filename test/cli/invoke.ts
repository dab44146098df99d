import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";

const MAIN = join(import.meta.dirname, "../../cli/main.ts");

export const only = (env) => ({ NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, ...env });

let invocations = 0;

/**
 * Runs the command to its end, with none of the test's variables. It runs in this process, because a new one
 * costs two seconds, so a test must await one command before it starts the next.
 */
export async function invoke(args, { cwd = tmpdir(), env = {} } = {}) {
  const printed = { stdout: "", stderr: "" };
  const spies = Object.keys(printed).map((stream) =>
    vi.spyOn(process[stream], "write").mockImplementation((text) => {
      printed[stream] += text;
      return true;
    }),
  );
  const before = { argv: process.argv, env: process.env, exitCode: undefined };
  const beforeCwd = process.cwd();
  // Each run of the program listens on stdout once more.
  process.stdout.setMaxListeners(0);
  try {
    Object.assign(process, { argv: ["node", "edgekeeper", ...args.map(String)], env: only(env) });
    process.chdir(cwd);
    // A new query makes the entry file run again, while the modules that it imports stay loaded.
    await import(`${MAIN}?invocation=${++invocations}`);
    return { code: process.exitCode ?? 0, ...printed };
  } finally {
    Object.assign(process, before);
    process.chdir(beforeCwd);
    for (const spy of spies) spy.mockRestore();
  }
}

/** Runs the command in a process of its own, as a shell would. */
export function invokeInShell(args, { cwd = tmpdir(), env = {}, nodeFlags = [] } = {}) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [...nodeFlags, "--", MAIN, ...args],
      { cwd, env: only(env) },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/** A folder with these files, for one test. */
export function folderWith(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), "edgekeeper-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

/** Matches one of the doctor's findings. */
export const finding = (status, check, text = "", fix = undefined) =>
  expect.objectContaining({
    status,
    check,
    text: expect.stringContaining(text),
    ...(fix && { fix: expect.stringContaining(fix) }),
  });
