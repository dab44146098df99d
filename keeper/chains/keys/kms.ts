import { Buffer } from "node:buffer";
import { secp256k1 } from "@noble/curves/secp256k1";
import { awsKms } from "./aws-kms.ts";
import { googleKms } from "./google-kms.ts";
import type { Curve, KeySigner, KmsKey } from "./key.ts";
import { kmsFault } from "./kms-request.ts";

/** In DER, a public key follows these bytes, which name its curve and its length (RFC 5480 and RFC 8410). */
const PUBLIC_KEY_PREFIXES = {
  secp256k1: Buffer.from("3056301006072a8648ce3d020106052b8104000a034200", "hex"),
  Ed25519: Buffer.from("302a300506032b6570032100", "hex"),
};

export function openKms(key: KmsKey, curve: Curve): KeySigner {
  const service = key.service === "aws_kms" ? awsKms(key, curve) : googleKms(key, curve);
  const { name, keyType } = service;
  return {
    name,

    async publicKey(context) {
      const der = await service.publicKey(context);
      const prefix = PUBLIC_KEY_PREFIXES[curve];
      if (prefix.equals(der.subarray(0, prefix.length))) return der.subarray(prefix.length);
      throw kmsFault(`${name} holds a key that is not on ${curve}`, `Use a key of type ${keyType}.`);
    },

    async sign(message, context) {
      const signature = await service.sign(message, context);
      if (curve === "Ed25519") return { bytes: signature };
      try {
        // A KMS gives either of the two values of s, and EVM chains take only the lower (EIP-2).
        return { bytes: secp256k1.Signature.fromDER(signature).normalizeS().toCompactRawBytes() };
      } catch {
        throw kmsFault(`${name} gave a signature that is not on ${curve}`, `Use a key of type ${keyType}.`);
      }
    },
  };
}
