// What the checks share that use the product from outside the checkout, as its users do.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { serveOnLoopback } from "../devnet/serve.ts";
import { MINUTE_MS } from "../keeper/core/time.ts";
import manifest from "../package.json" with { type: "json" };

export const ROOT = join(import.meta.dirname, "..");
const TIMEOUT_MS = 10 * MINUTE_MS;
const POLL_MS = 250;

// Every program that a check starts inherits these, so that only npm reaches beyond this machine.
Object.assign(process.env, {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_HIDE_BANNER: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
});

/** Resolves to the command's stdout, and rejects unless it exits 0. */
export async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  console.error(`${cwd}$ ${command} ${args.join(" ")}`);
  return (await promisify(execFile)(command, args, { cwd, timeout: TIMEOUT_MS })).stdout;
}

/** Makes the package's tarball in a folder, and resolves to its path. */
export async function pack(folder: string): Promise<string> {
  await run(ROOT, "npm", "pack", "--pack-destination", folder);
  return join(folder, `${manifest.name}-${manifest.version}.tgz`);
}

/** Starts a command that runs until it is stopped. Disposing of it sends SIGTERM to its whole process group. */
export function start(cwd: string, [command = "", ...args]: string[], env = process.env) {
  console.error(`${cwd}$ ${command} ${args.join(" ")} &`);
  const child = spawn(command, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const started = {
    child,
    output: "",
    ended: once(child, "close"),
    async [Symbol.asyncDispose]() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-Number(child.pid));
      await started.ended;
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (started.output += chunk));
  return started;
}

/** Waits for something to come true. If it does not, the error is what `explain` says. */
export async function until(holds: () => boolean | Promise<boolean>, explain: () => string): Promise<void> {
  const byMs = Date.now() + TIMEOUT_MS / 4;
  while (!(await holds())) {
    if (Date.now() > byMs) throw new Error(explain());
    await sleep(POLL_MS);
  }
}

export async function freePort(): Promise<number> {
  const { port, stop } = await serveOnLoopback(() => new Response());
  await stop();
  return port;
}
