// One way to set a scene on a local Algorand chain, whether it is the stand-in or a real algod.
import { Buffer } from "node:buffer";
import * as algosdk from "algosdk";
import * as client from "../clients/algorand/transactions.ts";
import demoTarget from "../contracts/algorand/artifacts/DemoTarget.arc56.json" with { type: "json" };
import jobTarget from "../contracts/algorand/artifacts/JobTarget.arc56.json" with { type: "json" };
import relay from "../contracts/algorand/artifacts/Relay.arc56.json" with { type: "json" };
import testTarget from "../contracts/algorand/artifacts/TestTarget.arc56.json" with { type: "json" };
import { type Execution, executionsAmong } from "./algod/executions.ts";
import { decodeUpkeep, type UpkeepBox, upkeepBoxName } from "./algod/programs/upkeep-box.ts";
import { type StandInOptions, startStandIn } from "./algod/stand-in.ts";
import { ALGO, AlgorandAccounts, createdId, orUndefined } from "./algorand-accounts.ts";
import { type Account, accountOf, type Confirmed, generateAccount } from "./algorand-node.ts";

export { type Account, generateAccount } from "./algorand-node.ts";

export { ALGO };

const REGISTRATIONS_PER_GROUP = 5;

type Artifact = Pick<typeof demoTarget, "byteCode"> & { state: Pick<typeof demoTarget.state, "schema"> };

/** By default an upkeep calls `tick()` under CATCH_UP every 10 rounds, at 4,000 µALGO, with 1 ALGO in escrow. */
export type Registration = Partial<client.Terms> & { target: bigint };

/** The selector of an ARC-4 method, then its arguments. */
export function abiCall(signature: string, ...args: algosdk.ABIValue[]): Uint8Array[] {
  const method = algosdk.ABIMethod.fromSignature(signature);
  const encoded = args.map((arg, index) =>
    algosdk.ABIType.from(String(method.args[index]?.type)).encode(arg),
  );
  return [method.getSelector(), ...encoded];
}

export function termsOf(registration: Registration): client.Terms {
  const noExtras = { policy: 0n, feeCap: 0n, feeAsset: 0n, assetFee: 0n };
  return {
    callArgs: abiCall("tick()uint64"),
    intervalRounds: 10n,
    fee: 4_000n,
    funding: ALGO,
    ...noExtras,
    ...registration,
  };
}

/** Every action is signed by the funder unless another account is given, and waits for its block. */
export class AlgorandDevnet extends AlgorandAccounts {
  async deployRegistry(creator = this.funder): Promise<bigint> {
    const registry = createdId(await this.send(client.createRegistry(await this.payer(creator)), creator));
    await this.send(client.fundRegistry({ ...(await this.payer()), registry }));
    return registry;
  }

  async deployRelay(owner: Account): Promise<bigint> {
    const app = await this.#create(relay, owner);
    await this.fund(String(algosdk.getApplicationAddress(app)), client.ACCOUNT_DEPOSIT);
    return app;
  }

  /** Also pays the holding's deposit. */
  async optInRelay(relay: bigint, owner: Account, asset: bigint): Promise<void> {
    await this.fund(String(algosdk.getApplicationAddress(relay)), client.ACCOUNT_DEPOSIT);
    const call = { appIndex: relay, appArgs: abiCall("opt_in(uint64)void", asset), foreignAssets: [asset] };
    const transaction = algosdk.makeApplicationNoOpTxnFromObject({ ...(await this.payer(owner)), ...call });
    await this.send([Object.assign(transaction, { fee: 2_000n })], owner);
  }

  deployDemoTarget(): Promise<bigint> {
    return this.#create(demoTarget);
  }

  /** Its account is funded, so that it can send inner transactions and hold a box of any size. */
  async deployTestTarget(): Promise<bigint> {
    const app = await this.#create(testTarget);
    await this.fund(String(algosdk.getApplicationAddress(app)), 14n * ALGO);
    return app;
  }

  /** Its account is funded, so that it can send inner transactions and hold assets. */
  async deployJobTarget(): Promise<bigint> {
    const app = await this.#create(jobTarget);
    await this.fund(String(algosdk.getApplicationAddress(app)), ALGO);
    return app;
  }

  async register(registry: bigint, registration: Registration, creator = this.funder): Promise<bigint> {
    const [id = 0n] = await this.registerAll(registry, [registration], creator);
    return id;
  }

  /** Sends them all before waiting, so that on a timed chain hundreds can share a due round. */
  async registerAll(
    registry: bigint,
    registrations: Registration[],
    creator = this.funder,
  ): Promise<bigint[]> {
    const caller = { ...(await this.payer(creator)), registry };
    const firstId = await this.counter(registry, "next_upkeep_id");
    const each = registrations.map((terms, index) =>
      client.register(caller, firstId + BigInt(index), termsOf(terms)),
    );
    const txIds: string[] = [];
    while (each.length > 0) {
      const group = each.splice(0, REGISTRATIONS_PER_GROUP);
      // Equal payments for different upkeeps must differ in something.
      for (const [index, members] of group.entries()) for (const txn of members) txn.fee += BigInt(index);
      const ids = await this.submit(group.flat(), creator);
      txIds.push(...ids.filter((_, index) => index % 3 === 2));
    }
    const ids: bigint[] = [];
    for (const txId of txIds) ids.push(returnedUint(await this.confirm(txId)));
    return ids;
  }

  async topUp(registry: bigint, id: bigint, microAlgos: bigint): Promise<void> {
    await this.send(client.topUp({ ...(await this.payer()), registry }, id, microAlgos));
  }

