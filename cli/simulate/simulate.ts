// `edgekeeper simulate`: decides and simulates one run of a job, with the keeper's own code and no signer.
import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { BadInput, within } from "../../keeper/core/bad-input.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { parseBody } from "../../keeper/core/fields.ts";
import type { CodeAnswer } from "../../keeper/core/ports/code.ts";
import type { ChainContext } from "../../keeper/core/ports/context.ts";
import type { Run, TriggerInput } from "../../keeper/core/ports/jobs.ts";
import type { JobSettings } from "../../keeper/core/settings.ts";
import type { PassContext } from "../../keeper/core/state/pass-context.ts";
import { Probe } from "../doctor/probe.ts";
import { openCode } from "../project/open-code.ts";
import { chooseNetworks, type LoadedConfig, readConfig } from "../support/config.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import type { NetworkOptions } from "../support/options.ts";
import { printResult } from "../support/output.ts";
import { algorandSimulation } from "./algorand.ts";
import { decisionOfCode } from "./code-decision.ts";
import { evmSimulation } from "./evm.ts";
import { reportText } from "./text.ts";
import type { ChainSimulation, JobReport } from "./types.ts";

export interface SimulateOptions extends NetworkOptions {
  body?: string;
  event?: string;
  tx?: string;
}

interface Subject {
  job: JobSettings;
  chain: ChainSimulation;
}

type Findings = Omit<JobReport, "network" | "job" | "caller" | "via">;

/** Resolves to the exit code. */
export async function simulate(name: string, options: SimulateOptions): Promise<number> {
  const loaded = readConfig(options);
  const network = networkWith(name, loaded.config, options.network);
  const sender = network.address;
  if (!sender)
    throw new BadInput("set the network's key, or `address`, so that there is a caller to try it as");
  const subject = subjectOf(network, name, sender);
  const probe = new Probe(loaded.config, { ...network, missingSecret: undefined });

  const trigger = await probe.inPass((pass, context) => sampleInput(subject, options, pass, context));
  const { via, caller = sender } = await probe.inPass(async ({ chain: { actions } }) => ({
    via: actions.describe(name).via,
    caller: (await actions.callers?.([name]))?.get(name),
  }));
  const findings: Findings =
    typeof caller === "string"
      ? await decideAndTry(subject, { trigger, caller }, loaded, probe)
      : { outcome: "failed", reason: caller.reason, calls: [] };

  const report = {
    network: network.name,
    job: name,
    caller: typeof caller === "string" ? caller : sender,
    via,
    ...findings,
  };
  printResult(options, report, () => reportText(report, network));
  return report.outcome === "failed" ? EXIT_BAD_ANSWER : 0;
}

async function decideAndTry(
  subject: Subject,
  input: Pick<Run, "trigger" | "caller">,
  loaded: LoadedConfig,
  probe: Probe,
): Promise<Findings> {
  const { name, code } = subject.job;
  const dueMs = Date.now();
  const run = { job: name, key: String(dueMs), dueMs, ...input };
  // Code can outlast a pass, so it runs between two.
  const runCode = code && (await openCode(loaded)).forNetwork(probe.network.name);
  const answer = await runCode?.({ job: name, kind: "decide", run, storage: new Map() });
  const findings = await probe.inPass((pass, context) => tryRun(subject, run, answer, pass, context));
  return { output: answer?.output, ...findings };
}

function networkWith(job: string, config: KeeperConfig, name: string | undefined): NetworkConfig {
  const networks = chooseNetworks(config, name);
  const [only, ...others] = networks.filter(({ jobs }) => jobs.some((each) => each.name === job));
  if (!only) {
    const known = networks.flatMap(({ jobs }) => jobs.map((each) => each.name));
    throw new BadInput(`the config has no job named ${job}. It has: ${known.join(", ") || "none"}`);
  }
  if (others.length === 0) return only;
  throw new BadInput(
    `say which network, with --network: ${[only, ...others].map((each) => each.name).join(", ")}`,
  );
}

function subjectOf(network: NetworkConfig, name: string, sender: string): Subject {
  const named = <Job extends JobSettings>(jobs: Job[]) => jobs.find((job) => job.name === name) as Job;
  if (network.chain === "evm") {
    const job = named(network.jobs);
    return { job, chain: evmSimulation(network, job, sender) };
  }
  const job = named(network.jobs);
  return { job, chain: algorandSimulation(job) };
}

async function sampleInput(
  { job, chain }: Subject,
  { body, event, tx }: SimulateOptions,
  pass: PassContext,
  context: ChainContext,
): Promise<TriggerInput> {
  const { kind } = job.trigger;
  if (body !== undefined && kind !== "webhook") throw new BadInput("only a webhook job takes --body");
  if ((event ?? tx) !== undefined && kind !== "event")
    throw new BadInput("only an event job takes --event or --tx");
  if (kind === "event" && (event === undefined) === (tx === undefined)) {
    throw new BadInput(`${job.name} runs for an event. Give a sample with either --event or --tx`);
  }
  const { height } = await pass.chain.clock.head();
  if (tx !== undefined) return chain.eventIn(tx, context);
  if (event !== undefined) return within("--event", () => chain.eventWith(parseSample(event), height));
  if (kind !== "webhook") return kind === "block" ? { kind, height } : { kind };

  const input = { kind, body: body ?? "{}" };
  within("--body", () => {
    parseSample(input.body);
    const misfit = pass.chain.actions.misfit?.(job.name, input);
    if (misfit) throw new BadInput(misfit);
  });
  return input;
}

function parseSample(json: string): unknown {
  try {
    return parseBody(json);
  } catch {
    throw new BadInput("it is not JSON");
  }
}

async function tryRun(
  { job, chain }: Subject,
  run: Run,
  answer: CodeAnswer | undefined,
  pass: PassContext,
  context: ChainContext,
): Promise<Findings> {
  const { actions, simulator } = pass.chain;
  const decision = job.code ? decisionOfCode(actions, run, answer) : (await actions.decide([run]))[0];
  if (!decision) throw new Error("the job's run was not decided within the request budget");
  if (decision.kind === "failed") return { outcome: "failed", reason: decision.failure.reason, calls: [] };
  const call = actions.describe(job.name).condition;
  const condition = call === undefined ? undefined : { call, answer: decision.kind === "send" };
  if (decision.kind === "skip") return { outcome: "skip", reason: decision.note, condition, calls: [] };

  const occurrences = [{ task: job.name, key: run.key, detail: {} }];
  const { txs, failedAttempts } = await simulator.simulate([
    { occurrences, call: decision.calls[0], caps: job.caps },
  ]);
  const asked = answer?.kind === "calls" ? answer.calls : [];
  const calls = await chain.show(decision.calls, txs[0], asked, context);
  if (txs.length === 0) {
    const failure = failedAttempts[0]?.failure;
    const isNotDue = job.skipOnRevert && failure?.kind === "simulation_reverted";
    const reason = failure?.reason ?? "it was not simulated within the request budget";
    return { outcome: isNotDue ? "skip" : "failed", reason, condition, calls };
  }
  const isPriced = calls.every(({ fee }) => fee !== undefined);
  const cost = isPriced ? sum(calls.map(({ fee = 0n, value }) => fee + value)) : undefined;
  return { outcome: "send", condition, calls, cost };
}
