// Takes the place of @gelatonetwork/web3-functions-sdk, which needs Deno, and presents a Web3 Function as a job.
import { BigNumber } from "@ethersproject/bignumber";
import { StaticJsonRpcProvider } from "@ethersproject/providers";
import type { Failure } from "../../core/ports/work.ts";
import type { JobContext, JobResult, JobStorage } from "../define-job.ts";
import type { JobModule } from "../execute.ts";
import type { NetworkAccess } from "../program.ts";
import type { EncodedEvmCall } from "../result.ts";

type Handler = (context: object) => unknown;

interface FunctionResult {
  canExec?: unknown;
  message?: unknown;
  /** A string in version 1. */
  callData?: string | { to: string; data: `0x${string}`; value?: string }[];
}

type FailedRun = Failure & { calls: EncodedEvmCall[] };

/** Each function is bundled alone and loaded anew for each run, so these are one function's. */
const handlers: { onRun?: Handler; onSuccess?: Handler; onFail?: Handler } = {};

export const Web3Function = {
  onRun(handler: Handler): void {
    handlers.onRun = handler;
  },
  onSuccess(handler: Handler): void {
    handlers.onSuccess = handler;
  },
  onFail(handler: Handler): void {
    handlers.onFail = handler;
  },
  setDebug(): void {},
};

/** Call this once the function's file has loaded, and so has registered its handlers. */
export function asJob(network: NetworkAccess): JobModule {
  const { onRun, onSuccess, onFail } = handlers;
  if (!onRun) throw new Error("it never calls Web3Function.onRun");
  return {
    async default(job: JobContext) {
      return asJobResult(
        await onRun({ ...(await functionContext(job, network)), log: job.trigger.log }),
        network,
      );
    },
    onSuccess:
      onSuccess &&
      (async (job: JobContext & { txIds: string[] }) =>
        onSuccess({ ...(await functionContext(job, network)), transactionHash: job.txIds.at(-1) })),
    onFailure:
      onFail &&
      (async (job: JobContext & FailedRun) =>
        onFail({ ...(await functionContext(job, network)), ...failReason(job) })),
  };
}

async function functionContext({ params, secrets, storage }: JobContext, network: NetworkAccess) {
  const multiChainProvider = providersOf(network);
  const gasPrice = BigNumber.from(await multiChainProvider.default().send("eth_gasPrice", []));
  return {
    gelatoArgs: { chainId: network.chainId, gasPrice, taskId: network.jobId },
    multiChainProvider,
    userArgs: params,
    secrets: { get: async (name: string) => (Object.hasOwn(secrets, name) ? secrets[name] : undefined) },
    storage: stringStorage(storage),
  };
}

function providersOf({ chainId: ownChainId = 0, urlOfChain, requestsLeft }: NetworkAccess) {
  const providers = new Map<number, StaticJsonRpcProvider>();
  function chainId(id: number): StaticJsonRpcProvider {
    const provider = providers.get(id) ?? new StaticJsonRpcProvider(urlOfChain(Number(id)), Number(id));
    providers.set(id, provider);
    return provider;
  }
  return { chainId, default: () => chainId(ownChainId), nbRpcCallsRemaining: async () => requestsLeft() };
}

function stringStorage(storage: JobStorage) {
  return {
    get: storage.get,
    delete: storage.delete,
    getKeys: storage.keys,
    async set(key: string, value: unknown) {
      if (typeof value !== "string")
        throw new Error(`a Web3 Function stores only strings, and "${key}" is not one`);
      await storage.set(key, value);
    },
    async getSize() {
      const entries = await Promise.all(
        (await storage.keys()).map(async (key) => [key, await storage.get(key)]),
      );
      return new TextEncoder().encode(JSON.stringify(Object.fromEntries(entries))).length;
    },
  };
}

function asJobResult(result: unknown, { allowedTargets }: NetworkAccess): JobResult {
  const { canExec, message, callData } = (result ?? {}) as FunctionResult;
  if (canExec === undefined) throw new Error("onRun must return { canExec, … }");
  if (!canExec) return { skip: String(message ?? "canExec is false") };
  if (Array.isArray(callData)) {
    return {
      calls: callData.map(({ to, data, value }) => ({ to, data, value: BigInt(String(value || 0)) })),
    };
  }
  if (typeof callData !== "string")
    throw new Error("with canExec, onRun must return callData: [{ to, data }]");
  const [to, ...others] = new Set(allowedTargets);
  if (!to || to === "*" || others.length > 0) {
    throw new Error("its callData names no contract, as in version 1. List exactly one address in allow");
  }
  return { calls: [{ to, data: callData as `0x${string}` }] };
}

/** Gelato has three reasons. Of those, `InsufficientFunds` is the only one that lies with the sender. */
function failReason(run: FailedRun) {
  if (run.kind === "reverted") return { reason: "ExecutionReverted", transactionHash: run.txId };
  if (run.cause === "keeper") return { reason: "InsufficientFunds" };
  const callData = run.calls.map(({ to, data, value }) => ({
    to,
    data,
    ...(value ? { value: String(value) } : {}),
  }));
  return { reason: "SimulationFailed", callData };
}