  async cancel(registry: bigint, id: bigint, creator = this.funder): Promise<void> {
    const upkeep = await this.upkeep(registry, id);
    const bonus = upkeep?.assetBalance ? { asset: upkeep.feeAsset, isRefunded: true } : undefined;
    await this.send(client.cancel({ ...(await this.payer(creator)), registry }, id, bonus), creator);
  }

  /** Opts the registry in to the upkeep's asset, and escrows the funder's units of it. */
  async fundBonus(registry: bigint, id: bigint, asset: bigint, units: bigint): Promise<void> {
    const caller = { ...(await this.payer()), registry };
    await this.send([
      ...client.optInRegistry(caller, id, asset),
      ...client.topUpAsset(caller, id, asset, units),
    ]);
  }

  /** A rival's `execute`, unsigned, for `send` or `submit`. It suits a target that needs no reference. */
  async executeTransaction(
    registry: bigint,
    id: bigint,
    keeper = this.funder,
    fee = 3_000n,
  ): Promise<algosdk.Transaction> {
    const upkeep = await this.upkeep(registry, id);
    const transaction = algosdk.makeApplicationNoOpTxnFromObject({
      ...(await this.payer(keeper)),
      appIndex: registry,
      appArgs: abiCall("execute(uint64)uint64", id),
      boxes: [{ appIndex: 0, name: upkeepBoxName(id) }],
      foreignApps: upkeep ? [upkeep.target] : [],
      foreignAssets: upkeep?.feeAsset ? [upkeep.feeAsset] : [],
    });
    return Object.assign(transaction, { fee });
  }

  /** The same through a relay, for the upkeep's next due round. */
  async relayTransaction(
    relay: bigint,
    registry: bigint,
    id: bigint,
    owner: Account,
  ): Promise<algosdk.Transaction> {
    const { target = 0n, nextRound = 0n } = (await this.upkeep(registry, id)) ?? {};
    const transaction = algosdk.makeApplicationNoOpTxnFromObject({
      ...(await this.payer(owner)),
      appIndex: relay,
      appArgs: abiCall("run(uint64,uint64,uint64)void", registry, id, nextRound),
      boxes: [{ appIndex: registry, name: upkeepBoxName(id) }],
      foreignApps: [registry, target],
    });
    return Object.assign(transaction, { fee: 5_000n });
  }

  async upkeep(registry: bigint, id: bigint): Promise<UpkeepBox | undefined> {
    const box = await orUndefined(this.algod.getApplicationBoxByName(registry, upkeepBoxName(id)).do());
    return box && decodeUpkeep(Buffer.from(box.value));
  }

  /** Calls a target directly: `call(target, "set_refusing(bool)void", true)`. */
  async call(appIndex: bigint, signature: string, ...args: algosdk.ABIValue[]): Promise<Confirmed> {
    // The references are for the test target's box, which may be up to 16 KB.
    const boxes = Array.from({ length: 8 }, () => ({ appIndex: 0, name: Buffer.from("large") }));
    const appArgs = abiCall(signature, ...args);
    return this.send([
      algosdk.makeApplicationNoOpTxnFromObject({ ...(await this.payer()), appIndex, appArgs, boxes }),
    ]);
  }

  /** A global integer. Every target keeps the number of calls that passed in `count`. */
  async counter(app: bigint, key = "count"): Promise<bigint> {
    const { params } = await this.algod.getApplicationByID(app).do();
    return params?.globalState?.find((entry) => Buffer.from(key).equals(entry.key))?.value.uint ?? 0n;
  }

  /** Every `execute` on a registry from a round on, oldest first. */
  async executions(registry: bigint, fromRound: number): Promise<Execution[]> {
    return executionsAmong(await this.landed(fromRound)).filter(
      (execution) => execution.registry === registry,
    );
  }

  async #create({ byteCode, state }: Artifact, creator = this.funder): Promise<bigint> {
    const creation = algosdk.makeApplicationCreateTxnFromObject({
      ...(await this.payer(creator)),
      onComplete: algosdk.OnApplicationComplete.NoOpOC,
      approvalProgram: Buffer.from(byteCode.approval, "base64"),
      clearProgram: Buffer.from(byteCode.clear, "base64"),
      numGlobalInts: state.schema.global.ints,
      numGlobalByteSlices: state.schema.global.bytes,
    });
    return createdId(await this.send([creation], creator));
  }
}

export function returnedUint({ logs }: Confirmed): bigint {
  return Buffer.from(logs?.at(-1) ?? []).readBigUInt64BE(4);
}

export async function startAlgorandStandIn(
  options: StandInOptions & { port?: number } = {},
): Promise<AlgorandDevnet> {
  const standIn = await startStandIn(options);
  const funder = generateAccount();
  standIn.fund(funder.address, 10n ** 9n * ALGO);
  return new AlgorandDevnet({ url: standIn.url, token: options.token ?? "", funder, standIn });
}

/** A real node, named by `ALGOD_SERVER`, `ALGOD_PORT`, `ALGOD_TOKEN` and a funded `DEPLOYER_MNEMONIC`. */
export function connectAlgorand(variables: Record<string, string | undefined>): AlgorandDevnet {
  const { ALGOD_SERVER, ALGOD_PORT, ALGOD_TOKEN = "", DEPLOYER_MNEMONIC } = variables;
  if (!ALGOD_SERVER || !DEPLOYER_MNEMONIC) {
    throw new Error(
      "A real algod needs ALGOD_SERVER and a funded DEPLOYER_MNEMONIC, with ALGOD_PORT and ALGOD_TOKEN if it has them.",
    );
  }
  const url = new URL(ALGOD_SERVER);
  if (ALGOD_PORT) url.port = ALGOD_PORT;
  return new AlgorandDevnet({
    url: url.href.replace(/\/$/, ""),
    token: ALGOD_TOKEN,
    funder: accountOf(DEPLOYER_MNEMONIC),
  });
}
