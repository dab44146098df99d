import { Buffer } from "node:buffer";
import { Address, decodeAddress, type Transaction, type TransactionSigner } from "algosdk";
import { isKms, type KeyContext, type KeySigner, type KmsKey, TEST_MESSAGE } from "../keys/key.ts";
import { openKms } from "../keys/kms.ts";
import { kmsFault } from "../keys/kms-request.ts";
import { addressOfSeed, asPkcs8 } from "./address.ts";

type ImportedKey = Awaited<ReturnType<typeof crypto.subtle.importKey>>;

export function openAlgorandKey(key: Uint8Array | KmsKey): KeySigner {
  if (isKms(key)) return openKms(key, "Ed25519");
  let imported: ImportedKey | undefined;
  return {
    name: "The secret",
    isLocal: true,
    publicKey: async () => decodeAddress(addressOfSeed(key)).publicKey,
    /** WebCrypto signs forty times as fast as algosdk does. */
    async sign(message) {
      imported ??= await crypto.subtle.importKey("pkcs8", asPkcs8(key), "Ed25519", false, ["sign"]);
      return {
        bytes: new Uint8Array(await crypto.subtle.sign("Ed25519", imported, new Uint8Array(message))),
      };
    },
  };
}

/**
 * Signs with the key, and gives out no signature that is not by `authorizer`. That is the address whose key may sign
 * for an account: the account's own, or the one that it is rekeyed to.
 */
export class AlgorandSigner {
  readonly #key: KeySigner;
  readonly #authorizer: Address;
  readonly #context: KeyContext;
  #publicKey?: Promise<ImportedKey>;
  #hasSignedSoundly = false;

  constructor(key: KeySigner, authorizer: string, context: KeyContext) {
    this.#key = key;
    this.#authorizer = Address.fromString(authorizer);
    this.#context = context;
  }

  async signTransaction(txn: Transaction): Promise<Uint8Array> {
    return txn.attachSignature(this.#authorizer, await this.#sign(txn.bytesToSign()));
  }

  /** For algosdk's `AtomicTransactionComposer`, and the libraries that are built on it. */
  readonly transactionSigner: TransactionSigner = (group, indexes) =>
    Promise.all(indexes.map((index) => this.signTransaction(group[index] as Transaction)));

  /** `MX` is Algorand's prefix for bytes that are not a transaction. */
  async signTestMessage(): Promise<void> {
    await this.#sign(Buffer.from(`MX${TEST_MESSAGE}`));
  }

  async #sign(message: Uint8Array): Promise<Uint8Array> {
    const signature = new Uint8Array((await this.#key.sign(message, this.#context)).bytes);
    // Verifying takes longer than signing, and a burst has a thousand signatures to make within one round.
    if (this.#key.isLocal && this.#hasSignedSoundly) return signature;
    const raw = new Uint8Array(this.#authorizer.publicKey);
    this.#publicKey ??= crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]);
    // workerd throws for a signature of the wrong length, where Node answers false.
    const isValid = await crypto.subtle
      .verify("Ed25519", await this.#publicKey, signature, new Uint8Array(message))
      .catch(() => false);
    this.#hasSignedSoundly = isValid;
    if (isValid) return signature;
    throw kmsFault(
      `${this.#key.name} signs with a key that is not the key of ${this.#authorizer}`,
      "Correct address or key, or rekey the account to the key. `edgekeeper doctor` prints the key's own address.",
    );
  }
}
