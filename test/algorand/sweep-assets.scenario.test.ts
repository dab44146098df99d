import { expect, onTestFinished, test } from "vitest";
import { jobScene } from "./support/job-scene.ts";
import { keepRoundsComing } from "./support/rounds.ts";

test("the sweep moves a listed asset once the destination can take it, and names one that the keeper cannot hold", async () => {
  const { chain, account, open } = await jobScene();
  const [asset, other, treasury] = [
    await chain.createAsset(),
    await chain.createAsset({ unitName: "OTHER" }),
    await chain.newAccount(),
  ];
  await chain.optIn(account, asset);
  await chain.sendAsset(asset, account.address, 250n);
  onTestFinished(await keepRoundsComing(chain));

  const sweep = `{ to = "${treasury.address}", every = "2s", reserve = "1000 ALGO", tokens = [${asset}, ${other}] }`;
  const { logged } = open({}, { network: `align_seconds = 2\nsweep = ${sweep}` });
  const failures = await logged("sweep_failed", 2);
  expect(failures).toContainEqual(
    expect.objectContaining({ token: `${other}`, reason: expect.stringContaining("not opted in") }),
  );
  expect(failures).toContainEqual(expect.objectContaining({ token: `${asset}`, amount: 250 }));

  await chain.optIn(treasury, asset);
  expect(await logged("sweep")).toMatchObject([{ token: `${asset}`, amount: 250 }]);
  expect([await chain.units(treasury.address, asset), await chain.units(account.address, asset)]).toEqual([
    250n,
    0n,
  ]);
});
