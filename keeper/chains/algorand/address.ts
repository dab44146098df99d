import { Buffer } from "node:buffer";
import { createPrivateKey, createPublicKey } from "node:crypto";
import { encodeAddress } from "algosdk";

const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const PUBLIC_KEY_BYTES = 32;

/** The platform's cryptography imports an Ed25519 seed only inside this wrapping (RFC 8410). */
export function asPkcs8(seed: Uint8Array): Buffer<ArrayBuffer> {
  return Buffer.concat([PKCS8_PREFIX, seed]);
}

/** algosdk derives a public key in plain JavaScript, which slows every cold start. */
export function addressOfSeed(seed: Uint8Array): string {
  const key = createPrivateKey({ key: asPkcs8(seed), format: "der", type: "pkcs8" });
  return encodeAddress(
    createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-PUBLIC_KEY_BYTES),
  );
}
