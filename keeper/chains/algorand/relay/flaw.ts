import { getApplicationAddress } from "algosdk";
import { ALGO, formatAmount } from "../../../core/amount.ts";
import type { Algod } from "../node/algod.ts";
import { whyNotOwnRelay } from "./contract.ts";

/** What the network locks in any account, in µALGO. */
const MIN_BALANCE = 100_000n;

export interface RelayFlaw {
  /** A clause, to go in the caller's sentence. */
  text: string;
  fix: string;
}

/** Why this account cannot use this relay on this chain, if it cannot. */
export async function findRelayFlaw(
  algod: Algod,
  id: bigint,
  owner: string | undefined,
): Promise<RelayFlaw | undefined> {
  const address = getApplicationAddress(id).toString();
  const [app, { balance }] = await Promise.all([algod.application(id), algod.account(address)]);
  const text = whyNotOwnRelay(id, app && { creator: app.creator, program: app["approval-program"] }, owner);
  if (text) return { text, fix: "Run `edgekeeper relay deploy`, and set relay to the id that it prints." };
  if (balance < MIN_BALANCE) {
    const fix = `Send ${formatAmount(MIN_BALANCE - balance, ALGO)} to ${address}.`;
    return { text: "its account lacks the network's minimum balance", fix };
  }
  await algod.learnDevMode();
  if (!algod.rounds.isDevMode) return undefined;
  return {
    text: "the node is in dev mode, where every call would land a round too early",
    fix: "Remove relay from this network's config.",
  };
}
