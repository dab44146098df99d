// `edgekeeper/testing`: runs a job in a test, as the keeper would, with its storage and secrets in memory.
import { Algodv2 } from "algosdk";
import { stringify } from "devalue";
import { createPublicClient, http } from "viem";
import type { Call, ChainKind, JobStorage, Trigger } from "../keeper/code/define-job.ts";
import { type Execution, execute, type JobModule } from "../keeper/code/execute.ts";
import type { EncodedEvmCall } from "../keeper/code/result.ts";
import { RunScope } from "../keeper/code/run-scope.ts";
import { jobStorage } from "../keeper/code/storage.ts";
import { DEFAULT_TIMEOUT_MS } from "../keeper/config/code.ts";
import { ZERO_ADDRESSES } from "../keeper/config/keeper-address.ts";
import { formsOfJobSecret } from "../keeper/config/secrets.ts";
import type { CodeAnswer, CodeRequest } from "../keeper/core/ports/code.ts";
import { oneLine, redactor } from "../keeper/core/redact.ts";

export interface TestOptions<Kind extends ChainKind> {
  /** By default "evm". */
  chain?: Kind;
  params?: Record<string, unknown>;
  secrets?: Record<string, string>;
  /** What storage holds before the first run. */
  storage?: Record<string, unknown>;
  /** The keeper's address. By default the zero address. */
  address?: string;
  /** The job's `client`: a real one, or an object with only the methods that the job calls. */
  client?: object;
  /** The URL of a node, such as anvil's, to make the `client` from. */
  rpc?: string;
  /** Answers the job's requests, in place of the global `fetch`. */
  fetch?(url: string, request: Request): Response | Promise<Response>;
  timeoutMs?: number;
}

export interface TestResult<Kind extends ChainKind> {
  /** Empty if the job skipped. On EVM each call is encoded, as it would be sent. */
  calls: (Kind extends "evm" ? { to: `0x${string}`; data: `0x${string}`; value: bigint } : Call<Kind>)[];
  skip?: string;
  /** The lines that the job logged. */
  output: string[];
}

export interface TestJob<Kind extends ChainKind> {
  /** Runs the job once. If the job throws, so does this, and its storage writes are dropped. */
  run(trigger?: Partial<Trigger>): Promise<TestResult<Kind>>;
  /** Calls the job's `onSuccess` for the last run. */
  succeed(txIds?: string[]): Promise<{ output: string[] }>;
  /** Calls the job's `onFailure` for the last run. */
  fail(reason?: string): Promise<{ output: string[] }>;
  readonly storage: JobStorage;
}

/**
 * `job` is a job's default export, or its whole module if its handlers are to be tested too.
 *
 *     const job = testJob(price, { params: { pair: "ETH/USD" }, fetch: () => Response.json({ price: 7 }) });
 *     expect((await job.run()).calls).toHaveLength(1);
 */
export function testJob<Kind extends ChainKind = "evm">(
  job: object,
  options: TestOptions<Kind> = {},
): TestJob<Kind> {
  const execution = executionOf(typeof job === "function" ? { default: job } : job, options);
  let storage = new Map(Object.entries(options.storage ?? {}).map(([key, value]) => [key, stringify(value)]));
  let lastRun = runOf({});
  let lastCalls: unknown[] = [];

  async function ask(request: CodeRequest): Promise<Exclude<CodeAnswer, { kind: "error" }>> {
    let cause: unknown;
    const locate = (error: unknown) => {
      cause = error;
      return "the job failed";
    };
    const answer = await execute(request, { ...execution, locate }, new RunScope());
    if (answer.kind === "error") throw new Error(answer.message, { cause });
    storage = answer.storage;
    return answer;
  }
  const shared = () => ({ job: "test", run: lastRun, storage });

  return {
    async run(trigger = {}) {
      lastRun = runOf(trigger);
      const answer = await ask({ ...shared(), kind: "decide" });
      lastCalls = answer.kind === "calls" ? answer.calls : [];
      const asSent = ({ signature: _name, abi: _errors, ...sent }: EncodedEvmCall) => sent;
      const calls = (lastCalls as EncodedEvmCall[]).map(asSent) as TestResult<Kind>["calls"];
      return { calls, ...(answer.kind === "skip" && { skip: answer.note }), output: answer.output };
    },
    async succeed(txIds = []) {
      return { output: (await ask({ ...shared(), kind: "success", txIds })).output };
    },
    async fail(reason = "reverted") {
      const failure = { kind: "simulation_reverted", cause: "target", reason } as const;
      return { output: (await ask({ ...shared(), kind: "failure", failure, calls: lastCalls })).output };
    },
    get storage() {
      return jobStorage(storage);
    },
  };
}

function executionOf(module: JobModule, options: TestOptions<ChainKind>): Omit<Execution, "locate"> {
  const { chain = "evm", params = {}, secrets = {}, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const redact = redactor(Object.values(secrets).flatMap(formsOfJobSecret));
  const isForNode = ({ url }: Request) => options.rpc !== undefined && url.startsWith(options.rpc);
  return {
    chain,
    params,
    secrets,
    timeoutMs,
    address: options.address ?? ZERO_ADDRESSES[chain],
    load: async () => ({ module, openClient: () => options.client ?? clientFor(chain, options.rpc) }),
    send: async (request) => ((!isForNode(request) && options.fetch) || fetch)(request.url, request),
    clean: (text) => oneLine(redact(text)),
  };
}

function clientFor(chain: ChainKind, rpc: string | undefined): object {
  if (rpc) return chain === "evm" ? createPublicClient({ transport: http(rpc) }) : new Algodv2("", rpc);
  const refuse = (_target: object, name: string | symbol) => {
    throw new Error(`it used client.${String(name)}. Give testJob a client, or an rpc URL`);
  };
  return new Proxy({}, { get: refuse });
}

function runOf({ key, dueMs = Date.now(), body, ...input }: Partial<Trigger>): CodeRequest["run"] {
  const { rawJSON } = JSON as JSON & { rawJSON(digits: string): unknown };
  const text = JSON.stringify(body, (_key, value) =>
    typeof value === "bigint" ? rawJSON(String(value)) : value,
  );
  const kind = input.kind ?? (text ? "webhook" : input.event ? "event" : "schedule");
  return { key: key ?? String(dueMs), dueMs, trigger: { ...input, kind, body: text } };
}
