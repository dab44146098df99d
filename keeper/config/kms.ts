// A key in a KMS: its name, and the credentials to use it with. These come only from variables.
import { createPrivateKey } from "node:crypto";
import { z } from "zod";
import type { AwsKey, GoogleKey, KmsKey, ServiceAccount } from "../chains/keys/key.ts";
import { BadInput, within } from "../core/bad-input.ts";
import { refuse, table, textField, url } from "./fields.ts";
import type { Variables } from "./types.ts";
import { readVariable } from "./variables.ts";

/** A key as the config names it. */
export type KmsName = Omit<AwsKey, "credentials"> | Omit<GoogleKey, "credentials">;

export const KMS_VARIABLES = {
  aws_kms: { required: ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], optional: ["AWS_SESSION_TOKEN"] },
  gcp_kms: { required: ["GOOGLE_CREDENTIALS"], optional: [] },
};

const ARN = /^arn:(aws|aws-cn|aws-us-gov):kms:([a-z\d-]+):\d{12}:(?:key|alias)\/[\w/-]+$/;
const KEY_VERSION =
  /^projects\/\w[\w.:-]*\/locations\/[\w-]+\/keyRings\/[\w-]+\/cryptoKeys\/[\w-]+\/cryptoKeyVersions\/\d+$/;

export const kmsTable = table({
  aws_kms: textField(readArn).describe("The ARN of a key in AWS KMS, or of its alias.").optional(),
  gcp_kms: textField(readKeyVersion).describe("The name of a key version in Google Cloud KMS.").optional(),
  endpoint: url.describe("The service's URL, if it is not the usual one.").optional(),
}).transform(({ aws_kms: aws, gcp_kms: google, endpoint }, context): KmsName => {
  const name = aws ?? google;
  if (!name || (aws && google)) return refuse(context, [], "write exactly one of aws_kms and gcp_kms");
  return { ...name, endpoint: endpoint ?? name.endpoint };
});

/** No error here quotes the value, which could be a pasted secret. */
export function readArn(arn: string): KmsName {
  const [, partition, region] = ARN.exec(arn) ?? [];
  if (!region) {
    throw new BadInput('write the whole ARN, as in "arn:aws:kms:us-east-1:111122223333:key/1234abcd-…"');
  }
  const domain = partition === "aws-cn" ? "amazonaws.com.cn" : "amazonaws.com";
  return { service: "aws_kms", arn, region, endpoint: `https://kms.${region}.${domain}` };
}

export function readKeyVersion(version: string): KmsName {
  if (KEY_VERSION.test(version))
    return { service: "gcp_kms", version, endpoint: "https://cloudkms.googleapis.com" };
  throw new BadInput(
    'write the name of one version, as in "projects/P/locations/L/keyRings/R/cryptoKeys/K/cryptoKeyVersions/1"',
  );
}

export function missingCredential({ service }: KmsName, variables: Variables): string | undefined {
  return KMS_VARIABLES[service].required.find((name) => !readVariable(variables, name));
}

export function withCredentials(key: KmsName, variables: Variables): KmsKey {
  const read = <Value>(name: string, parse: (secret: string) => Value) =>
    within(`the secret ${name}`, () => parse(readVariable(variables, name) ?? ""));
  if (key.service === "gcp_kms")
    return { ...key, credentials: read("GOOGLE_CREDENTIALS", readServiceAccount) };
  const credentials = {
    accessKeyId: read("AWS_ACCESS_KEY_ID", readWord),
    secretAccessKey: read("AWS_SECRET_ACCESS_KEY", readWord),
    sessionToken: read("AWS_SESSION_TOKEN", readWord) || undefined,
  };
  return { ...key, credentials };
}

/** Every text to redact. A private key is listed line by line, since its line breaks can be written in many ways. */
export function secretsOfKms({ service, credentials }: KmsKey): string[] {
  if (service === "aws_kms") return Object.values(credentials).flatMap((secret) => secret ?? []);
  return credentials.privateKey.split(/\s*\n/).filter((line) => !line.startsWith("-----"));
}

function readWord(secret: string): string {
  if (/^[\x21-\x7e]*$/.test(secret)) return secret;
  throw new BadInput("it holds a space, a line break or a character that is not ASCII. Copy it again");
}

const keyFile = z.object({
  type: z.literal("service_account"),
  client_email: z.string().min(1),
  private_key: z.string().refine(isRsaKey),
  private_key_id: z.string().optional(),
  token_uri: url,
});

/** Only a service account's key is taken. Google's other kinds of file send the keeper elsewhere for credentials. */
function readServiceAccount(secret: string): ServiceAccount {
  const file = keyFile.safeParse(parseKeyFile(secret));
  if (!file.success) {
    const field = String(file.error.issues[0]?.path[0] ?? "type");
    throw new BadInput(`it is not a service account's key file: its ${field} is missing or wrong`);
  }
  const {
    client_email: email,
    private_key: pem,
    private_key_id: privateKeyId,
    token_uri: tokenUrl,
  } = file.data;
  return { email, privateKey: pem.trim(), privateKeyId, tokenUrl };
}

/** The parser's own message would quote the secret. */
function parseKeyFile(secret: string): unknown {
  try {
    return JSON.parse(secret);
  } catch {
    throw new BadInput(
      "it is not JSON. Set it to the contents of the key file, and not its path. In an env file, put them in single quotes",
    );
  }
}

function isRsaKey(pem: string): boolean {
  try {
    const isPkcs8 = pem.trim().startsWith("-----BEGIN PRIVATE KEY-----");
    return isPkcs8 && createPrivateKey(pem).asymmetricKeyType === "rsa";
  } catch {
    return false;
  }
}
