import { getApplicationAddress, Transaction } from "algosdk";
import { afterAll } from "vitest";
import * as client from "../../../clients/algorand/transactions.ts";
import artifact from "../../../contracts/algorand/artifacts/Registry.arc56.json" with { type: "json" };
import { type Account, abiCall, type Registration, termsOf } from "../../../devnet/algorand.ts";
import { appCall, simulate } from "../../devnet/algod/support.ts";
import { startAlgod } from "../../support/algod.ts";

/** A fresh registry, a demo target, and two funded accounts beside the funder. */
export async function setScene() {
  const chain = await startAlgod();
  afterAll(() => chain.stop());
  const [registry, target, creator, keeper] = await Promise.all([
    chain.deployRegistry(),
    chain.deployDemoTarget(),
    chain.newAccount(5_000_000_000n),
    chain.newAccount(),
  ]);
  const as = async (account: Account, app = registry) => ({ ...(await chain.payer(account)), registry: app });
  const execute = (id: bigint, fields = {}) =>
    appCall(chain, registry, abiCall("execute(uint64)uint64", id), { from: keeper, fee: 4_000n, ...fields });

  return {
    ...{ chain, registry, target, creator, keeper, as, execute },
    address: String(getApplicationAddress(registry)),
    register: (terms: Partial<Registration> = {}) => chain.register(registry, { target, ...terms }, creator),
    upkeep: (id: bigint) => chain.upkeep(registry, id),

    async registration(terms: Partial<Registration> = {}) {
      const nextId = await chain.counter(registry, "next_upkeep_id");
      return client.register(await as(creator), nextId, termsOf({ target, ...terms }));
    },

    /** Runs it for real, and returns the round that it landed in with what it paid. */
    async run(id: bigint) {
      const { confirmedRound } = await chain.send(
        [await chain.executeTransaction(registry, id, keeper, 4_000n)],
        keeper,
      );
      const executions = await chain.executions(registry, Number(confirmedRound));
      return { ...executions.find(({ upkeep }) => upkeep === id), round: confirmedRound };
    },

    /** "passes", or the message of the assertion that fails, by way of its program counter. */
    async verdict(group: Transaction[], options = {}) {
      const result = await simulate(chain, group, options);
      if (!result["txn-results"]) throw new Error(JSON.stringify(result));
      const failure = result["failure-message"];
      if (!failure) return "passes";
      const pc = Number(/assert failed pc=(\d+)/.exec(failure)?.[1]);
      const assertion =
        !failure.includes("inner tx") &&
        artifact.sourceInfo.approval.sourceInfo.find((info) => info.pc.includes(pc));
      return assertion ? assertion.errorMessage : failure;
    },
  };
}

/** Changes one member of a group, by the names that its fields have on the wire. */
export function altered(group: Transaction[], index: number, fields: Record<string, unknown>) {
  const original = group.at(index);
  const changed = Transaction.fromEncodingData(
    new Map([...original.toEncodingData(), ...Object.entries(fields)]),
  );
  return group.map((member) => (member === original ? changed : member));
}
