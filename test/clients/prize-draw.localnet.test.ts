// The example target's compiled program, registered through the library and served by a keeper.
import * as algosdk from "algosdk";
import { expect, onTestFinished, test } from "vitest";
import { openRegistry } from "../../clients/algorand/index.ts";
import artifact from "../../contracts/algorand/artifacts/PrizeDraw.arc56.json" with { type: "json" };
import { abiCall, returnedUint } from "../../devnet/algorand.ts";
import { jobScene } from "../algorand/support/job-scene.ts";
import { keepRoundsComing } from "../algorand/support/rounds.ts";
import { appCall, payment } from "../devnet/algod/support.ts";

const PRICE = 1_000_000n;
const DEPOSIT = 22_100n;
const ticketBox = (ticket) => ({
  boxes: [{ appIndex: 0, name: Uint8Array.of(0x74, ...algosdk.encodeUint64(ticket)) }],
});

test("an upkeep at the least fee settles a draw, and the holders take out all that was paid in", async () => {
  const { chain, open } = await jobScene();
  const { applicationIndex: app } = await chain.send([
    algosdk.makeApplicationCreateTxnFromObject({
      ...(await chain.payer()),
      approvalProgram: algosdk.base64ToBytes(artifact.byteCode.approval),
      clearProgram: algosdk.base64ToBytes(artifact.byteCode.clear),
      numGlobalInts: artifact.state.schema.global.ints,
      onComplete: algosdk.OnApplicationComplete.NoOpOC,
      appArgs: abiCall("create(uint64,uint64)void", PRICE, 5),
    }),
  ]);
  const address = String(algosdk.getApplicationAddress(app));
  await chain.fund(address, 100_000n);

  const account = algosdk.mnemonicToSecretKey(chain.funder.mnemonic);
  const signer = algosdk.makeBasicAccountTransactionSigner(account);
  const appId = await chain.deployRegistry();
  const registry = await openRegistry({ algod: chain.algod, appId, sender: account.addr, signer });
  const plan = await registry.planRegister({
    target: app,
    call: { method: "draw()bool" },
    every: { rounds: 10 },
  });
  expect(plan.fee).toBe(4_000n);
  await plan.send();
  for (const ticket of [0, 1]) {
    const entry = await appCall(chain, app, abiCall("enter(pay)uint64"), ticketBox(ticket));
    await chain.send([await payment(chain, address, PRICE + DEPOSIT), entry]);
  }

  onTestFinished(await keepRoundsComing(chain));
  const run = open({}, { network: `registry = ${appId}\nalign_seconds = 2` });
  do await run.logged("executed", run.events("executed").length + 1);
  while ((await chain.counter(app, "first_ticket")) === 0n);

  const claims = [];
  for (const ticket of [0, 1]) {
    const claim = await appCall(chain, app, abiCall("claim(uint64)uint64", ticket), {
      ...ticketBox(ticket),
      fee: 2_000n,
    });
    claims.push(returnedUint(await chain.send([claim])));
  }
  expect(new Set(claims)).toEqual(new Set([DEPOSIT, 2n * PRICE + DEPOSIT]));
  expect(await chain.balance(address)).toBe(100_000n);
});
