// A network's `key`: the name of a secret, or of a key in a KMS.
import { z } from "zod";
import type { KmsKey } from "../chains/keys/key.ts";
import { BadInput, within } from "../core/bad-input.ts";
import { type Document, isTable } from "./document.ts";
import { attempt, refuse } from "./fields.ts";
import { KMS_VARIABLES, type KmsName, kmsTable, missingCredential, withCredentials } from "./kms.ts";
import { placeOf } from "./signers.ts";
import type { Variables } from "./types.ts";
import { readVariable, referenceTo, soleNameIn } from "./variables.ts";

/** Gives the name of the secret, or of the key in a KMS. */
export const keyField = z
  .unknown()
  .meta({ ...z.toJSONSchema(kmsTable, { io: "input" }), $schema: undefined, type: ["string", "object"] })
  .nonoptional()
  .transform((value, context): string | KmsName => {
    if (!isTable(value)) return attempt(context, [], () => readSecretName(value));
    const { data, error } = kmsTable.safeParse(value);
    context.issues.push(...((error?.issues ?? []) as z.core.$ZodRawIssue[]));
    return data ?? z.NEVER;
  });

function readSecretName(value: unknown): string {
  const name = typeof value === "string" && soleNameIn(value);
  if (name) return name;
  const service = /^(arn:|projects\/)/.exec(String(value))?.[1];
  if (service)
    throw new BadInput(`write key = { ${service === "arn:" ? "aws_kms" : "gcp_kms"} = "${service}…" }`);
  throw new BadInput(
    `a key never goes in this file. Write key = "${referenceTo("KEEPER_KEY")}" and set that secret. If the file was shared or committed, move the funds to a new key`,
  );
}

export interface KeyRules<Secret, Address> {
  read(secret: string): Secret;
  /** The account that the secret signs for, given the `address` that is written beside it. */
  accountOf(secret: Secret, written: Address | undefined): Address;
}

interface WrittenSigner<Address> {
  key?: string | KmsName;
  address?: Address;
  watch_only?: boolean;
  sweep?: { to: string };
}

interface SignerSettings<Secret, Address> {
  watchOnly: boolean;
  key?: Secret | KmsKey;
  address?: Address;
  missingSecret?: string;
}

/** A key and the account that it signs for, or the reason that there is no key. */
export function readSigner<Secret, Address>(
  { key: name, address, sweep, watch_only: watchOnly }: WrittenSigner<Address>,
  { variables }: { variables: Variables },
  rules: KeyRules<Secret, Address>,
  context: z.RefinementCtx,
): SignerSettings<Secret, Address> {
  if (watchOnly) return { watchOnly, address };
  if (!name) {
    const fix = `Add key = "${referenceTo("KEEPER_KEY")}", or watch_only = true`;
    return refuse(context, ["key"], `missing. ${fix}`);
  }
  const signer = attempt(context, ["key"], (): SignerSettings<Secret, Address> => {
    if (typeof name === "string") return readSecret(name, address, variables, rules);
    if (!address) return refuse(context, ["address"], NO_ADDRESS);
    const missingSecret = missingCredential(name, variables);
    if (missingSecret) return { watchOnly: true, address, missingSecret };
    return { watchOnly: false, key: withCredentials(name, variables), address };
  });
  if (signer.key && sweep?.to === signer.address) {
    refuse(context, ["sweep", "to"], "this is the keeper's own address. Sweep to another account");
  }
  return signer;
}

const NO_ADDRESS =
  "a key in a KMS needs the address that it signs for. Add it: `edgekeeper doctor` reads it from the key";

function readSecret<Secret, Address>(
  name: string,
  address: Address | undefined,
  variables: Variables,
  rules: KeyRules<Secret, Address>,
): SignerSettings<Secret, Address> {
  const secret = readVariable(variables, name);
  if (!secret) return { watchOnly: true, address, missingSecret: name };
  const key = within(`the secret ${name}`, () => rules.read(secret));
  return { watchOnly: false, key, address: rules.accountOf(key, address) };
}

/** Each table that may have a `key`, in a document that has not been checked. */
export function signersIn(document: Document): { place: string; chain: string; table: Document }[] {
  return namedTables(document.networks).flatMap(([name, network]) => {
    const chain = String(network.chain).trim().toLowerCase();
    const signers = [[undefined, network] as const, ...namedTables(network.signers)];
    return signers.map(([signer, table]) => ({ place: placeOf({ name, signer }), chain, table }));
  });
}

function namedTables(tables: unknown): [name: string, table: Document][] {
  return Object.entries(isTable(tables) ? tables : {}).filter((entry): entry is [string, Document] =>
    isTable(entry[1]),
  );
}

/** The variables that hold the credentials for the document's keys. The document itself does not name them. */
export function credentialsNeededBy(document: Document): string[] {
  const keys = signersIn(document).map(({ table }) => table.key);
  return Object.entries(KMS_VARIABLES)
    .filter(([service]) => keys.some((key) => isTable(key) && service in key))
    .flatMap(([, { required, optional }]) => [...required, ...optional]);
}
