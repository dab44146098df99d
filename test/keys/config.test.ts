import { expect, test } from "vitest";
import { MockAwsKms } from "../../devnet/kms/aws.ts";
import { MockGoogleKms } from "../../devnet/kms/google.ts";
import { parseEnvFile } from "../../keeper/config/env-file.ts";
import { loadConfig, variablesUsed } from "../../keeper/config/load.ts";
import { ALGORAND, EVM, MNEMONIC, OTHER_ACCOUNT, PRIVATE_KEY } from "../config/samples.ts";
import { expectNoSecret } from "./support.ts";

const [aws, google] = [new MockAwsKms(), new MockGoogleKms()];
const VARIABLES = { ...aws.variables, ...google.variables };
const ARN = "arn:aws:kms:eu-west-2:111122223333:alias/keeper";
const VERSION = "projects/p/locations/global/keyRings/r/cryptoKeys/k/cryptoKeyVersions/1";
const ADDRESS = "0x000000000000000000000000000000000000dEaD";

const withKey = (key, more = `address = "${ADDRESS}"`) =>
  `${EVM.replace(/key = .*/, () => `key = ${key}`)}${more}\n`;
const [IN_AWS, IN_GOOGLE] = [withKey(aws.toml(ARN)), withKey(google.toml(VERSION))];
const network = (toml, variables = {}) => loadConfig(toml, { ...VARIABLES, ...variables }).networks[0];
const keyFile = (changes) => ({
  GOOGLE_CREDENTIALS: JSON.stringify({ ...JSON.parse(VARIABLES.GOOGLE_CREDENTIALS), ...changes }),
});

// Loading a config makes no request, so these endpoints are only compared.
test.each([
  [`{ aws_kms = "${ARN}" }`, "https://kms.eu-west-2.amazonaws.com"],
  ['{ aws_kms = "arn:aws-cn:kms:cn-north-1:111122223333:key/a" }', "https://kms.cn-north-1.amazonaws.com.cn"],
  [`{ gcp_kms = " ${VERSION} " }`, "https://cloudkms.googleapis.com"],
  [`{ aws_kms = "\${ARN}", endpoint = "\${ENDPOINT}" }`, aws.url],
])("%s is served at %s", (key, endpoint) => {
  expect(network(withKey(key), { ARN, ENDPOINT: aws.url })).toMatchObject({
    key: { endpoint },
    address: ADDRESS,
    watchOnly: false,
  });
});

test.each([
  [IN_AWS, "AWS_ACCESS_KEY_ID"],
  [IN_AWS, "AWS_SECRET_ACCESS_KEY"],
  [IN_GOOGLE, "GOOGLE_CREDENTIALS"],
])("without a credential the network has no key, and names the variable: %#", (toml, name) => {
  const { key, watchOnly, missingSecret } = network(toml, { [name]: "" });
  expect([key, watchOnly, missingSecret]).toEqual([undefined, true, name]);
});

test("a process hands its Worker only the credentials that the config needs, a signer's included", () => {
  expect(variablesUsed(EVM, {}).join()).not.toMatch(/AWS|GOOGLE/);
  expect(variablesUsed(IN_AWS, {})).toEqual(expect.arrayContaining(Object.keys(aws.variables)));
  const toml = `${EVM}[networks.base.signers.cold]\nkey = ${google.toml(VERSION)}\naddress = "${ADDRESS}"`;
  expect(variablesUsed(toml, {})).toContain("GOOGLE_CREDENTIALS");
  expect(loadConfig(toml, { ...VARIABLES, EVM_PRIVATE_KEY: PRIVATE_KEY }).networks[1].key.version).toBe(
    VERSION,
  );
});

test("every credential is redacted", () => {
  expect(loadConfig(IN_AWS, VARIABLES).secrets).toEqual(expect.arrayContaining(aws.secrets));
  expect(loadConfig(IN_GOOGLE, VARIABLES).secrets).toEqual(expect.arrayContaining(google.secrets));
});

test.each([
  ["on one line", keyFile({}).GOOGLE_CREDENTIALS],
  ["in single quotes, with CRLF", `'${VARIABLES.GOOGLE_CREDENTIALS.replaceAll("\n", "\r\n")}'`],
])("Google's key file loads from an env file, %s", (_how, value) => {
  const { key } = network(IN_GOOGLE, parseEnvFile(`\uFEFFGOOGLE_CREDENTIALS=${value}\n`));
  expect(key).toEqual(network(IN_GOOGLE).key);
});

test("address beside a secret is the rekeyed account on Algorand, and is ignored on an EVM chain", () => {
  const secrets = { KEEPER_MNEMONIC: MNEMONIC, EVM_PRIVATE_KEY: PRIVATE_KEY };
  expect(network(`${ALGORAND}address = "${OTHER_ACCOUNT}"`, secrets).address).toBe(OTHER_ACCOUNT);
  expect(network(`${EVM}address = "${ADDRESS}"`, secrets).address).toBe(network(EVM, secrets).address);
});

test.each([
  [withKey(aws.toml(ARN), ""), {}, "networks.base.address: a key in a KMS needs the address"],
  [withKey(`"${ARN}"`), {}, 'networks.base.key: write key = { aws_kms = "arn:…" }'],
  [withKey("{}"), {}, "networks.base.key: write exactly one of aws_kms and gcp_kms"],
  [withKey(`{ aws_kms = "${ARN}", gcp_kms = "${VERSION}" }`), {}, "exactly one"],
  [withKey(`{ aws_ksm = "${ARN}" }`), {}, "networks.base.key.aws_ksm: unknown key. Did you mean aws_kms?"],
  [withKey(aws.toml(aws.secrets[1])), {}, "networks.base.key.aws_kms: write the whole ARN"],
  [withKey(google.toml(VERSION.replace("/cryptoKeyVersions/1", ""))), {}, "the name of one version"],
  [`${IN_AWS}request_budget = 24`, {}, "networks.base.request_budget: each signature"],
  [`${IN_AWS}sweep = { to = "${ADDRESS}", every = "1d" }`, {}, "the keeper's own address"],
  [IN_AWS + IN_GOOGLE.replace("base", "twin"), {}, "networks.twin.key: networks.base uses the same key"],
  [
    IN_AWS,
    { AWS_SESSION_TOKEN: `${aws.secrets[2]}\nmore` },
    "the secret AWS_SESSION_TOKEN: it holds a space",
  ],
  [IN_GOOGLE, { GOOGLE_CREDENTIALS: "./key.json" }, "the contents of the key file, and not its path"],
  [IN_GOOGLE, { GOOGLE_CREDENTIALS: VARIABLES.GOOGLE_CREDENTIALS.slice(0, 900) }, "it is not JSON"],
  [IN_GOOGLE, keyFile({ type: "external_account" }), "its type is missing or wrong"],
  [IN_GOOGLE, keyFile({ private_key: google.secrets.join("\n") }), "its private_key is missing or wrong"],
])("a mistake is named, and no credential is quoted: %#", (toml, variables, words) => {
  let message = "";
  try {
    network(toml, variables);
  } catch (error) {
    message = error.message;
  }
  expect(message).toContain(words);
  expectNoSecret([...aws.secrets, ...google.secrets], message);
});
