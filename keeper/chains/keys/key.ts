import type { ChainContext } from "../../core/ports/context.ts";

export type Curve = "secp256k1" | "Ed25519";

/** A key on one curve, whether it is a secret of the keeper's or stays in a KMS. It fails with `SignerFault`. */
export interface KeySigner {
  /** Who holds the key, to begin a sentence with. */
  name: string;
  /** Set for a secret of the keeper's own. If one of its signatures is sound, they all are. */
  isLocal?: boolean;
  /** A secp256k1 key is uncompressed, in 65 bytes. An Ed25519 key has 32. */
  publicKey(context: KeyContext): Promise<Uint8Array>;
  /** secp256k1 signs a hash of 32 bytes, and Ed25519 signs the whole message. */
  sign(message: Uint8Array, context: KeyContext): Promise<Signature>;
}

export type KeyContext = Pick<ChainContext, "fetch" | "clock">;

export interface Signature {
  /** r and then s, in 64 bytes. On secp256k1, s is the lower of its two values. */
  bytes: Uint8Array;
  /** secp256k1's recovery bit. Only the holder of the secret knows it, and a KMS does not tell. */
  recovery?: number;
}

export type KmsKey = AwsKey | GoogleKey;

export interface AwsKey {
  service: "aws_kms";
  arn: string;
  region: string;
  endpoint: string;
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

export interface GoogleKey {
  service: "gcp_kms";
  /** The resource name of one version of a key. */
  version: string;
  endpoint: string;
  credentials: ServiceAccount;
}

export interface ServiceAccount {
  email: string;
  /** An RSA key, as PKCS #8 in PEM. */
  privateKey: string;
  privateKeyId?: string;
  tokenUrl: string;
}

/** Signed to find out whether a key works. Each chain wraps it as a plain message, which no transaction can equal. */
export const TEST_MESSAGE = "Edgekeeper checks that it can sign.";

export function isKms(key: string | Uint8Array | KmsKey | undefined): key is KmsKey {
  return typeof key === "object" && "service" in key;
}

/** The most requests that these signatures take: one each in a KMS, and one more to renew an access token. */
export function requestsToSign(key: string | Uint8Array | KmsKey | undefined, signatures: number): number {
  return isKms(key) ? signatures + 1 : 0;
}
