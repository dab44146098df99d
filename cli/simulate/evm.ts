import {
  type AbiParameter,
  type Address,
  decodeAbiParameters,
  encodeAbiParameters,
  type Hex,
  isHash,
  zeroHash,
} from "viem";
import { z } from "zod";
import { matches } from "../../keeper/chains/evm/events/decode.ts";
import { type BlockLog, blockLog } from "../../keeper/chains/evm/events/log-reader.ts";
import { runsOf } from "../../keeper/chains/evm/events/runs.ts";
import { EvmNode } from "../../keeper/chains/evm/node/node.ts";
import { formatMessage, getBlock, orNull } from "../../keeper/chains/evm/node/queries.ts";
import { amount, reading } from "../../keeper/chains/evm/node/replies.ts";
import type { Call, Payload } from "../../keeper/chains/evm/types.ts";
import { nameOf } from "../../keeper/chains/evm/via/contracts.ts";
import { parseFunction } from "../../keeper/config/evm/abi.ts";
import { readValue } from "../../keeper/config/evm/arguments.ts";
import type { EvmAction, EvmConfig, EvmJob, LogTrigger } from "../../keeper/config/types.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import type { TriggerInput } from "../../keeper/core/ports/jobs.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { type ChainSimulation, formatArgument, UNMATCHED } from "./types.ts";

const readReceipt = reading(z.object({ logs: z.array(blockLog) }).nullable());
const readGasUsed = reading(z.tuple([z.object({ calls: z.array(z.object({ gasUsed: amount })) })]));

export function evmSimulation(network: EvmConfig, job: EvmJob, sender: string): ChainSimulation {
  // The two event methods are called only for a job that has an event.
  const trigger = job.event as LogTrigger;
  return {
    eventWith(values, height) {
      const log = logWith(trigger, values, height);
      return inputOf(job.name, trigger, [log], Math.floor(Date.now() / SECOND_MS), UNMATCHED);
    },

    async eventIn(hash, context) {
      if (!isHash(hash)) throw new BadInput("--tx: write a transaction's hash, 0x and 64 hex digits");
      const node = new EvmNode(network, context);
      const [receipt] = await node.all([
        { method: "eth_getTransactionReceipt", params: [hash], read: readReceipt },
      ]);
      if (!receipt) throw new BadInput("--tx: the node knows no mined transaction with that hash");
      const [first] = receipt.logs;
      const [block] = first ? await node.all([getBlock(first.blockNumber)]) : [];
      const unmatched = `--tx: that transaction has no ${trigger.signature} that this job would run for`;
      return inputOf(job.name, trigger, receipt.logs, block?.timestamp ?? 0, unmatched);
    },

    async show(decided, tx, asked, context) {
      const calls = decided as Call[];
      const first = tx && { gas: (tx.payload as Payload).gas, fee: tx.cost - (tx.payload as Payload).value };
      const used =
        first && calls.length > 1 ? await gasUsedBy(calls, sender, new EvmNode(network, context)) : [];
      const ofCode = asked.flatMap((call) => (call as { signature?: string }).signature ?? []);
      const signatures = [...signaturesOf(job.action), ...ofCode];
      return calls.map(({ to, data, value, wraps }, index) => {
        // The keeper prices a call only when its turn comes, so a later one is priced here like the first.
        const gas = index === 0 ? first?.gas : used[index];
        const fee = first && gas !== undefined ? (first.fee * gas) / first.gas : undefined;
        const inner = wraps?.calls.map(({ to, data, value }) => ({
          to,
          call: inWords(data, signatures),
          data,
          value,
        }));
        const call = wraps ? throughInWords(wraps) : inWords(data, signatures);
        return { to, call, data, value, gas, fee, inner };
      });
    },
  };
}

/** The log that the trigger's first contract would emit for these values. */
function logWith({ inputs, topics, addresses }: LogTrigger, written: unknown, height: number): BlockLog {
  const values = readValue({ type: "tuple", components: inputs }, written) as unknown[];
  const encode = (parameters: readonly AbiParameter[]) =>
    encodeAbiParameters(
      parameters,
      parameters.map((parameter) => values[inputs.indexOf(parameter)]),
    ).toLowerCase() as Hex;
  return {
    address: addresses[0] as Address,
    topics: [
      ...(topics[0] ?? []),
      ...inputs.filter(({ indexed }) => indexed).map((input) => encode([input])),
    ],
    data: encode(inputs.filter(({ indexed }) => !indexed)),
    blockNumber: height,
    blockHash: zeroHash,
    transactionHash: zeroHash,
    transactionIndex: 0,
    logIndex: 0,
  };
}

function inputOf(job: string, trigger: LogTrigger, logs: BlockLog[], timestamp: number, unmatched: string) {
  const own = logs.filter((log) => matches(trigger, log));
  const { runs, undecodable } = runsOf(job, trigger, own, timestamp);
  const input: TriggerInput | undefined = runs[0]?.trigger;
  if (!input) throw new BadInput(undecodable[0]?.[1] ?? unmatched);
  return input;
}

/** The list is empty if the node lacks `eth_simulateV1`. */
async function gasUsedBy(calls: Call[], from: string, node: EvmNode): Promise<bigint[]> {
  const messages = calls.map(({ to, data, value }) =>
    formatMessage({ from: from as Address, to, data, value }),
  );
  const params = [{ blockStateCalls: [{ calls: messages }] }, "latest"];
  const [blocks] = await node.all([orNull({ method: "eth_simulateV1", params, read: readGasUsed })]);
  return blocks?.[0].calls.map(({ gasUsed }) => gasUsed) ?? [];
}

function signaturesOf(action: EvmAction): string[] {
  const always = ["transfer(address,uint256)", "performUpkeep(bytes)"];
  switch (action.kind) {
    case "call":
      return [action.call.signature, ...always];
    case "calls":
      return [...action.calls.flatMap((item) => ("call" in item ? item.call.signature : [])), ...always];
    case "resolver":
      return [action.signature];
    case "code":
      return action.allow.map(({ signature }) => signature);
    default:
      return always;
  }
}

function throughInWords({ via, calls }: NonNullable<Call["wraps"]>): string {
  return `${calls.length > 1 ? `an atomic batch of ${calls.length} calls` : "a call"} through ${nameOf(via)}`;
}

function inWords(data: Hex, signatures: string[]): string {
  if (data === "0x") return "a payment";
  const selector = data.slice(0, 10);
  const functions = signatures.filter((text) => text.endsWith(")")).map((text) => parseFunction(text));
  const called = functions.find((each) => each.selector === selector);
  if (!called) return `the function ${selector}`;
  try {
    const args = called.inputs.length > 0 ? decodeAbiParameters(called.inputs, `0x${data.slice(10)}`) : [];
    return `${called.signature.split("(")[0]}(${args.map(formatArgument).join(", ")})`;
  } catch {
    return `${called.signature}, with arguments that do not decode`;
  }
}
