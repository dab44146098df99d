// Reads logs within whatever limits a provider puts on `eth_getLogs`.
import type { Address, Hex } from "viem";
import { z } from "zod";
import { NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { ReplyTooLarge } from "../../http.ts";
import type { EvmNode, Query } from "../node/node.ts";
import { formatTag } from "../node/queries.ts";
import { count, minedLog, type RpcError, reading } from "../node/replies.ts";
import { isUnsupported } from "../node/rpc-errors.ts";

export interface LogFilter {
  address?: Address[];
  /** The topics to accept at each position. Null accepts any. */
  topics: (Hex[] | null)[];
}

export type BlockLog = z.output<typeof blockLog>;

/** Every log that the filter matches up to `toBlock`, in order. Logs that it does not match may be among them. */
export interface LogPage {
  logs: BlockLog[];
  toBlock: number;
}

/** The widest range that the network's nodes are believed to allow. */
export interface LearntRange {
  blocks: number;
  fullReads: number;
}

/** `refusal` is the message of a node that would not return this much at once. */
type Reply = BlockLog[] | { refusal: string };

/** Most providers allow this range. */
const MAX_RANGE_BLOCKS = 2_000;
/** A range that was narrowed is doubled after this many full reads, since a burst of logs does not last. */
const READS_BEFORE_WIDENING = 16;
/** A reply this long may have been cut short, which some providers do without saying so. */
const SUSPECT_LOG_COUNT = 1_000;
const TOO_MUCH = /range|too (large|big|wide)|response size|(many|\d|max|of) (results|logs|blocks)/i;
const NODE_IS_BEHIND = /beyond|future|current head|latest block/i;

export const blockLog = minedLog.extend({
  blockHash: minedLog.shape.transactionHash,
  transactionIndex: count,
  logIndex: count,
  /** In seconds. Only newer clients include it. */
  blockTimestamp: count.nullish(),
  removed: z.boolean().nullish(),
});
const readLogs = reading(z.array(blockLog));
const readReceipts = reading(z.array(z.object({ logs: z.array(blockLog) })));

export class LogReader {
  readonly #node: EvmNode;
  readonly #range: LearntRange;

  constructor(node: EvmNode, context: ChainContext) {
    this.#node = node;
    this.#range = context.state("evm log range", () => ({ blocks: MAX_RANGE_BLOCKS, fullReads: 0 }));
  }

  /** Reads as much of the range as the node allows. Returns undefined if the first block alone is too much. */
  async read(filter: LogFilter, fromBlock: number, lastBlock: number): Promise<LogPage | undefined> {
    const toBlock = Math.min(lastBlock, fromBlock + this.#range.blocks - 1);
    const blocks = toBlock - fromBlock + 1;
    const reply = await this.#ask(getLogs(filter, fromBlock, toBlock)).catch((error) => {
      // A timeout, or a refusal in unfamiliar words, may be about the range too.
      if (error instanceof NodeFault) this.#narrow(blocks);
      throw error;
    });
    if (Array.isArray(reply)) {
      this.#widen(blocks);
      return trustedPart(reply, fromBlock, toBlock);
    }
    if (blocks > 1) {
      this.#narrow(blocks, reply.refusal);
      return this.read(filter, fromBlock, lastBlock);
    }
    // A block's receipts hold the same logs, and no cap on results applies to them.
    const logs = await this.#ask(getLogsFromReceipts(fromBlock));
    return Array.isArray(logs) ? { logs, toBlock } : undefined;
  }

  /** The query goes in a request of its own, because a batch with a large reply would shrink all later batches. */
  async #ask(query: Query<Reply>): Promise<Reply> {
    try {
      return (await this.#node.all([query]))[0];
    } catch (error) {
      const { message } = new ReplyTooLarge();
      if (error instanceof NodeFault && error.message.includes(message)) return { refusal: message };
      throw error;
    }
  }

  /** A refusal often names the limit, which saves finding it by halves. */
  #narrow(refusedBlocks: number, refusal = ""): void {
    if (refusedBlocks === 1) return;
    const half = Math.ceil(refusedBlocks / 2);
    const named = refusal.match(/\b\d[\d,]*\b/g)?.map((digits) => Number(digits.replaceAll(",", "")));
    this.#range.blocks = named?.findLast((limit) => limit >= 1 && limit < half) ?? half;
    this.#range.fullReads = 0;
  }

  #widen(readBlocks: number): void {
    const range = this.#range;
    if (readBlocks < range.blocks || ++range.fullReads < READS_BEFORE_WIDENING) return;
    range.blocks = Math.min(2 * range.blocks, MAX_RANGE_BLOCKS);
    range.fullReads = 0;
  }
}

/** Leaves out the last block of a long reply. The next read starts there, and so finds what a cut reply lacked. */
function trustedPart(logs: BlockLog[], fromBlock: number, toBlock: number): LogPage {
  const lastWithLogs = logs.at(-1)?.blockNumber;
  if (logs.length < SUSPECT_LOG_COUNT || lastWithLogs === undefined) return { logs, toBlock };
  const trusted = Math.max(lastWithLogs - 1, fromBlock);
  return { logs: logs.filter(({ blockNumber }) => blockNumber <= trusted), toBlock: trusted };
}

function getLogs(filter: LogFilter, fromBlock: number, toBlock: number): Query<Reply> {
  return {
    method: "eth_getLogs",
    params: [{ ...filter, fromBlock: formatTag(fromBlock), toBlock: formatTag(toBlock) }],
    read: (result) => inChainOrder(readLogs(result), fromBlock, toBlock),
    recover: asRefusal,
  };
}

function getLogsFromReceipts(block: number): Query<Reply> {
  const logsOf = (result: unknown) => readReceipts(result).flatMap(({ logs }) => logs);
  return {
    method: "eth_getBlockReceipts",
    params: [formatTag(block)],
    read: (result) => inChainOrder(logsOf(result), block, block),
    recover: (error) => (isUnsupported(error) ? { refusal: error.message } : asRefusal(error)),
  };
}

function asRefusal({ message }: RpcError): Reply | undefined {
  return TOO_MUCH.test(message) && !NODE_IS_BEHIND.test(message) ? { refusal: message } : undefined;
}

/** Sorts the logs, and leaves out repeats and those that a reorg removed. */
function inChainOrder(logs: BlockLog[], fromBlock: number, toBlock: number): BlockLog[] {
  const stray = logs.find(({ blockNumber }) => blockNumber < fromBlock || blockNumber > toBlock);
  if (stray) throw new NodeFault(`a log of block ${stray.blockNumber}, which was not asked for`);
  const live = logs.filter(({ removed }) => !removed);
  const distinct = new Map(live.map((log) => [`${log.transactionHash}:${log.logIndex}`, log]));
  return [...distinct.values()].sort((a, b) => a.blockNumber - b.blockNumber || a.logIndex - b.logIndex);
}
