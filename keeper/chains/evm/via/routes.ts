// What the chain must say before a job's calls can go through its `via`: who will make them, and how to batch them.
import {
  type Address,
  concatHex,
  encodeFunctionData,
  getAddress,
  type Hex,
  keccak256,
  pad,
  size,
  slice,
  stringify,
  toFunctionSelector,
  zeroAddress,
} from "viem";
import type { EvmJob, Via } from "../../../config/types.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { UnsentFailure } from "../../../core/ports/work.ts";
import { MINUTE_MS } from "../../../core/time.ts";
import type { Query } from "../node/node.ts";
import { ethCall, getCode } from "../node/queries.ts";
import type { Route } from "../simulation/chain-memory.ts";
import type { Reader } from "../types.ts";
import { MULTI_SEND, MULTI_SEND_ADDRESSES, MULTI_SEND_CODE_HASHES, notThere, ROLES } from "./contracts.ts";

type Job = Pick<EvmJob, "via" | "action">;

/** The owners of a Roles modifier can change its Safe and its unwrappers at any time. */
const READ_AGAIN_AFTER_MS = MINUTE_MS;

/** A route's questions, and what their answers come to. */
interface Inquiry {
  queries: Query[];
  conclude(answerTo: <Answer>(query: Query<Answer>) => Answer): Route | UnsentFailure;
}

/** One pass's view of the routes. What it reads is remembered for later passes. */
export class Routes {
  readonly #reader: Pick<Reader, "node" | "memory">;
  readonly #failures = new Map<string, UnsentFailure>();

  constructor(reader: Pick<Reader, "node" | "memory">) {
    this.#reader = reader;
  }

  /** Makes no request for a job with no `via`, for a Gelato proxy, or for a single call through a Safe. */
  async read(jobs: Job[], nowMs: number): Promise<void> {
    const inquiries = new Map<string, Inquiry>();
    for (const job of jobs) {
      if (!job.via) continue;
      const readAtMs = this.#reader.memory.routes.get(keyOf(job))?.readAtMs;
      const isFresh = readAtMs !== undefined && nowMs - readAtMs < READ_AGAIN_AFTER_MS;
      if (!isFresh) inquiries.set(keyOf(job), inquiryInto(job.via, mayMakeSeveralCalls(job)));
    }
    if (inquiries.size === 0) return;

    const { node, memory } = this.#reader;
    const allAnswers = await node.each([...inquiries.values()].flatMap(({ queries }) => queries));
    for (const [key, { queries, conclude }] of inquiries) {
      const answers = allAnswers.splice(0, queries.length);
      const fault = answers.find((answer) => answer instanceof NodeFault);
      if (fault && memory.routes.has(key)) continue;
      const found: Route | UnsentFailure = fault
        ? { kind: "not_sent", cause: "keeper", reason: fault.message }
        : conclude(<Answer>(query: Query<Answer>) => answers[queries.indexOf(query)] as Answer);
      if ("reason" in found) this.#failures.set(key, found);
      else memory.routes.set(key, { ...found, readAtMs: nowMs });
    }
  }

  /** Returns undefined for a job with no `via`. Any other job must have been read. */
  of(job: Job): Route | UnsentFailure | undefined {
    if (!job.via) return undefined;
    const route = this.#failures.get(keyOf(job)) ?? this.#reader.memory.routes.get(keyOf(job));
    if (!route) throw new Error("A job's route was used before it was read");
    return route;
  }
}

export function mayMakeSeveralCalls({ action }: Job): boolean {
  return action.kind === "code" || (action.kind === "calls" && action.calls.length > 1);
}

/** Reads the address that a view returns. The answer is null if the contract has no such view. */
export function readAddress(to: Address, data: Hex): Query<Address | null> {
  const call = ethCall({ to, data }, "latest");
  return {
    ...call,
    read(result) {
      const outcome = call.read(result);
      const isWord = "returned" in outcome && size(outcome.returned) === 32;
      return isWord ? getAddress(slice(outcome.returned, 12)) : null;
    },
    recover: (error) => call.recover?.(error) && null,
  };
}

function keyOf(job: Job): string {
  return stringify([job.via, mayMakeSeveralCalls(job)]);
}

function inquiryInto(via: Via, needsBatches: boolean): Inquiry {
  const isRoles = via.kind === "roles";
  const avatar =
    isRoles && readAddress(via.address, encodeFunctionData({ abi: ROLES, functionName: "avatar" }));
  const needsMultiSend = needsBatches && via.kind !== "gelato_proxy";
  const addresses = via.multiSend ? [via.multiSend] : MULTI_SEND_ADDRESSES;
  const candidates = (needsMultiSend ? addresses : []).map((address) => ({
    address,
    code: getCode(address, "latest"),
    // Without an unwrapper, Roles would judge the delegatecall and not the calls inside it.
    unwrapper: isRoles && unwrapperOf(via.address, address),
  }));
  return {
    queries: [avatar, ...candidates.flatMap(({ code, unwrapper }) => [code, unwrapper])].filter(
      (query) => query !== false,
    ),
    conclude(answerTo) {
      const caller = avatar ? answerTo(avatar) : via.address;
      if (!caller) return misconfigured(notThere(via));
      // A delegatecall runs with all of the Safe's power, and one to an empty address succeeds and does nothing.
      const genuine = candidates.filter(({ code }) =>
        MULTI_SEND_CODE_HASHES.includes(keccak256(answerTo(code))),
      );
      const usable = genuine.find(
        ({ unwrapper }) => !unwrapper || (answerTo(unwrapper) ?? zeroAddress) !== zeroAddress,
      );
      if (usable || !needsMultiSend || !via.multiSend) return { caller, multiSend: usable?.address };
      return misconfigured(
        genuine.length === 0
          ? `the code at ${via.multiSend} is not Safe's MultiSendCallOnly. Correct multi_send`
          : `the Roles modifier has no unwrapper for ${via.multiSend}. Its owner must call setTransactionUnwrapper`,
      );
    },
  };
}

function unwrapperOf(roles: Address, multiSend: Address): Query<Address | null> {
  const key = pad(concatHex([multiSend, toFunctionSelector(MULTI_SEND[0])]), { dir: "right" });
  return readAddress(roles, encodeFunctionData({ abi: ROLES, functionName: "unwrappers", args: [key] }));
}

function misconfigured(reason: string): UnsentFailure {
  return { kind: "not_sent", cause: "task", reason };
}
