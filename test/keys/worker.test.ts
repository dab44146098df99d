import { seedFromMnemonic } from "algosdk";
import { expect, onTestFinished, test } from "vitest";
import { generateAccount, startAlgorandStandIn } from "../../devnet/algorand.ts";
import { algorandToml } from "../algorand/support/config.ts";
import { startKeeper } from "../support/keeper.ts";
import { expectNoSecret, listening, rekey, SERVICES } from "./support.ts";

test.each(SERVICES)("in workerd, $name is denied, and then signs for a rekeyed account", async (service) => {
  const [kms, chain] = await Promise.all([listening(service.Mock), startAlgorandStandIn({ devMode: true })]);
  onTestFinished(() => chain.stop());
  const [account, holder, app] = [await chain.newAccount(), generateAccount(), await chain.deployJobTarget()];
  await rekey(chain, account, holder);
  const key = kms.toml(kms.addKey("Ed25519", seedFromMnemonic(holder.mnemonic)));
  const more = `address = "${account.address}"\n[networks.local.jobs.poke]\non = "manual"\nto = ${app}\nraw_args = []`;
  const toml = algorandToml({ urls: [chain.url], more }).replace(/key = .*/, `key = ${key}`);
  kms.permissions.delete("sign");
  const keeper = await startKeeper({ toml, variables: kms.variables });
  onTestFinished(() => keeper.stop());

  await keeper.waitFor("alert", { kind: "signer_down", status: "problem" });
  const health = await keeper.get("/health");
  expect(health).toMatchObject({
    status: 503,
    body: { causes: [{ kind: "signer_down", text: expect.stringContaining(service.toSign) }] },
  });
  kms.permissions.add("sign");
  await keeper.post("/networks/local/run/poke");
  await keeper.waitFor("executed");
  await keeper.waitFor("alert", { kind: "signer_down", status: "recovered" });
  expect(await chain.counter(app)).toBe(1n);
  expectNoSecret(kms.secrets, keeper.events, health, await keeper.get("/"), await keeper.get("/metrics"));
});
