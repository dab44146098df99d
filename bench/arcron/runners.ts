import { fork } from "node:child_process";
import { once } from "node:events";
import { type Fault, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { workerdCpuMs } from "../support/cpu.ts";
import { startBenchKeeper } from "../support/keeper.ts";
import type { Order } from "./baselines.ts";
import { keeperToml, LATENCY_MS, type Stage } from "./stage.ts";

export const RUNNERS = ["Edgekeeper", "Serial loop", "Bare script"] as const;
export const RELAY_RUNNERS = ["Edgekeeper, with a relay", "Edgekeeper", "Bare script, with a relay"] as const;
export type RunnerName = (typeof RUNNERS | typeof RELAY_RUNNERS)[number];

export interface Running {
  /** The chain's last round at its first request. */
  firstRound: number;
  /** The path of each request so far. */
  paths(): string[];
  read(): Promise<Reading>;
  /** Starts counting afresh. */
  reset(): Promise<void>;
  stop(): Promise<{ Requests: number; "Rows written": number | string; "CPU, ms": number | string }>;
}

interface Reading {
  rows?: number;
  tasks?: number;
  cpuMs?: number;
}

interface Meter {
  read(): Promise<Reading>;
  stop(): Promise<unknown>;
}

/** Keeps a registry with a key and a slow link of its own. Each runs in its own process, for its CPU time. */
export async function startRunner(name: RunnerName, stage: Stage, registry: bigint): Promise<Running> {
  const { chain, target } = stage;
  const account = await chain.newAccount();
  const relay = name.endsWith("with a relay") ? await chain.deployRelay(account) : undefined;
  const proxy = await startFaultProxy(chain.url, { latencyMs: LATENCY_MS });
  const firstRound = Promise.withResolvers<number>();
  const noteRound: Fault = (_request, forward) => {
    firstRound.resolve(chain.round());
    return forward();
  };
  proxy.add(noteRound, { times: 1 });
  const order = { url: proxy.url, token: chain.token, mnemonic: account.mnemonic, registry, relay, target };
  const meter = await (name.startsWith("Edgekeeper")
    ? startWorker(order)
    : startBaseline({ ...order, name }));
  let from: Reading = {};
  return {
    firstRound: await firstRound.promise,
    read: meter.read,
    paths: () => proxy.requests.map(({ path }) => path),
    async reset() {
      proxy.takeRequests();
      from = await meter.read();
    },
    async stop() {
      const requests = proxy.requests.length;
      const { rows, cpuMs } = await meter.read();
      await meter.stop();
      await proxy.stop();
      return {
        Requests: requests,
        "Rows written": rows === undefined ? "" : rows - (from.rows ?? 0),
        "CPU, ms": cpuMs === undefined ? "" : Math.round(cpuMs - (from.cpuMs ?? 0)),
      };
    },
  };
}

async function startWorker({ url, token, mnemonic, registry, relay }: Omit<Order, "name">): Promise<Meter> {
  const keeper = await startBenchKeeper(keeperToml(url, token, registry, relay), { KEY: mnemonic });
  return {
    async read() {
      const cpuMs = workerdCpuMs();
      const metrics = await (await keeper.fetch("/metrics")).text();
      const total = (name: string) =>
        [...metrics.matchAll(new RegExp(`^edgekeeper_${name}{.*} (\\d+)$`, "gm"))].reduce(
          (sum, [, value]) => sum + Number(value),
          0,
        );
      return { cpuMs, rows: total("today_rows_written"), tasks: total("tasks") };
    },
    stop: keeper.stop,
  };
}

async function startBaseline(order: Order): Promise<Meter> {
  const child = fork(new URL("./baselines.ts", import.meta.url), { serialization: "advanced" });
  const ask = async (message: Order | "cpu") => {
    child.send(message);
    const [cpuMs] = await once(child, "message");
    return { cpuMs };
  };
  await ask(order);
  return { read: () => ask("cpu"), stop: async () => child.kill() };
}
