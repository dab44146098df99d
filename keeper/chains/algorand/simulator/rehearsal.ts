// A call to the relay does nothing until its upkeep is due, so simulating it would show nothing. The upkeep's target
// is called directly instead, from the registry's account, and the result is restated as the relay's would be.
import { Address } from "algosdk";
import { sum } from "../../../core/bigints.ts";
import type { Simulated } from "../node/replies.ts";
import { OPCODES_PER_CALL, paddingDrafts } from "../padding.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import { type Draft, type Effects, type Rehearsal, rehearsalOf } from "../types.ts";
import { mayLackOpcodes } from "./alone.ts";
import { transactionsOf, USAGE_PER_FEE } from "./costs.ts";
import type { Payer } from "./simulate-group.ts";

type Member = Simulated["members"][number];
type Simulate = (payer: Payer, drafts: Draft[]) => Promise<Simulated>;

/**
 * The relay and the registry bring a call's opcodes each, and spend less than one call's between them. So one
 * padding call stands for them, and a target that passes its rehearsal has at least as many opcodes in earnest.
 */
const FOR_RELAY_AND_REGISTRY = paddingDrafts(1, 1) ?? [];

export async function rehearse(drafts: Draft[], keeper: Payer, simulate: Simulate): Promise<Simulated> {
  const rehearsals = drafts.flatMap((draft) => rehearsalOf(draft) ?? []);
  // The registry's account holds at least what the upkeeps pay, and a run that needs more is not worth sending.
  const payer = {
    ...keeper,
    sender: Address.fromString(rehearsals[0]?.caller ?? ""),
    spendable: sum(rehearsals.map(({ pays }) => pays)),
  };
  const tryBehind = async (front: Draft[]) =>
    asRelayed(drafts, await simulate(payer, [...front, ...drafts.map(asDirectCall)]), front.length);

  const simulated = await tryBehind(drafts.length < MAX_GROUP_SIZE ? FOR_RELAY_AND_REGISTRY : []);
  // The registry calls a target in a group of one, and a target may insist on that.
  const mayWantToBeAlone = simulated.failure && drafts.length === 1 && !mayLackOpcodes(simulated);
  return mayWantToBeAlone ? tryBehind([]) : simulated;
}

function asDirectCall(draft: Draft): Draft {
  const { body } = draft;
  if (body.type !== "call" || !body.rehearsal) return draft;
  const { target: appId, callArgs: appArgs } = body.rehearsal;
  return { body: { type: "call", appId, appArgs, references: body.references }, fee: 0n };
}

/** `front` is how many transactions went before the drafts. */
function asRelayed(drafts: Draft[], simulated: Simulated, front: number): Simulated {
  const members = simulated.members.slice(front).map((member, index) => {
    const rehearsal = drafts[index] && rehearsalOf(drafts[index]);
    return rehearsal ? withinRelay(member, rehearsal) : member;
  });
  const added = transactionsOf(members).length - transactionsOf(simulated.members).length;
  const [failedAt = 0] = simulated.failure?.path ?? [];
  return {
    ...simulated,
    members,
    usage: simulated.usage && simulated.usage + BigInt(added) * USAGE_PER_FEE,
    // The path leads through `execute` to the target.
    failure: simulated.failure && { ...simulated.failure, path: [Math.max(0, failedAt - front), 0, 0] },
  };
}

function withinRelay({ effects, opcodes, unnamed }: Member, { pays, bonus }: Rehearsal): Member {
  const execute = executeOf({ ...effects, fee: 0n }, pays, bonus);
  return { effects: appCall([execute, transfer("pay", pays)]), opcodes: opcodes + OPCODES_PER_CALL, unnamed };
}

/** What an `execute` will do whose target, by its rehearsal, needs nothing of its own. */
export function plainExecute(pays: bigint): Member {
  return { effects: executeOf(appCall([]), pays, 0n), opcodes: OPCODES_PER_CALL, unnamed: undefined };
}

function executeOf(target: Effects, pays: bigint, bonus: bigint): Effects {
  return appCall([target, transfer("pay", pays), ...(bonus > 0n ? [transfer("axfer", bonus)] : [])]);
}

function appCall(inners: Effects[]): Effects {
  return { type: "appl", amount: 0n, fee: 0n, logs: [], inners };
}

function transfer(type: "pay" | "axfer", amount: bigint): Effects {
  return { type, amount, fee: 0n, logs: [], inners: [] };
}
