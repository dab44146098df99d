// What a run would do and cost a keeper, found with no key, the way that a keeper finds it.
import { Buffer } from "node:buffer";
import { Address, assignGroupID, encodeUint64 } from "algosdk";
import type { Simulated } from "../../../keeper/chains/algorand/node/replies.ts";
import { EXECUTE_SELECTOR } from "../../../keeper/chains/algorand/registry/registry.ts";
import { boxName, type Upkeep } from "../../../keeper/chains/algorand/registry/upkeep.ts";
import { fitAlone, type Try } from "../../../keeper/chains/algorand/simulator/alone.ts";
import { feeNeeded } from "../../../keeper/chains/algorand/simulator/costs.ts";
import { buildGroup, MAX_GROUP_SIZE } from "../../../keeper/chains/algorand/transactions.ts";
import { type AppCallBody, NO_REFERENCES } from "../../../keeper/chains/algorand/types.ts";
import { min, sum } from "../../../keeper/core/bigints.ts";
import { failureInWords } from "./failures.ts";
import type { Registry } from "./session.ts";

/** Minimum fees enough for a full group, and every inner transaction that it may send. */
const GENEROUS_FEES = 272n;
const ENOUGH_FEES = 16n;
const MAX_EXTRA_OPCODES = 320_000;
/** What Arcron's `execute` leaves of its own 700 for the target. Ours leaves a little more. */
const OPCODES_LEFT_BY_EXECUTE = 415;

export type Rehearsal = { cost: bigint; failure?: undefined } | { cost?: undefined; failure: string };

/** An upkeep that is due in the next round. */
export function rehearseExecute(registry: Registry, upkeep: Upkeep): Promise<Rehearsal> {
  const references = {
    ...NO_REFERENCES,
    assets: upkeep.hasFundedBonus ? [upkeep.feeAsset] : [],
    boxes: [{ app: registry.id, name: boxName(upkeep.id) }],
  };
  const appArgs = [EXECUTE_SELECTOR, encodeUint64(upkeep.id)];
  return rehearse(registry, upkeep.creator, { type: "call", appId: registry.id, appArgs, references }, 0);
}

/** Nothing can be executed before it is due, so this calls the target directly, from the registry's account. */
export async function rehearseCall(
  registry: Registry,
  sponsor: string,
  target: bigint,
  appArgs: Uint8Array[],
): Promise<Rehearsal> {
  const app = await registry.node.app(target);
  if (!app) return { failure: `app ${target} does not exist` };
  // These two stand for the references that `execute` takes for itself.
  const references = { ...NO_REFERENCES, apps: [registry.id], boxes: [{ app: 0n, name: new Uint8Array() }] };
  const { cost, failure } = await rehearse(
    registry,
    sponsor,
    { type: "call", appId: target, appArgs, references },
    OPCODES_LEFT_BY_EXECUTE,
  );
  // `execute` and its payout come on top.
  if (failure === undefined) return { cost: cost + 2n * registry.params.minFee };
  const lacksMethod = !app.program.includes(Buffer.from(appArgs[0] ?? []));
  return {
    failure: lacksMethod
      ? "it has no method with this signature, which must match to the return type"
      : failure,
  };
}

async function rehearse(
  registry: Registry,
  sponsor: string,
  body: AppCallBody,
  spareOpcodes: number,
): Promise<Rehearsal> {
  const attempt = await simulatorFor(registry, sponsor, spareOpcodes);
  const draft = { body, fee: 0n };
  const fitted = await fitAlone(draft, await attempt([draft]), attempt, registry.address);
  if ("cause" in fitted) return { failure: fitted.reason };
  const { failure, members } = fitted.simulated;
  if (failure) return { failure: failureInWords(failure.message) };
  return { cost: sum(members.map((member) => feeNeeded(member, registry.params))) };
}

/** The registry pays the fees from its escrows. While it has too little, the sponsor pays them from the end of the group. */
async function simulatorFor(
  { node, params, address }: Registry,
  sponsor: string,
  spareOpcodes: number,
): Promise<Try> {
  const [own, sponsors] = await Promise.all([node.account(address), node.account(sponsor)]);
  const isPoor = own.spendable < ENOUGH_FEES * params.minFee && sponsors.spendable > own.spendable;
  const offer = (spendable: bigint) => min(spendable, GENEROUS_FEES * params.minFee);
  const from = (sender: string) => ({
    sender: Address.fromString(sender),
    params,
    firstValid: params.round,
    lastValid: params.round + 1_000,
  });

  return async (drafts, { strict = false, extraOpcodes = false } = {}): Promise<Simulated> => {
    const isSponsored = isPoor && drafts.length < MAX_GROUP_SIZE;
    const paid = drafts.map((draft, index) => ({
      ...draft,
      fee: index === 0 && !isSponsored ? offer(own.spendable) : 0n,
    }));
    const group = buildGroup(paid, from(address));
    if (isSponsored) {
      group.push(
        ...buildGroup(
          [{ body: { type: "payment", to: sponsor, amount: 0n }, fee: offer(sponsors.spendable) }],
          from(sponsor),
        ),
      );
      for (const txn of group) txn.group = undefined;
      assignGroupID(group);
    }
    const simulated = await node.simulate(group, {
      lenient: !strict,
      extraOpcodeBudget: extraOpcodes ? MAX_EXTRA_OPCODES : spareOpcodes,
    });
    // The call itself comes last, and the spare opcodes are not for padding to supply.
    const members = simulated.members
      .slice(0, drafts.length)
      .map((member, index) =>
        index === drafts.length - 1 ? { ...member, opcodes: member.opcodes - spareOpcodes } : member,
      );
    return { ...simulated, members };
  };
}
