// Who signs a command's transactions: the key in CREATOR_KEY, or else the keeper's own.
import { encodeAddress, type TransactionSigner } from "algosdk";
import type { LocalAccount } from "viem";
import { AlgorandSigner, openAlgorandKey } from "../../keeper/chains/algorand/key.ts";
import { evmAccount, evmAddressOf, openEvmKey } from "../../keeper/chains/evm/key.ts";
import type { KmsKey } from "../../keeper/chains/keys/key.ts";
import { readAlgorandAddress, readMnemonic } from "../../keeper/config/algorand/values.ts";
import { readPrivateKey } from "../../keeper/config/evm/values.ts";
import { url } from "../../keeper/config/fields.ts";
import {
  missingCredential,
  readArn,
  readKeyVersion,
  secretsOfKms,
  withCredentials,
} from "../../keeper/config/kms.ts";
import type { AlgorandConfig, EvmConfig, Variables } from "../../keeper/config/types.ts";
import { readVariable } from "../../keeper/config/variables.ts";
import { BadInput, within } from "../../keeper/core/bad-input.ts";
import { KEY_CONTEXT } from "./key-context.ts";
import type { ConfigOptions } from "./options.ts";
import { hideSecrets, printWarning } from "./output.ts";
import { readVariables } from "./variables.ts";

/** A secret, the ARN of a key in AWS KMS, or the name of a key version in Google Cloud KMS. */
const CREATOR_KEY = "CREATOR_KEY";
/** The `endpoint` of the KMS that holds CREATOR_KEY. */
const CREATOR_KMS_ENDPOINT = "CREATOR_KMS_ENDPOINT";
/** The Algorand account that was rekeyed to CREATOR_KEY. */
const CREATOR_ADDRESS = "CREATOR_ADDRESS";

export interface AlgorandAccount {
  sender: string;
  /** The key's own address. It can sign only if the chain names it as the sender's authorizer. */
  authorizer: string;
  signer: TransactionSigner;
}

export async function evmCreator(options: ConfigOptions, network: EvmConfig): Promise<LocalAccount> {
  const given = creatorKey(readVariables(options), readPrivateKey);
  const key = openEvmKey(given ?? borrowedKey(network));
  const address = (!given && network.address) || evmAddressOf(await key.publicKey(KEY_CONTEXT));
  return evmAccount(key, address, KEY_CONTEXT);
}

export async function algorandCreator(
  options: ConfigOptions,
  network: AlgorandConfig,
): Promise<AlgorandAccount> {
  const variables = readVariables(options);
  const given = creatorKey(variables, readMnemonic);
  if (!given) return algorandAccount(borrowedKey(network), network.address);
  const address = readVariable(variables, CREATOR_ADDRESS);
  return algorandAccount(given, address && within(CREATOR_ADDRESS, () => readAlgorandAddress(address)));
}

/** The keeper's own account, for what only it can do. */
export async function algorandKeeper({ name, key, address }: AlgorandConfig): Promise<AlgorandAccount> {
  if (!key) throw new BadInput(`this needs the keeper's own key, and ${name} has none`);
  return algorandAccount(key, address);
}

async function algorandAccount(settings: Uint8Array | KmsKey, address?: string): Promise<AlgorandAccount> {
  const key = openAlgorandKey(settings);
  const authorizer = encodeAddress(await key.publicKey(KEY_CONTEXT));
  const { transactionSigner } = new AlgorandSigner(key, authorizer, KEY_CONTEXT);
  return { sender: address || authorizer, authorizer, signer: transactionSigner };
}

function creatorKey<Secret>(variables: Variables, read: (secret: string) => Secret) {
  const text = readVariable(variables, CREATOR_KEY);
  if (!text) return undefined;
  if (/^(arn:|projects\/)/.test(text)) return kmsKey(text, variables);
  hideSecrets([text]);
  return within(CREATOR_KEY, () => read(text));
}

function kmsKey(text: string, variables: Variables): KmsKey {
  const name = within(CREATOR_KEY, () => (text.startsWith("arn:") ? readArn(text) : readKeyVersion(text)));
  const missing = missingCredential(name, variables);
  if (missing) throw new BadInput(`${CREATOR_KEY} is in a KMS, and ${missing} is not set`);
  const endpoint = url.safeParse(readVariable(variables, CREATOR_KMS_ENDPOINT) || name.endpoint);
  if (!endpoint.success) throw new BadInput(`${CREATOR_KMS_ENDPOINT}: ${endpoint.error.issues[0]?.message}`);
  const key = withCredentials({ ...name, endpoint: endpoint.data }, variables);
  hideSecrets(secretsOfKms(key));
  return key;
}

function borrowedKey<Key>({ name, key }: { name: string; key?: Key }): Key {
  if (!key) throw new BadInput(`there is no key to sign with on ${name}. Set ${CREATOR_KEY}`);
  printWarning(
    `${CREATOR_KEY} is not set, so this signs with the keeper's own key. Whoever gets that hot key also gets what it owns here`,
  );
  return key;
}
