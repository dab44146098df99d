import { seedFromMnemonic } from "algosdk";
import { hexToBytes } from "viem";
import { privateKeyToAddress } from "viem/accounts";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { generateAccount, startAlgorandStandIn } from "../../devnet/algorand.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { MockAwsKms } from "../../devnet/kms/aws.ts";
import { algorandToml } from "../algorand/support/config.ts";
import { finding, folderWith, invoke } from "../cli/invoke.ts";
import { CONTRACT, EVM } from "../config/samples.ts";
import { expectNoSecret, listening, rekey, SERVICES } from "./support.ts";

const anvil = await startAnvil();
afterAll(() => anvil.stop());
const ADDRESS = privateKeyToAddress(anvil.keys[0]);

/** Runs a command on a config whose `key` is the mock's. */
async function run(kms, name, toml, args, env = {}) {
  const cwd = folderWith({ "keeper.toml": toml.replace(/key = .*/, `key = ${kms.toml(name)}`) });
  const { code, stdout, stderr } = await invoke([...args, "--json"], {
    cwd,
    env: { ...kms.variables, ...env },
  });
  expectNoSecret(kms.secrets, stdout, stderr);
  return { code, stderr, ...JSON.parse(stdout || "{}") };
}

const ofKey = ({ findings }) => findings.filter(({ check }) => check === "key");

async function onEvm(Mock) {
  const kms = await listening(Mock);
  const name = kms.addKey("secp256k1", hexToBytes(anvil.keys[0]));
  const toml = EVM.replace(/rpc = .*/, `rpc = ["${anvil.url}"]`);
  const doctor = async (more = `address = "${ADDRESS}"`) =>
    ofKey(await run(kms, name, toml + more, ["doctor"]));
  return { kms, name, toml, doctor };
}

describe.each(SERVICES)("doctor, with $name", ({ Mock, toSign, toRead }) => {
  test("derives the address, whether the config's is right, wrong or missing", async () => {
    const { doctor } = await onEvm(Mock);
    expect(await doctor()).toContainEqual(finding("ok", "key", `holds the key of ${ADDRESS}, and signed`));
    const fix = `Write address = "${ADDRESS}"`;
    expect(await doctor(`address = "${CONTRACT}"`)).toEqual([finding("fail", "key", CONTRACT, fix)]);
    expect(await doctor("")).toEqual([finding("fail", "key", ADDRESS, `${fix} under [networks.base]`)]);
  });

  test("says which permission is missing", async () => {
    const { kms, doctor } = await onEvm(Mock);
    const [cannotSign, cannotRead] = [
      finding("fail", "key", toSign, toSign),
      finding("warn", "key", toRead, toRead),
    ];
    kms.permissions.delete("publicKey");
    expect(await doctor()).toEqual([finding("ok", "key", ADDRESS), cannotRead]);
    kms.permissions.delete("sign");
    expect(await doctor()).toEqual([cannotSign, cannotRead]);
    kms.permissions.add("publicKey");
    expect(await doctor()).toEqual([cannotSign]);
  });
});

test("doctor names an outage once", async () => {
  const { kms, doctor } = await onEvm(MockAwsKms);
  kms.state = "down";
  expect(await doctor()).toEqual([finding("fail", "key", "AWS KMS is down")]);
});

test("doctor says what to rekey an Algorand account to, and sees when that is done", async () => {
  const [kms, chain] = await Promise.all([listening(MockAwsKms), startAlgorandStandIn({ devMode: true })]);
  onTestFinished(() => chain.stop());
  const [account, holder] = [await chain.newAccount(), generateAccount()];
  const name = kms.addKey("Ed25519", seedFromMnemonic(holder.mnemonic));
  const toml = algorandToml({ urls: [chain.url], more: `address = "${account.address}"` });
  expect(ofKey(await run(kms, name, toml, ["doctor"]))).toEqual([
    finding("fail", "key", holder.address, `rekey ${account.address}`),
  ]);
  await rekey(chain, account, holder);
  expect(ofKey(await run(kms, name, toml, ["doctor"]))).toEqual([
    finding("ok", "key", `It signs as ${account.address}`),
    finding("ok", "key", `holds the key of ${holder.address}`),
  ]);
});

describe.each(SERVICES)("a creator, with $name", ({ Mock, toSign }) => {
  const DEPLOY = ["registry", "deploy", "--yes"];

  test("deploys an EVM registry with the keeper's key, once that may sign", async () => {
    const { kms, name, toml } = await onEvm(Mock);
    const deploy = () => run(kms, name, `${toml}address = "${ADDRESS}"`, DEPLOY);
    kms.permissions.delete("sign");
    expect((await deploy()).stderr).toContain(`denied ${toSign}`);
    kms.permissions.add("sign");
    expect(await deploy()).toMatchObject({ code: 0, signer: ADDRESS });
  });
});
