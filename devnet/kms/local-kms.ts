// github.com/nsmithuk/local-kms, an implementation of AWS KMS that owes nothing to this project. It has secp256k1
// but not Ed25519, and it checks no credentials.
import { Buffer } from "node:buffer";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Address, bytesToHex } from "viem";
import { publicKeyToAddress } from "viem/accounts";
import { startTethered } from "../tethered.ts";

const READY = /started on [\d.]+:(\d+)/;
const PUBLIC_KEY_BYTES = 65;

export interface LocalKms {
  url: string;
  /** Asks for one action of the KMS API, such as `DisableKey`. */
  call<Reply>(action: string, fields: object): Promise<Reply>;
  createKey(): Promise<{ arn: string; address: Address }>;
  stop(): Promise<void>;
}

/** Starts the program on a free port. It cannot be told to listen only on loopback, so give it no key of value. */
export async function startLocalKms(program: string): Promise<LocalKms> {
  const folder = await mkdtemp(join(tmpdir(), "edgekeeper-kms-"));
  const settings = ["PORT=0", `KMS_DATA_PATH=${folder}`, `KMS_SEED_PATH=${join(folder, "none.yaml")}`];
  const { banner, stop } = await startTethered("env", [...settings, program], READY);
  const url = `http://127.0.0.1:${READY.exec(banner)?.[1]}`;

  async function call<Reply>(action: string, fields: object): Promise<Reply> {
    const headers = {
      "content-type": "application/x-amz-json-1.1",
      "x-amz-target": `TrentService.${action}`,
    };
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(fields) });
    const text = await response.text();
    if (!response.ok) throw new Error(`local-kms refused ${action}: ${text}`);
    return JSON.parse(text || "{}");
  }

  return {
    url,
    call,
    async createKey() {
      const spec = { KeySpec: "ECC_SECG_P256K1", KeyUsage: "SIGN_VERIFY" };
      const { Arn: arn } = (await call<{ KeyMetadata: { Arn: string } }>("CreateKey", spec)).KeyMetadata;
      const { PublicKey } = await call<{ PublicKey: string }>("GetPublicKey", { KeyId: arn });
      const publicKey = Buffer.from(PublicKey, "base64").subarray(-PUBLIC_KEY_BYTES);
      return { arn, address: publicKeyToAddress(bytesToHex(publicKey)) };
    },
    async stop() {
      await stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
