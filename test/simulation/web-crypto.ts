import { createHash, createHmac, createPrivateKey, createPublicKey, sign, verify } from "node:crypto";

const keys = new Map();

/** Ed25519, HMAC and SHA-256, as the keeper uses them. The real WebCrypto answers from a thread, in its own time. */
export const PROMPT_CRYPTO = {
  importKey: async (format, bytes, algorithm) =>
    algorithm === "Ed25519" ? ed25519Key(format, bytes) : Buffer.from(bytes),
  sign: async (algorithm, key, bytes) =>
    algorithm === "HMAC" ? createHmac("sha256", key).update(bytes).digest() : sign(null, bytes, key),
  verify: async (_algorithm, key, signature, bytes) => verify(null, bytes, key, signature),
  digest: async (_algorithm, bytes) => createHash("sha256").update(bytes).digest(),
};

export function ed25519Key(format: "pkcs8" | "raw", bytes: Uint8Array) {
  const x = Buffer.from(bytes).toString("base64url");
  if (keys.has(x)) return keys.get(x);
  const key =
    format === "pkcs8"
      ? createPrivateKey({ key: Buffer.from(bytes), format: "der", type: "pkcs8" })
      : createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  keys.set(x, key);
  return key;
}
