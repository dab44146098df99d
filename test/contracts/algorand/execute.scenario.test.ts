import { decodeAddress } from "algosdk";
import { beforeAll, describe, expect, it } from "vitest";
import * as client from "../../../clients/algorand/transactions.ts";
import { abiCall, returnedUint } from "../../../devnet/algorand.ts";
import { simulate } from "../../devnet/algod/support.ts";
import { setScene } from "./scene.ts";

const { chain, registry, target, address, creator, keeper, as, execute, register, run, upkeep, verdict } =
  await setScene();
const SKIP_AHEAD = 1n;
const ESCALATING = { feeCap: 12_001n };

/** What a simulation, which runs in the next round, would pay out. */
async function quote(id: bigint, ...ahead) {
  const { "txn-results": results } = await simulate(chain, [...ahead, await execute(id)]);
  return results.at(-1)["txn-result"]["inner-txns"]?.[1].txn.txn.amt;
}

describe("execute", () => {
  it("calls the target with the stored arguments, then pays the caller", async () => {
    const counter = await chain.deployTestTarget();
    const callArgs = abiCall("read_local(address,uint64)void", address, counter);
    const id = await register({ target: counter, callArgs });
    const { nextRound: due } = await upkeep(id);
    expect(await verdict([await execute(id)])).toBe("Not due");
    expect(await verdict([await execute(999n)])).toBe("Upkeep not found");
    await chain.reach(due - 1n);

    const before = await chain.balance(keeper.address);
    const confirmed = await chain.send([await chain.executeTransaction(registry, id, keeper)], keeper);
    const [call, payout] = confirmed.innerTxns.map((inner) => inner.txn.txn);
    expect(call).toMatchObject({ sender: decodeAddress(address), fee: 0n });
    expect(call.applicationCall).toMatchObject({
      appIndex: counter,
      appArgs: callArgs,
      accounts: [],
      foreignApps: [],
    });
    expect(payout.payment).toMatchObject({ receiver: decodeAddress(keeper.address), amount: 4_000n });
    expect(await chain.balance(keeper.address)).toBe(before + 4_000n - 3_000n);
    expect(await chain.counter(counter)).toBe(1n);
    expect(returnedUint(confirmed)).toBe(due + 10n);
    expect(await upkeep(id)).toMatchObject({
      nextRound: due + 10n,
      balance: 996_000n,
      timesExecuted: 1n,
      lastServicedRound: confirmed.confirmedRound,
    });
  });

  it("raises the fee from base to cap over the second interval, rounding down", async () => {
    const id = await register(ESCALATING);
    const { nextRound: due } = await upkeep(id);
    const fees = [];
    for (const late of [0n, 1n, 5n, 9n, 10n, 11n]) {
      await chain.reach(due + late - 1n);
      fees.push(await quote(id));
    }
    expect(fees).toEqual([4_000, 4_800, 8_000, 11_200, 12_001, 12_001]);
  });
});

describe("an upkeep that is three intervals late", () => {
  let catchingUp: bigint, skipping: bigint, poor: bigint, drained: bigint, due: bigint;

  beforeAll(async () => {
    [catchingUp, skipping, poor, drained] = await chain.registerAll(
      registry,
      [
        { target, ...ESCALATING },
        { target, ...ESCALATING, policy: SKIP_AHEAD },
        { target, ...ESCALATING, policy: SKIP_AHEAD, funding: 24_001n },
        { target, funding: 7_999n },
      ],
      creator,
    );
    due = (await upkeep(catchingUp)).nextRound;
    await chain.reach(due + 30n);
  });

  it("under CATCH_UP replays each occurrence, several to a group, and only the first pays more", async () => {
    const replays = (count: number) =>
      Promise.all(
        Array.from({ length: count }, () => chain.executeTransaction(registry, catchingUp, keeper)),
      );
    expect(await verdict(await replays(5))).toBe("Not due");
    const { confirmedRound } = await chain.send(await replays(4), keeper);
    const executions = await chain.executions(registry, Number(confirmedRound));
    expect(executions.map(({ feeCollected }) => feeCollected)).toEqual([12_001n, 4_000n, 4_000n, 4_000n]);
    expect(await upkeep(catchingUp)).toMatchObject({ nextRound: due + 40n, timesExecuted: 4n });
  });

  it("under SKIP_AHEAD runs once, keeps its phase, and starts its next ramp late", async () => {
    const { round, feeCollected } = await run(skipping);
    expect(round).toBeLessThan(due + 40n);
    expect(feeCollected).toBe(12_001n);
    expect(await upkeep(skipping)).toMatchObject({ nextRound: due + 40n, timesExecuted: 1n });
    await run(poor);
    await chain.reach(round + 10n);
    expect(await quote(skipping)).toBe(4_800);
  });

  it("pays base when its escrow cannot meet the raised fee, unless topped up earlier in the group", async () => {
    const { lastServicedRound, balance } = await upkeep(poor);
    expect(balance).toBe(12_000n);
    await chain.reach(lastServicedRound + 20n);
    expect(await quote(poor)).toBe(4_000);
    expect(await quote(poor, ...client.topUp(await as(keeper), poor, 1n))).toBe(12_001);
  });

  it("stops when its escrow is below the base fee", async () => {
    await run(drained);
    expect(await verdict([await execute(drained)])).toBe("Escrow below the fee");
  });

  it("changes nothing, and costs nothing, when its target refuses", async () => {
    await chain.call(target, "set_refusing(bool)void", true);
    const before = await Promise.all([upkeep(skipping), chain.balance(keeper.address)]);
    await expect(run(skipping)).rejects.toThrow(/inner tx 0 failed/);
    expect(await Promise.all([upkeep(skipping), chain.balance(keeper.address)])).toEqual(before);
  });
});
