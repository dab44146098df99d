import type { Random } from "./random.ts";
import type { NodeReply, NodeRequest, World } from "./world.ts";

export const KMS_URL = "http://kms.test/";
export const KMS_CREDENTIALS = {
  AWS_ACCESS_KEY_ID: "s3cret-access-key-id",
  AWS_SECRET_ACCESS_KEY: "s3cret-access-key",
  AWS_SESSION_TOKEN: "s3cret-session-token",
};
export const KMS_REFUSALS = ["AccessDeniedException", "ThrottlingException", "KMSInternalException"];
export const WRONG_KEY = "signs with another key";

export function arnOf(key: number) {
  return `arn:aws:kms:us-east-1:111122223333:key/${key}`;
}

/** AWS KMS's `Sign`, with each of the world's keys. `lie` is one of its refusals, or `WRONG_KEY`. */
export function answerAsKms(
  { body }: NodeRequest,
  lie: string | undefined,
  world: World,
  random: Random,
): NodeReply {
  if (KMS_REFUSALS.includes(lie)) {
    const message = `Refused for the session ${KMS_CREDENTIALS.AWS_SESSION_TOKEN}`;
    return {
      status: lie === "KMSInternalException" ? 500 : 400,
      body: JSON.stringify({ __type: lie, message }),
    };
  }
  const { KeyId, Message } = JSON.parse(String(body));
  const key = Number(KeyId.at(-1)) + Number(lie === WRONG_KEY);
  const signature = world.sign(key % world.keys.length, Buffer.from(Message, "base64"), random);
  return {
    status: 200,
    body: JSON.stringify({ KeyId, Signature: Buffer.from(signature).toString("base64") }),
  };
}
