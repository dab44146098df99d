// What the mocks of both services share. They are written from the services' references, and use none of the keeper's code.
import { Buffer } from "node:buffer";
import { createHash, createPrivateKey, createPublicKey, type KeyObject, sign } from "node:crypto";
import { secp256k1 } from "@noble/curves/secp256k1";

export type Curve = "secp256k1" | "Ed25519";
export type Permission = "sign" | "publicKey";

export interface MockOptions {
  /** Where the mock claims to be. Through `fetch`, nothing need listen there. */
  url?: string;
  clock?: { nowMs(): number };
}

export interface HeldKey {
  curve: Curve;
  secret: Uint8Array;
  privateKey: KeyObject;
  isEnabled: boolean;
}

/** What precedes a key's 32 bytes in PKCS #8. */
const PKCS8_PREFIXES = {
  secp256k1: "303e020100301006072a8648ce3d020106052b8104000a042730250201010420",
  Ed25519: "302e020100300506032b657004220420",
};

export abstract class MockKms {
  url: string;
  state: "up" | "down" | "throttled" = "up";
  /** What the caller's policy allows. */
  readonly permissions = new Set<Permission>(["sign", "publicKey"]);
  readonly keys = new Map<string, HeldKey>();
  /** How many signatures it has given. */
  signatures = 0;
  protected readonly clock: { nowMs(): number };

  constructor({ url = "http://127.0.0.1:3", clock = { nowMs: Date.now } }: MockOptions = {}) {
    this.url = url;
    this.clock = clock;
  }

  /** The key under which a config names this service's keys. */
  abstract readonly service: "aws_kms" | "gcp_kms";
  /** The credentials that it accepts, as the keeper's variables. */
  abstract get variables(): Record<string, string>;
  /** Every credential and token that it knows of, none of which may leak. */
  abstract get secrets(): string[];
  abstract handle(request: Request): Promise<Response>;
  protected abstract nameOf(index: number): string;

  readonly fetch = (url: string, init?: RequestInit) => this.handle(new Request(url, init));

  /** Takes in a secp256k1 secret or an Ed25519 seed, and returns the key's name. */
  addKey(curve: Curve, secret: Uint8Array): string {
    const der = Buffer.concat([Buffer.from(PKCS8_PREFIXES[curve], "hex"), secret]);
    const privateKey = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
    const name = this.nameOf(this.keys.size + 1);
    this.keys.set(name, { curve, secret, privateKey, isEnabled: true });
    return name;
  }

  /** The value of `key` in a keeper.toml. */
  toml(name: string): string {
    return `{ ${this.service} = "${name}", endpoint = "${this.url}" }`;
  }

  protected publicKeyOf({ privateKey }: HeldKey): KeyObject {
    return createPublicKey(privateKey);
  }

  /** As in a real KMS, ECDSA differs each time, and half of its signatures have a high s. A run can still be replayed. */
  protected sign({ curve, secret, privateKey }: HeldKey, message: Uint8Array): string {
    this.signatures += 1;
    if (curve === "Ed25519") return sign(null, message, privateKey).toString("base64");
    const extraEntropy = createHash("sha256").update(String(this.signatures)).digest();
    const signature = secp256k1.sign(message, secret, { lowS: false, extraEntropy });
    return Buffer.from(signature.toDERRawBytes()).toString("base64");
  }
}
