// https://docs.aws.amazon.com/kms/latest/APIReference/API_Sign.html
import { Buffer } from "node:buffer";
import { AwsV4Signer } from "aws4fetch";
import { z } from "zod";
import type { AwsKey, Curve, KeyContext } from "./key.ts";
import { askKms, type KmsService, THROTTLED, type Verdict } from "./kms-request.ts";

const NAME = "AWS KMS";

const CURVES = {
  secp256k1: { keyType: "ECC_SECG_P256K1", MessageType: "DIGEST", SigningAlgorithm: "ECDSA_SHA_256" },
  Ed25519: { keyType: "ECC_NIST_EDWARDS25519", MessageType: "RAW", SigningAlgorithm: "ED25519_SHA_512" },
};

const signReply = z.object({ Signature: z.base64() }).transform((reply) => reply.Signature);
const publicKeyReply = z.object({ PublicKey: z.base64() }).transform((reply) => reply.PublicKey);
const text = z.string().catch("");
const errorReply = z.object({ __type: text, message: text, Message: text });

export function awsKms({ arn, region, endpoint, credentials }: AwsKey, curve: Curve): KmsService {
  const { keyType, ...algorithm } = CURVES[curve];
  /** Holds the day's signing key, which takes four HMACs to derive. */
  const cache = new Map<string, ArrayBuffer>();

  async function call(context: KeyContext, action: string, fields: object, answer: z.ZodType<string>) {
    const body = JSON.stringify({ KeyId: arn, ...fields });
    const { headers } = await new AwsV4Signer({
      ...credentials,
      service: "kms",
      region,
      cache,
      url: endpoint,
      headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": `TrentService.${action}` },
      body,
      datetime: new Date(context.clock.nowMs()).toISOString().replace(/[:-]|\.\d+/g, ""),
    }).sign();
    const base64 = await askKms(context, {
      name: NAME,
      url: endpoint,
      headers: Object.fromEntries(headers),
      body,
      secrets: [headers.get("authorization"), ...Object.values(credentials)].flatMap((text) => text ?? []),
      answer,
      readRefusal(_status, json) {
        const { __type = "", message = "", Message = "" } = errorReply.safeParse(json).data ?? {};
        const type = __type.replace(/.*#/, "");
        return { detail: `${type} ${message || Message}`.trim(), verdict: verdictOn(type, action, keyType) };
      },
    });
    return Buffer.from(base64, "base64");
  }

  return {
    name: NAME,
    keyType,
    publicKey: (context) => call(context, "GetPublicKey", {}, publicKeyReply),
    sign: (message, context) =>
      call(context, "Sign", { Message: Buffer.from(message).toString("base64"), ...algorithm }, signReply),
  };
}

function verdictOn(type: string, action: string, keyType: string): Verdict | undefined {
  switch (type) {
    case "ThrottlingException":
      return THROTTLED;
    case "AccessDeniedException":
      return {
        what: `denied kms:${action}`,
        fix: `Allow kms:${action} on the key, for the identity that AWS_ACCESS_KEY_ID belongs to.`,
      };
    case "UnrecognizedClientException":
    case "InvalidClientTokenId":
    case "InvalidSignatureException":
    case "IncompleteSignature":
    case "IncompleteSignatureException":
    case "ExpiredTokenException":
      return {
        what: "denied the keeper's credentials",
        fix: "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY again, and AWS_SESSION_TOKEN if they are temporary.",
      };
    case "NotFoundException":
    case "InvalidArnException":
      return { what: "has no such key", fix: "Correct the ARN in aws_kms." };
    case "DisabledException":
    case "KMSInvalidStateException":
      return { what: "has the key out of use", fix: "Enable the key, or cancel its deletion." };
    case "InvalidKeyUsageException":
    case "UnsupportedOperationException":
    case "ValidationException":
      return { what: "cannot use the key for this", fix: `Use a SIGN_VERIFY key of type ${keyType}.` };
    default:
      return undefined;
  }
}
