import { secp256k1 } from "@noble/curves/secp256k1";
import {
  type Address,
  bytesToHex,
  type Hex,
  hashMessage,
  hashTypedData,
  hexToBytes,
  keccak256,
  type LocalAccount,
  serializeSignature,
  serializeTransaction,
} from "viem";
import { publicKeyToAddress, toAccount } from "viem/accounts";
import type { KeyContext, KeySigner, KmsKey } from "../keys/key.ts";
import { openKms } from "../keys/kms.ts";
import { kmsFault } from "../keys/kms-request.ts";

export function openEvmKey(key: Hex | KmsKey): KeySigner {
  if (typeof key !== "string") return openKms(key, "secp256k1");
  const secret = hexToBytes(key);
  return {
    name: "The secret",
    publicKey: async () => secp256k1.getPublicKey(secret, false),
    async sign(hash) {
      const signature = secp256k1.sign(hash, secret);
      return { bytes: signature.toCompactRawBytes(), recovery: signature.recovery };
    },
  };
}

export function evmAddressOf(publicKey: Uint8Array): Address {
  return publicKeyToAddress(bytesToHex(publicKey));
}

/** A viem account that signs with the key. It gives out no signature that is not by `address`. */
export function evmAccount(key: KeySigner, address: Address, context: KeyContext): LocalAccount {
  async function sign(hash: Hex): Promise<{ r: Hex; s: Hex; v: bigint }> {
    const digest = hexToBytes(hash);
    const { bytes, recovery = recoveryBitOf(bytes, digest, address) } = await key.sign(digest, context);
    if (recovery === undefined) {
      throw kmsFault(
        `${key.name} signs with a key that is not the key of ${address}`,
        "Correct address or key. `edgekeeper doctor` prints the key's own address.",
      );
    }
    const [r, s] = [bytesToHex(bytes.subarray(0, 32)), bytesToHex(bytes.subarray(32))];
    return { r, s, v: 27n + BigInt(recovery) };
  }

  return toAccount({
    address,
    signMessage: async ({ message }) => serializeSignature(await sign(hashMessage(message))),
    signTypedData: async (typedData) => serializeSignature(await sign(hashTypedData(typedData))),
    signTransaction: async (transaction) =>
      serializeTransaction(transaction, await sign(keccak256(serializeTransaction(transaction)))),
  });
}

/** Finding the bit that recovers `address` also proves that the signature is by its key. */
function recoveryBitOf(bytes: Uint8Array, digest: Uint8Array, address: Address): number | undefined {
  return [0, 1].find((bit) => {
    try {
      const point = secp256k1.Signature.fromCompact(bytes).addRecoveryBit(bit).recoverPublicKey(digest);
      return evmAddressOf(point.toRawBytes(false)) === address;
    } catch {
      // About half of the signatures from another curve name no point on this one.
      return false;
    }
  });
}
