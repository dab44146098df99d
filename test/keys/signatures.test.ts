import { verify } from "node:crypto";
import { decodeSignedTransaction, encodeAddress, makePaymentTxnWithSuggestedParamsFromObject } from "algosdk";
import { hexToBytes, parseTransaction, recoverTransactionAddress, verifyTypedData } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { describe, expect, test } from "vitest";
import { answer, drop } from "../../devnet/fault-proxy.ts";
import { MockAwsKms } from "../../devnet/kms/aws.ts";
import { MockGoogleKms } from "../../devnet/kms/google.ts";
import { AlgorandSigner, openAlgorandKey } from "../../keeper/chains/algorand/key.ts";
import { evmAccount, evmAddressOf, openEvmKey } from "../../keeper/chains/evm/key.ts";
import { openKms } from "../../keeper/chains/keys/kms.ts";
import { kmsTable, withCredentials } from "../../keeper/config/kms.ts";
import { SignerFault } from "../../keeper/core/errors.ts";
import { OTHER_ACCOUNT, PRIVATE_KEY, SEED } from "../config/samples.ts";
import { fakeClock } from "../support/fake-clock.ts";
import { expectNoSecret, inMemory, SERVICES } from "./support.ts";

const HALF_ORDER = 0x7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0n;
const plain = privateKeyToAccount(PRIVATE_KEY);
const LEGACY = { chainId: 8453, to: plain.address, nonce: 1, gas: 21_000n, gasPrice: 7n };
const EIP_1559 = { chainId: 8453, to: plain.address, nonce: 1, gas: 21_000n, maxFeePerGas: 7n };
const PAYMENT = makePaymentTxnWithSuggestedParamsFromObject({
  sender: OTHER_ACCOUNT,
  receiver: OTHER_ACCOUNT,
  amount: 0,
  suggestedParams: { fee: 0, minFee: 1_000, firstValid: 1, lastValid: 2, genesisHash: new Uint8Array(32) },
});

/** The service holds a key on `held`, and the keeper takes it to be on `curve`. */
function open(Mock, { curve = "secp256k1", held = curve, variables = {} } = {}) {
  const clock = fakeClock();
  const { kms, proxy } = inMemory(Mock, clock);
  const name = kms.addKey(held, held === "Ed25519" ? SEED : hexToBytes(PRIVATE_KEY));
  const written = kmsTable.parse({ [kms.service]: name, endpoint: kms.url });
  const key = openKms(withCredentials(written, { ...kms.variables, ...variables }), curve);
  const context = { clock, fetch: proxy.fetch };
  const sign = () => evmAccount(key, plain.address, context).signTransaction(LEGACY);
  return { kms, proxy, name, key, context, clock, sign };
}

async function faultOf(promise) {
  const fault = await promise.catch((error) => error);
  expect(fault).toBeInstanceOf(SignerFault);
  return fault;
}

test("a secret signs just as viem does", async () => {
  const account = evmAccount(openEvmKey(PRIVATE_KEY), plain.address, {});
  for (const tx of [LEGACY, EIP_1559])
    expect(await account.signTransaction(tx)).toBe(await plain.signTransaction(tx));
  expect(await account.signMessage({ message: "hi" })).toBe(await plain.signMessage({ message: "hi" }));
});

