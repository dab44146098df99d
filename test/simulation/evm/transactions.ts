import { secp256k1 } from "@noble/curves/secp256k1";
import { type Hex, keccak256, parseTransaction, serializeTransaction } from "viem";
import type { Tx } from "./chain.ts";

/** Recovery takes milliseconds, and the same bytes are read each time that they are stored or sent. */
const parsed = new Map<Hex, Tx & { chainId: number }>();

/** Reads signed bytes as a node does, with the sender recovered from the signature. */
export function parseRaw(raw: Hex) {
  if (parsed.size > 1_000) parsed.clear();
  if (!parsed.has(raw)) {
    const { r, s, v: _v, yParity, ...unsigned } = parseTransaction(raw);
    const { to, data = "0x", value = 0n, nonce = 0, gas, chainId } = unsigned;
    const from = senderOf(keccak256(serializeTransaction(unsigned)), { r, s, yParity });
    const price = { cap: unsigned.maxFeePerGas ?? 0n, tip: unsigned.maxPriorityFeePerGas ?? 0n };
    parsed.set(raw, { hash: keccak256(raw), from, to, data, value, nonce, gas, chainId, ...price });
  }
  return parsed.get(raw);
}

/** A signature with a high s has no sender, because no node takes one. */
function senderOf(digest: Hex, { r, s, yParity }): Hex | undefined {
  const signature = new secp256k1.Signature(BigInt(r), BigInt(s), yParity);
  if (signature.hasHighS()) return undefined;
  const publicKey = signature.recoverPublicKey(digest.slice(2)).toRawBytes(false);
  return `0x${keccak256(publicKey.subarray(1)).slice(-40)}`;
}
