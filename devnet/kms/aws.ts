// Sign and GetPublicKey of AWS KMS, behind Signature Version 4.
import { Buffer } from "node:buffer";
import { createHash, createHmac } from "node:crypto";
import { type HeldKey, MockKms } from "./mock.ts";

const REGION = "eu-west-2";
const CREDENTIALS = {
  AWS_ACCESS_KEY_ID: "ASIAFORTESTSONLY0001",
  AWS_SECRET_ACCESS_KEY: "secret/access+key/for/tests/only/0123456",
  AWS_SESSION_TOKEN: `SessionToken/for+tests/${"only".repeat(100)}==`,
};
const AUTHORIZATION =
  /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=([\da-f]{64})$/;
const MAX_SKEW_MS = 5 * 60_000;
const MAX_MESSAGE_BYTES = 4_096;
const ALGORITHMS = { secp256k1: "ECDSA_SHA_256", Ed25519: "ED25519_SHA_512" };

export class MockAwsKms extends MockKms {
  readonly service = "aws_kms";

  get variables() {
    return CREDENTIALS;
  }

  get secrets() {
    return Object.values(CREDENTIALS);
  }

  async handle(request: Request): Promise<Response> {
    const body = await request.text();
    if (this.state === "down") return refuse("KMSInternalException", "An internal error occurred.", 500);
    if (this.state === "throttled") return refuse("ThrottlingException", "Rate exceeded");
    const refusal = this.#authenticate(request, body);
    if (refusal) return refusal;

    const action = request.headers.get("x-amz-target")?.replace("TrentService.", "");
    const isJson = request.headers.get("content-type") === "application/x-amz-json-1.1";
    if (!isJson || (action !== "Sign" && action !== "GetPublicKey"))
      return refuse("UnknownOperationException");
    const { KeyId, ...fields } = JSON.parse(body);
    const key = this.keys.get(KeyId);
    if (!key) return refuse("NotFoundException", `Key '${KeyId}' does not exist`);
    if (!this.permissions.has(action === "Sign" ? "sign" : "publicKey")) {
      const user = "arn:aws:iam::111122223333:user/keeper";
      return refuse("AccessDeniedException", `User: ${user} is not authorized to perform: kms:${action}`);
    }
    if (!key.isEnabled) return refuse("DisabledException", `${KeyId} is disabled.`);
    if (action === "Sign") return this.#sign(key, fields);
    const PublicKey = this.publicKeyOf(key).export({ format: "der", type: "spki" }).toString("base64");
    return Response.json({ KeyId, KeyUsage: "SIGN_VERIFY", PublicKey });
  }

  protected nameOf(index: number): string {
    return `arn:aws:kms:${REGION}:111122223333:key/00000000-0000-4000-8000-${String(index).padStart(12, "0")}`;
  }

  #sign(key: HeldKey, { Message = "", MessageType = "RAW", SigningAlgorithm = "" }): Response {
    const message = Buffer.from(Message, "base64");
    if (SigningAlgorithm !== ALGORITHMS[key.curve])
      return refuse(
        "InvalidKeyUsageException",
        `Algorithm ${SigningAlgorithm} is incompatible with the key.`,
      );
    const isDigest = MessageType === "DIGEST";
    if (
      message.length > MAX_MESSAGE_BYTES ||
      (isDigest && (key.curve === "Ed25519" || message.length !== 32))
    )
      return refuse("ValidationException", "The message does not fit its type or its algorithm.");
    const signed = key.curve === "secp256k1" && !isDigest ? sha256(message) : message;
    return Response.json({ Signature: this.sign(key, signed), SigningAlgorithm });
  }

  #authenticate({ method, url, headers }: Request, body: string): Response | undefined {
    const [, id, scope, names = "", signature] = AUTHORIZATION.exec(headers.get("authorization") ?? "") ?? [];
    if (id !== CREDENTIALS.AWS_ACCESS_KEY_ID || headers.get("x-amz-security-token") !== this.secrets[2])
      return refuse("UnrecognizedClientException", "The security token included in the request is invalid.");
    const time = headers.get("x-amz-date") ?? "";
    const timeMs = Date.parse(time.replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    if (!(Math.abs(timeMs - this.clock.nowMs()) <= MAX_SKEW_MS))
      return refuse("InvalidSignatureException", "Signature expired");

    const [{ host }, { pathname }] = [new URL(this.url), new URL(url)];
    const lines = names.split(";").map((name) => `${name}:${name === "host" ? host : headers.get(name)}`);
    const canonical = [method, pathname, "", ...lines, "", names, sha256(body).toString("hex")].join("\n");
    const steps = [time.slice(0, 8), REGION, "kms", "aws4_request"];
    const toSign = ["AWS4-HMAC-SHA256", time, steps.join("/"), sha256(canonical).toString("hex")].join("\n");
    const expected = [...steps, toSign].reduce(
      (key, text) => createHmac("sha256", key).update(text).digest(),
      Buffer.from(`AWS4${CREDENTIALS.AWS_SECRET_ACCESS_KEY}`),
    );
    if (scope === steps.join("/") && signature === expected.toString("hex")) return undefined;
    // AWS quotes the request that it expected, with the session token in it.
    return refuse(
      "InvalidSignatureException",
      `The signature does not match. Canonical String: ${canonical}`,
    );
  }
}

function refuse(type: string, message = "", status = 400): Response {
  return Response.json({ __type: type, message }, { status });
}

function sha256(data: string | Uint8Array): Buffer {
  return createHash("sha256").update(data).digest();
}
