import { inspect } from "node:util";
import type { CodeAnswer, CodeRequest } from "../core/ports/code.ts";
import type { ChainKind, JobContext, Trigger } from "./define-job.ts";
import { installAccessors } from "./globals.ts";
import { CodeError } from "./limits.ts";
import { Output } from "./output.ts";
import { readResult } from "./result.ts";
import type { RunScope, SendRequest } from "./run-scope.ts";
import { jobStorage } from "./storage.ts";

/** What a job's file exports. Nothing about it is certain until it has been checked. */
export interface JobModule {
  default?: unknown;
  onSuccess?: unknown;
  onFailure?: unknown;
}

/** A job's code, and all that one run of it is given. */
export interface Execution {
  chain: ChainKind;
  address: string;
  params: Record<string, unknown>;
  secrets: Record<string, string>;
  timeoutMs: number;
  /** Called inside the run, so that what the file does as it loads counts as part of the run. */
  load(): Promise<{ module: JobModule; openClient(): unknown }>;
  send: SendRequest;
  /** Redacts a line of text and shortens it. */
  clean(text: string): string;
  /** The file in which an error arose, with its line if that is known. */
  locate(error: unknown): string;
}

/** Calls the function that the request asks for. Never throws. */
export async function execute(
  request: CodeRequest,
  execution: Execution,
  scope: RunScope,
): Promise<CodeAnswer> {
  const { chain, timeoutMs, send, clean, locate } = execution;
  const output = new Output(clean);
  const storage = new Map(request.storage);
  // Copied, because code that is still running after its run could change the original.
  const kept = () => ({ output: output.lines(), storage: new Map(storage) });

  async function work(): Promise<CodeAnswer> {
    const { module, openClient } = await execution.load();
    installAccessors();
    const context = jobContext(request, execution, { storage, signal: scope.signal, openClient });
    if (request.kind !== "decide") {
      const handler = request.kind === "success" ? module.onSuccess : module.onFailure;
      if (typeof handler === "function") await handler(Object.assign(context, outcomeOf(request)));
      return { kind: "done", ...kept() };
    }
    if (typeof module.default !== "function") throw new CodeError("its default export must be a function");
    const result = readResult(await module.default(context), chain);
    if ("skip" in result) return { kind: "skip", note: clean(result.skip), ...kept() };
    const handlers = {
      onSuccess: typeof module.onSuccess === "function",
      onFailure: typeof module.onFailure === "function",
    };
    return { kind: "calls", calls: result.calls, handlers, ...kept() };
  }

  try {
    return await scope.run({ output, send, timeoutMs }, () => work().finally(installAccessors));
  } catch (error) {
    return { kind: "error", message: clean(`${locate(error)}: ${describe(error)}`), output: output.lines() };
  }
}

function jobContext(
  { run }: CodeRequest,
  { address, params, secrets }: Execution,
  {
    storage,
    signal,
    openClient,
  }: { storage: Map<string, string>; signal: AbortSignal; openClient(): unknown },
): Record<keyof JobContext, unknown> {
  const { body, ...input } = run.trigger;
  const trigger: Trigger = { ...structuredClone(input), key: run.key, dueMs: run.dueMs };
  if (body !== undefined) trigger.body = body === "" ? undefined : JSON.parse(body, keepingDigits);
  let client: unknown;
  return {
    // Loading viem or algosdk takes longer than the whole of a simple run, so only code that uses the client pays.
    get client() {
      client ??= openClient();
      return client;
    },
    address: run.caller ?? address,
    trigger,
    params: structuredClone(params),
    secrets,
    storage: jobStorage(storage),
    signal,
  };
}

function outcomeOf(request: Exclude<CodeRequest, { kind: "decide" }>): object {
  if (request.kind === "success") return { txIds: request.txIds };
  return { ...request.failure, calls: request.calls };
}

function keepingDigits(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
    ? BigInt(source)
    : value;
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return `it threw ${inspect(error)}`;
  return error instanceof CodeError || error.name === "Error"
    ? error.message
    : `${error.name}: ${error.message}`;
}
