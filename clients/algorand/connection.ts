import type { Address, Algodv2, TransactionSigner } from "algosdk";
import type { Params } from "../../keeper/chains/algorand/node/replies.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import type { Progress } from "../plan.ts";
import { Refusal } from "../problem.ts";
import { readParams } from "./node.ts";

/** This pace is assumed for a chain that is too young to measure, or that makes blocks on demand. */
const USUAL_ROUND_MS = 2_800;
/** Every node keeps the last 1,000 blocks. */
const MEASURED_ROUNDS = 900;
const PLAUSIBLE_ROUND_MS = { least: 1_000, most: 5_000 };

export interface ConnectOptions extends Progress {
  algod: Algodv2;
  /** The account that pays. Without it, a client can only read. */
  sender?: string | Address;
  /** Signs for `sender`. Without it, a client can plan but not send. */
  signer?: TransactionSigner;
}

export interface Connection extends ConnectOptions {
  params: Params;
}

export async function connect({ algod, sender, signer, onProgress }: ConnectOptions): Promise<Connection> {
  return { algod, sender, signer, onProgress, params: await readParams(algod) };
}

export function senderOf({ sender }: Connection): string {
  if (!sender) throw new Refusal("NoSigner", "the client has no sender to pay from");
  return sender.toString();
}

export async function measureRoundMs({ algod, params: { round } }: Connection): Promise<number> {
  if (round <= MEASURED_ROUNDS) return USUAL_ROUND_MS;
  const timeMs = async (of: number) =>
    Number((await algod.block(of).headerOnly(true).do()).block.header.timestamp) * SECOND_MS;
  const [thenMs, nowMs] = await Promise.all([timeMs(round - MEASURED_ROUNDS), timeMs(round)]);
  const roundMs = (nowMs - thenMs) / MEASURED_ROUNDS;
  return roundMs >= PLAUSIBLE_ROUND_MS.least && roundMs <= PLAUSIBLE_ROUND_MS.most ? roundMs : USUAL_ROUND_MS;
}
