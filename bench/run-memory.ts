// The memory of the built `edgekeeper run`, with every process that it starts, while its public routes are flooded.
// It reads /proc, so it needs Linux. FLOOD_SECONDS sets the flood's length.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type LogEvent, parseLogLine } from "../cli/local/log-lines.ts";
import { startAnvil } from "../devnet/anvil.ts";
import { deployCounter, walletOn } from "../devnet/evm-registry.ts";
import { SECOND_MS } from "../keeper/core/time.ts";
import { until } from "./support/keeper.ts";
import { printTable } from "./support/table.ts";

const ROOT = join(import.meta.dirname, "..");
const FLOOD_MS = Number(process.env.FLOOD_SECONDS ?? 600) * SECOND_MS;
const CLIENTS = 32;
const BODY_BYTES = 16_000;
const JOBS = 20;
const REPORTS = 5;
const MB_IN_KIB = 1e6 / 1024;

export async function run(): Promise<void> {
  execFileSync(process.execPath, [join(ROOT, "scripts/build.js")]);
  await using cleanup = new AsyncDisposableStack();
  const folder = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "edgekeeper-bench-"))).path;
  const anvil = await startAnvil({ blockTimeSeconds: 2 });
  cleanup.defer(anvil.stop);
  const to = await deployCounter(walletOn(anvil, anvil.keys[0]), 1n);
  writeFileSync(join(folder, "keeper.toml"), configOf(anvil.url, anvil.chainId, to));

  const keeper = spawn(process.execPath, [join(ROOT, "dist/cli.js"), "run", "--port", "0", "--json"], {
    cwd: folder,
    env: { ...process.env, KEY: anvil.keys[1] },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(keeper, "close");
  cleanup.defer(async () => void (keeper.kill() && (await ended)));
  const events: LogEvent[] = [];
  createInterface(keeper.stdout).on("line", (line) => events.push(parseLogLine(line)));
  const executed = () => events.filter(({ event }) => event === "executed").length;
  await until(() => executed() >= JOBS);

  const counts = { answered: 0, refused: 0 };
  const rows: Record<string, string | number>[] = [];
  const report = (seconds: number, memory: Memory) =>
    rows.push({
      Seconds: seconds,
      Answered: counts.answered,
      Refused: counts.refused,
      Runs: executed(),
      ...memory,
    });
  report(0, memoryOf(Number(keeper.pid)));
  const url = String(events.find(({ event }) => event === "listening")?.url);
  const startMs = Date.now();
  const flooding = flood(url, startMs + FLOOD_MS, counts);
  for (let part = 1; part <= REPORTS; part++) {
    const elapsedMs = (FLOOD_MS * part) / REPORTS;
    report(elapsedMs / SECOND_MS, await peakUntil(Number(keeper.pid), startMs + elapsedMs));
  }
  await flooding;
  printTable(`Peak memory in MB, under ${CLIENTS} clients that never pause. Target: 256 MB.`, rows);
}

function configOf(url: string, chainId: number, to: string): string {
  const jobs = Array.from(
    { length: JOBS },
    (_, index) => `[networks.bench.jobs.job${index}]\nevery = "10s"\nto = "${to}"\ncall = "tick()"`,
  );
  const network = `[networks.bench]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ["${url}"]\nkey = "\${KEY}"`;
  return [network, 'daily_spend = "1000 ETH"', ...jobs].join("\n");
}

/** Each query is new, so that no cache has seen it. One request in eight is a command with no token. */
async function flood(url: string, untilMs: number, counts: { answered: number; refused: number }) {
  const paths = ["/?q=", "/check?q=", "/health?q=", "/metrics?q=", "/openapi.json?q="];
  paths.push("/networks/bench/tasks/", "/networks/bench/history?before=");
  let sent = 0;
  const client = async () => {
    while (Date.now() < untilMs) {
      const path = paths[++sent % (paths.length + 1)];
      const reply = await (path
        ? fetch(`${url}${path}${sent}`)
        : fetch(`${url}/networks/bench/pause`, { method: "POST", body: "x".repeat(BODY_BYTES) }));
      await reply.arrayBuffer();
      counts[[401, 403, 429].includes(reply.status) ? "refused" : "answered"]++;
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

type Memory = ReturnType<typeof memoryOf>;

async function peakUntil(pid: number, untilMs: number): Promise<Memory> {
  let peak = memoryOf(pid);
  while (Date.now() < untilMs) {
    await sleep(SECOND_MS / 2);
    const now = memoryOf(pid);
    if (now["All three"] > peak["All three"]) peak = now;
  }
  return peak;
}

/** Anonymous memory is what a limit must leave room for. The system can drop the rest, which is the programs' files. */
function memoryOf(command: number) {
  const childOf = (pid: number) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"), 10);
  const megabytes = (pid: number, field = "RssAnon") => {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    return Math.round(Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(status)?.[1]) / MB_IN_KIB);
  };
  const runtime = childOf(command);
  const workerd = childOf(runtime);
  const each = { Command: megabytes(command), Runtime: megabytes(runtime), workerd: megabytes(workerd) };
  return {
    ...each,
    "All three": each.Command + each.Runtime + each.workerd,
    "workerd with its files": megabytes(workerd, "VmRSS"),
  };
}