describe.each(SERVICES)("$name", ({ name, Mock, toSign, toRead }) => {
  test("every EVM signature differs, has a low s, and recovers the address", async () => {
    const { key, context } = open(Mock);
    expect(evmAddressOf(await key.publicKey(context))).toBe(plain.address);
    const account = evmAccount(key, plain.address, context);
    const raws = await Promise.all(
      Array.from({ length: 16 }, (_, index) => account.signTransaction(index % 2 ? LEGACY : EIP_1559)),
    );
    for (const serializedTransaction of raws) {
      expect(await recoverTransactionAddress({ serializedTransaction })).toBe(plain.address);
      expect(BigInt(parseTransaction(serializedTransaction).s)).toBeLessThanOrEqual(HALF_ORDER);
    }
    expect(new Set(raws).size).toBe(16);
    expect(new Set(raws.map((raw) => parseTransaction(raw).yParity))).toEqual(new Set([0, 1]));

    const typed = { types: { A: [{ name: "a", type: "bool" }] }, primaryType: "A", message: { a: true } };
    const signature = await account.signTypedData(typed);
    expect(await verifyTypedData({ ...typed, address: plain.address, signature })).toBe(true);
  });

  test("an Algorand signature is the secret's own, and names its signer", async () => {
    const { kms, name, key, context } = open(Mock, { curve: "Ed25519" });
    const address = encodeAddress(await key.publicKey(context));
    const [bytes] = await new AlgorandSigner(key, address, context).transactionSigner([PAYMENT], [0]);
    const { sig, sgnr } = decodeSignedTransaction(bytes);
    expect(verify(null, PAYMENT.bytesToSign(), kms.keys.get(name).privateKey, sig)).toBe(true);
    expect(String(sgnr)).toBe(address);
    expect(await new AlgorandSigner(openAlgorandKey(SEED), address, {}).signTransaction(PAYMENT)).toEqual(
      bytes,
    );
  });

  test("a signature by another key is never given out", async () => {
    const stranger = "0x000000000000000000000000000000000000dEaD";
    const evm = open(Mock);
    const algorand = open(Mock, { curve: "Ed25519" });
    const faults = [
      await faultOf(evmAccount(evm.key, stranger, evm.context).signTransaction(LEGACY)),
      await faultOf(
        new AlgorandSigner(algorand.key, OTHER_ACCOUNT, algorand.context).signTransaction(PAYMENT),
      ),
    ];
    expect(faults.map(({ message }) => message)).toEqual(
      [stranger, OTHER_ACCOUNT].map(
        (address) => `${name} signs with a key that is not the key of ${address}`,
      ),
    );
  });

  test("a key on the wrong curve is named", async () => {
    const { key, context, sign } = open(Mock, { held: "Ed25519" });
    expect((await faultOf(key.publicKey(context))).message).toContain("not on secp256k1");
    expect((await faultOf(sign())).fix).toMatch(/of type \w+P256K1/);
  });

  test.each([
    ["is down", false, ({ kms }) => Object.assign(kms, { state: "down" })],
    ["is throttling", false, ({ kms }) => Object.assign(kms, { state: "throttled" })],
    [`denied ${toSign}`, true, ({ kms }) => kms.permissions.delete("sign")],
    ["has no such key", true, ({ kms }) => kms.keys.clear()],
    [
      /disabled|not enabled/,
      true,
      ({ kms, name }) => Object.assign(kms.keys.get(name), { isEnabled: false }),
    ],
    ["is down: fetch failed", false, ({ proxy }) => proxy.add(drop())],
    ["is down: HTTP 502", false, ({ proxy }) => proxy.add(answer(502, "<html>Bad gateway</html>"))],
    ["is down: HTTP 307", false, ({ proxy }) => proxy.add(answer(307, "", { location: "/elsewhere" }))],
    ["does not have the shape", false, ({ proxy }) => proxy.add(answer(200, {}))],
    [
      "not on secp256k1",
      true,
      ({ proxy }) => proxy.add(answer(200, { Signature: "AA==", signature: "AA==" })),
    ],
  ])("says that it %s", async (words, needsOperator, spoil) => {
    const opened = open(Mock);
    await opened.sign();
    spoil(opened);
    const fault = await faultOf(opened.sign());
    expect(fault.message).toMatch(words);
    expect(fault).toMatchObject({ needsOperator, message: expect.stringMatching(`^${name} `) });
  });

  test("names the permission to read the public key", async () => {
    const { kms, key, context } = open(Mock);
    kms.permissions.delete("publicKey");
    expect((await faultOf(key.publicKey(context))).fix).toContain(toRead);
  });

  test("an error that quotes the request quotes no credential", async () => {
    const { kms, proxy, sign } = open(Mock);
    await sign();
    proxy.add(({ headers }) => {
      const message = `${headers.get("x-amz-security-token")} ${headers.get("authorization")}`;
      return Response.json({ message, error: { status: "INTERNAL", message } }, { status: 500 });
    });
    const { message, stack, cause } = await faultOf(sign());
    expect(message).toContain("[redacted]");
    expectNoSecret(kms.secrets, message, stack, cause);
  });
});

test("AWS KMS denies a wrong secret, and the session token that it quotes is redacted", async () => {
  const { kms, sign } = open(MockAwsKms, { variables: { AWS_SECRET_ACCESS_KEY: "not-the-secret" } });
  const { message } = await faultOf(sign());
  expect(message).toMatch(/denied the keeper's credentials.*x-amz-security-token:\[redacted\]/);
  expectNoSecret(kms.secrets, message);
});

describe("Google's access token", () => {
  test("is shared by a burst, kept for its hour, and renewed before it expires", async () => {
    const { kms, clock, sign } = open(MockGoogleKms);
    await Promise.all([sign(), sign(), sign()]);
    await clock.sleep(50 * 60_000);
    await sign();
    expect(kms.tokens.size).toBe(1);
    await clock.sleep(9 * 60_000);
    await sign();
    expect(kms.tokens.size).toBe(2);
  });

  test("is replaced once it is revoked, and a disabled account is named", async () => {
    const { kms, sign } = open(MockGoogleKms);
    await sign();
    kms.tokens.clear();
    kms.isAccountEnabled = false;
    expect((await faultOf(sign())).needsOperator).toBe(false);
    expect(await faultOf(sign())).toMatchObject({
      message: "Google's token service denied the keeper's credentials: invalid_grant Invalid JWT.",
      needsOperator: true,
    });
    kms.isAccountEnabled = true;
    await sign();
  });
});
