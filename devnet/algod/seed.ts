import { decodeAddress } from "algosdk";
import { depositFor, encodeUpkeep, type UpkeepBox, upkeepBoxName } from "./programs/upkeep-box.ts";
import { appAddress, type State } from "./state.ts";

/** By default an upkeep is CATCH_UP every 10 rounds from now, at 4,000 µALGO, with 1 ALGO in escrow. */
export type Seed = Partial<UpkeepBox> & Pick<UpkeepBox, "target" | "callArgs">;

/** Writes boxes as `register` would have, with their escrows and deposits. Returns the first id. */
export function seedUpkeeps(state: State, round: bigint, registry: bigint, seeds: Iterable<Seed>): bigint {
  const app = state.apps.get(registry);
  const firstId = app?.globals.next_upkeep_id;
  if (!app || typeof firstId !== "bigint") throw new Error(`App ${registry} is not a registry.`);
  const creator = decodeAddress(app.creator).publicKey;
  let id = firstId;
  for (const seed of seeds) {
    const { intervalRounds = 10n, balance = 1_000_000n, nextRound = round + intervalRounds } = seed;
    const box = encodeUpkeep({
      creator,
      intervalRounds,
      balance,
      nextRound,
      lastServicedRound: nextRound > intervalRounds ? nextRound - intervalRounds : 0n,
      fee: 4_000n,
      timesExecuted: 0n,
      policy: 0n,
      feeCap: 0n,
      feeAsset: 0n,
      assetFee: 0n,
      assetBalance: 0n,
      ...seed,
    });
    state.setBox(registry, upkeepBoxName(id++), box);
    state.credit(appAddress(registry), balance + depositFor(box));
  }
  state.apps.set(registry, { ...app, globals: { ...app.globals, next_upkeep_id: id } });
  return firstId;
}
