// Simulates an upkeep as a keeper would, but without a key, to learn whether it runs and what it costs.
import { Buffer } from "node:buffer";
import {
  assignGroupID,
  encodeUint64,
  makeApplicationCreateTxnFromObject,
  OnApplicationComplete,
  type Transaction,
} from "algosdk";
import type { Simulated } from "../../keeper/chains/algorand/node/replies.ts";
import { OPCODES_PER_CALL, paddingPrograms } from "../../keeper/chains/algorand/padding.ts";
import { EXECUTE_SELECTOR } from "../../keeper/chains/algorand/registry/registry.ts";
import { boxName, type Upkeep } from "../../keeper/chains/algorand/registry/upkeep.ts";
import { fitAlone, type Try } from "../../keeper/chains/algorand/simulator/alone.ts";
import { feeNeeded } from "../../keeper/chains/algorand/simulator/costs.ts";
import {
  buildGroup,
  type Envelope,
  envelopeOf,
  MAX_GROUP_SIZE,
  suggestedParamsOf,
  USUAL_VALID_ROUNDS,
} from "../../keeper/chains/algorand/transactions.ts";
import { type AppCallBody, NO_REFERENCES } from "../../keeper/chains/algorand/types.ts";
import { min, sum } from "../../keeper/core/bigints.ts";
import { failureInWords } from "./failures.ts";
import { findApp, readAccount, simulate } from "./node.ts";
import type { Registry } from "./registry.ts";

/** Minimum fees enough for a full group, and every inner transaction that it may send. */
const GENEROUS_FEES = 272n;
const ENOUGH_FEES = 16n;
const MAX_EXTRA_OPCODES = 320_000;
/** What Arcron's `execute` spends of its own 700. Ours spends a little less. */
const OPCODES_OF_EXECUTE = 285;
/** Version 10, `pushint 1`, and an even number of `!`, so that it approves once it has spent that many. */
const LIKE_EXECUTE = Uint8Array.of(0x0a, 0x81, 0x01, ...Array(OPCODES_OF_EXECUTE - 1).fill(0x14));

export type Estimate = { cost: bigint; failure?: undefined } | { cost?: undefined; failure: string };

/** Simulates the `execute` of an upkeep that is due in the next round. */
export function simulateExecute(registry: Registry, upkeep: Upkeep): Promise<Estimate> {
  const references = {
    ...NO_REFERENCES,
    assets: upkeep.hasFundedBonus ? [upkeep.feeAsset] : [],
    boxes: [{ app: registry.id, name: boxName(upkeep.id) }],
  };
  const appArgs = [EXECUTE_SELECTOR, encodeUint64(upkeep.id)];
  return estimateCost(registry, upkeep.creator, { type: "call", appId: registry.id, appArgs, references });
}

/** An upkeep cannot be executed before it is due, so this calls the target directly, from the registry's account. */
export async function simulateCall(
  registry: Registry,
  sponsor: string,
  target: bigint,
  appArgs: Uint8Array[],
): Promise<Estimate> {
  const app = await findApp(registry.algod, target);
  if (!app) return { failure: `app ${target} does not exist` };
  // These two references take the room of those that `execute` needs for itself.
  const references = { ...NO_REFERENCES, apps: [registry.id], boxes: [{ app: 0n, name: new Uint8Array() }] };
  const body: AppCallBody = { type: "call", appId: target, appArgs, references };
  const behindExecute = await estimateCost(registry, sponsor, body, { imitatesExecute: true });
  // A real target is alone in its inner group, and may insist on that.
  const { cost, failure } = behindExecute.failure
    ? await estimateCost(registry, sponsor, body)
    : behindExecute;
  // `execute` and its payout come on top.
  if (failure === undefined) return { cost: cost + 2n * registry.params.minFee };
  const lacksMethod = !Buffer.from(app.program).includes(Buffer.from(appArgs[0] ?? []));
  return {
    failure: lacksMethod
      ? "it has no method with this signature, which must match to the return type"
      : failure,
  };
}

async function estimateCost(
  registry: Registry,
  sponsor: string,
  body: AppCallBody,
  { imitatesExecute = false } = {},
): Promise<Estimate> {
  const attempt = await simulatorFor(registry, sponsor, imitatesExecute);
  const drafts = [{ body, fee: 0n }];
  const fitted = await fitAlone(drafts, await attempt(drafts), attempt, registry.address);
  if ("cause" in fitted) return { failure: fitted.reason };
  const { failure, members } = fitted.simulated;
  if (failure) return { failure: failureInWords(failure.message) };
  return { cost: sum(members.map((member) => feeNeeded(member, registry.params))) };
}

/**
 * The registry pays the fees from its escrows, or the sponsor does while the registry has too little.
 *
 * `imitatesExecute` puts a call in front that leaves the target as many opcodes as `execute` would. A simulation's
 * extra budget cannot do that: algod grants it again with each inner call, so a target that buys opcodes would buy
 * too few, and seem cheaper than it is.
 */
async function simulatorFor(
  { algod, params, address }: Registry,
  sponsor: string,
  imitatesExecute: boolean,
): Promise<Try> {
  const [own, sponsors] = await Promise.all([readAccount(algod, address), readAccount(algod, sponsor)]);
  const isPoor = own.spendable < ENOUGH_FEES * params.minFee && sponsors.spendable > own.spendable;
  const offer = (spendable: bigint) => min(spendable, GENEROUS_FEES * params.minFee);
  const from = (sender: string) => envelopeOf(sender, params, params.round, USUAL_VALID_ROUNDS);

  return async (drafts, { strict = false, extraOpcodes = false } = {}): Promise<Simulated> => {
    const isSponsored = isPoor && drafts.length < MAX_GROUP_SIZE;
    const isPreceded = imitatesExecute && drafts.length + Number(isSponsored) < MAX_GROUP_SIZE;
    const paid = drafts.map((draft, index) => ({
      ...draft,
      fee: index === 0 && !isSponsored ? offer(own.spendable) : 0n,
    }));
    const fees = {
      body: { type: "transfer", to: sponsor, amount: 0n },
      fee: offer(sponsors.spendable),
    } as const;
    const group = [
      ...(isPreceded ? [imitationOfExecute(from(address))] : []),
      ...buildGroup(paid, from(address)),
      ...(isSponsored ? buildGroup([fees], from(sponsor)) : []),
    ];
    for (const txn of group) txn.group = undefined;
    const simulated = await simulate(algod, group.length > 1 ? assignGroupID(group) : group, {
      lenient: !strict,
      extraOpcodeBudget: extraOpcodes ? MAX_EXTRA_OPCODES : 0,
    });
    // The call itself comes last. Padding need not supply the opcodes that `execute` leaves it.
    const spareOpcodes = isPreceded ? OPCODES_PER_CALL - OPCODES_OF_EXECUTE : 0;
    const members = simulated.members
      .slice(Number(isPreceded), Number(isPreceded) + drafts.length)
      .map((member, index) =>
        index === drafts.length - 1 ? { ...member, opcodes: member.opcodes - spareOpcodes } : member,
      );
    return { ...simulated, members };
  };
}

function imitationOfExecute(envelope: Envelope): Transaction {
  return makeApplicationCreateTxnFromObject({
    sender: envelope.sender,
    suggestedParams: suggestedParamsOf(envelope, 0n),
    ...paddingPrograms(0),
    approvalProgram: LIKE_EXECUTE,
    onComplete: OnApplicationComplete.DeleteApplicationOC,
  });
}
