import { makePaymentTxnWithSuggestedParamsFromObject } from "algosdk";
import { expect, onTestFinished } from "vitest";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { MockAwsKms } from "../../devnet/kms/aws.ts";
import { MockGoogleKms } from "../../devnet/kms/google.ts";
import { serveOnLoopback } from "../../devnet/serve.ts";

export const SERVICES = [
  { name: "AWS KMS", Mock: MockAwsKms, toSign: "kms:Sign", toRead: "kms:GetPublicKey" },
  {
    name: "Google Cloud KMS",
    Mock: MockGoogleKms,
    toSign: "cloudkms.cryptoKeyVersions.useToSign",
    toRead: "cloudkms.cryptoKeyVersions.viewPublicKey",
  },
];

/** A mock behind a fault proxy, in memory. `route` gives a fetch that reaches both it and a node. */
export function inMemory(Mock, clock = undefined) {
  const kms = new Mock({ clock });
  const proxy = new FaultProxy(kms.fetch);
  const route = (node) => (url, init) => (url.startsWith(`${kms.url}/`) ? proxy.fetch : node)(url, init);
  return { kms, proxy, route };
}

/** A mock on a loopback port, for one test. */
export async function listening(Mock) {
  const kms = new Mock();
  const server = await serveOnLoopback((request) => kms.handle(request));
  onTestFinished(server.stop);
  kms.url = server.url;
  return kms;
}

export async function rekey(chain, account, holder) {
  const payment = { ...(await chain.payer(account)), receiver: account.address, amount: 0 };
  await chain.send(
    [makePaymentTxnWithSuggestedParamsFromObject({ ...payment, rekeyTo: holder.address })],
    account,
  );
}

/** Even the start of a secret counts, since a long one may have been cut short before it was redacted. */
export function expectNoSecret(secrets, ...outputs) {
  const text = JSON.stringify(outputs, (_key, value) => {
    if (value?.type === "Buffer") return Buffer.from(value.data).toString();
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    return typeof value === "bigint" ? String(value) : value;
  });
  expect(secrets.filter((secret) => text.includes(secret.slice(0, 20)))).toEqual([]);
}

export function everyRow(sql) {
  const tables = sql.run("SELECT name FROM sqlite_master WHERE type = 'table'");
  return tables.map(({ name }) => sql.run(`SELECT * FROM ${name}`));
}
