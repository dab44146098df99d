// https://cloud.google.com/kms/docs/reference/rest/v1/projects.locations.keyRings.cryptoKeys.cryptoKeyVersions
import { Buffer } from "node:buffer";
import { z } from "zod";
import { AccessTokens, CREDENTIALS_DENIED } from "./google-token.ts";
import type { Curve, GoogleKey, KeyContext } from "./key.ts";
import { askKms, type KmsService, type Verdict } from "./kms-request.ts";

const NAME = "Google Cloud KMS";

const KEY_TYPES = { secp256k1: "EC_SIGN_SECP256K1_SHA256", Ed25519: "EC_SIGN_ED25519" };

const SIGN = {
  suffix: ":asymmetricSign",
  permission: "cloudkms.cryptoKeyVersions.useToSign",
  answer: z.object({ signature: z.base64() }).transform(({ signature }) => signature),
};
const PUBLIC_KEY = {
  suffix: "/publicKey",
  permission: "cloudkms.cryptoKeyVersions.viewPublicKey",
  answer: z.object({ pem: z.string() }).transform(({ pem }) => pem.replace(/-----.*?-----/g, "")),
};

const errorReply = z.object({ error: z.object({ status: z.string(), message: z.string() }) });

export function googleKms({ version, endpoint, credentials }: GoogleKey, curve: Curve): KmsService {
  const keyType = KEY_TYPES[curve];
  const tokens = new AccessTokens(credentials);

  async function call(context: KeyContext, method: typeof SIGN | typeof PUBLIC_KEY, body?: object) {
    const token = await tokens.get(context);
    const base64 = await askKms(context, {
      name: NAME,
      url: `${endpoint.replace(/\/$/, "")}/v1/${version}${method.suffix}`,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      secrets: [token],
      answer: method.answer,
      readRefusal(httpStatus, json) {
        if (httpStatus === 401) tokens.forget();
        const { status = "", message = "" } = errorReply.safeParse(json).data?.error ?? {};
        return { detail: message, verdict: verdictOn(status, method.permission, keyType) };
      },
    });
    return Buffer.from(base64, "base64");
  }

  return {
    name: NAME,
    keyType,
    publicKey: (context) => call(context, PUBLIC_KEY),
    sign(message, context) {
      const base64 = Buffer.from(message).toString("base64");
      // The service signs any 32 bytes that are given as `sha256`, a Keccak hash included.
      return call(context, SIGN, curve === "secp256k1" ? { digest: { sha256: base64 } } : { data: base64 });
    },
  };
}

function verdictOn(status: string, permission: string, keyType: string): Verdict | undefined {
  switch (status) {
    case "PERMISSION_DENIED":
      return {
        what: `denied ${permission}`,
        fix: `Grant ${permission} on the key to the service account, and check that the Cloud KMS API is enabled.`,
      };
    case "UNAUTHENTICATED":
      // The next try brings a new token.
      return { ...CREDENTIALS_DENIED, mayPass: true };
    case "NOT_FOUND":
      return { what: "has no such key", fix: "Correct the name in gcp_kms." };
    case "FAILED_PRECONDITION":
    case "INVALID_ARGUMENT":
      return { what: "cannot use the key for this", fix: `Use an enabled key version of type ${keyType}.` };
    default:
      return undefined;
  }
}
