import { encodeAddress } from "algosdk";
import type { Address } from "viem";
import { AlgorandSigner } from "../../keeper/chains/algorand/key.ts";
import { Algod } from "../../keeper/chains/algorand/node/algod.ts";
import { evmAccount, evmAddressOf } from "../../keeper/chains/evm/key.ts";
import { isKms, type KeySigner, type KmsKey, TEST_MESSAGE } from "../../keeper/chains/keys/key.ts";
import { openKms } from "../../keeper/chains/keys/kms.ts";
import { fillInDocument, parseDocument } from "../../keeper/config/document.ts";
import { signersIn } from "../../keeper/config/key.ts";
import { kmsTable, missingCredential, secretsOfKms, withCredentials } from "../../keeper/config/kms.ts";
import type { NetworkConfig } from "../../keeper/config/types.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { SignerFault } from "../../keeper/core/errors.ts";
import { readConfigSource } from "../support/config.ts";
import { KEY_CONTEXT } from "../support/key-context.ts";
import type { ConfigOptions } from "../support/options.ts";
import { hideSecrets } from "../support/output.ts";
import { type Finding, fail, ok, unanswered, warn } from "./finding.ts";
import type { Probe } from "./probe.ts";

const CHAINS = {
  evm: {
    curve: "secp256k1",
    addressOf: evmAddressOf,
    signTest: (key: KeySigner, address: string) =>
      evmAccount(key, address as Address, KEY_CONTEXT).signMessage({ message: TEST_MESSAGE }),
  },
  algorand: {
    curve: "Ed25519",
    addressOf: encodeAddress,
    signTest: (key: KeySigner, address: string) =>
      new AlgorandSigner(key, address, KEY_CONTEXT).signTestMessage(),
  },
} as const;

/** `probe` is undefined when no node can be used. */
export async function examineKey(network: NetworkConfig, probe?: Probe): Promise<Finding[]> {
  const { key, address, missingSecret, watchOnly } = network;
  if (missingSecret) {
    const fix = `Put it in .dev.vars or the environment, and on Cloudflare run \`wrangler secret put ${missingSecret}\`.`;
    return [fail("key", `The secret ${missingSecret} is not set, so nothing would be executed.`, fix)];
  }
  if (watchOnly) return [ok("key", "It watches, and needs none.")];
  const signs = ok("key", `It signs as ${address}. That is the address to fund, and to authorise.`);
  if (!isKms(key)) return [signs];
  const findings = await examineKms(network, key, probe).catch(unanswered("key"));
  return findings.some(({ status }) => status === "fail") ? findings : [signs, ...findings];
}

/** Tries both permissions. The keeper needs only the one to sign. */
async function examineKms(network: NetworkConfig, settings: KmsKey, probe?: Probe): Promise<Finding[]> {
  const { address = "" } = network;
  const { curve, addressOf, signTest } = CHAINS[network.chain];
  const key = openKms(settings, curve);
  const authorizer = await authorizerOf(network, probe);
  const own = await key.publicKey(KEY_CONTEXT).then(addressOf, asFault);
  const signature = await signTest(key, typeof own === "string" ? own : (authorizer ?? address)).catch(
    asFault,
  );

  const findings = signature instanceof SignerFault ? [fail("key", signature.message, signature.fix)] : [];
  if (own instanceof SignerFault) {
    if (own.fix === findings[0]?.fix) return findings;
    const text = `The keeper can do without the public key, but doctor and the creators' commands read it. ${own.message}`;
    return [...findings, warn("key", text, own.fix)];
  }
  if (own === (authorizer ?? own)) {
    return findings.length > 0
      ? findings
      : [ok("key", `${key.name} holds the key of ${own}, and signed a test.`)];
  }
  const text = `${key.name} holds the key of ${own}, which cannot sign for ${address}.`;
  const orRekey = network.chain === "algorand" ? `, or rekey ${address} to that address` : "";
  return [fail("key", text, `Write address = "${own}"${orRekey}.`), ...findings];
}

/** The address whose key must sign. On Algorand only a node knows it, because an account can be rekeyed. */
async function authorizerOf(network: NetworkConfig, probe?: Probe): Promise<string | undefined> {
  const { address = "" } = network;
  if (network.chain === "evm") return address;
  return probe?.inPass(async (_pass, context) => {
    const algod = new Algod({ ...network, rpc: probe.network.rpc }, context);
    return (await algod.account(address)).rekeyedTo ?? address;
  });
}

/** A config does not load while a key in a KMS lacks its `address`, so this reads such keys from the document. */
export async function findMissingAddresses(options: ConfigOptions, faultyKeys: string[]): Promise<Finding[]> {
  if (!faultyKeys.some((key) => key.endsWith(".address"))) return [];
  const { source, variables } = readConfigSource(options);
  const document = fillInDocument(parseDocument(source.toml), variables) as Record<string, unknown>;
  const findings = signersIn(document).map(async ({ place, chain, table }) => {
    const name = kmsTable.safeParse(table.key).data;
    if (!name || table.address !== undefined || (chain !== "evm" && chain !== "algorand")) return [];
    const missing = missingCredential(name, variables);
    if (missing) return [fail("key", `The secret ${missing} is not set.`, "Set it, and run doctor again.")];
    try {
      const settings = withCredentials(name, variables);
      hideSecrets(secretsOfKms(settings));
      const { curve, addressOf } = CHAINS[chain];
      const address = addressOf(await openKms(settings, curve).publicKey(KEY_CONTEXT));
      return [fail("key", `It is the key of ${address}.`, `Write address = "${address}" under [${place}].`)];
    } catch (error) {
      if (error instanceof BadInput)
        return [fail("key", error.message, "Correct that, and run doctor again.")];
      const { message, fix } = asFault(error);
      return [fail("key", message, fix)];
    }
  });
  return (await Promise.all(findings)).flat();
}

function asFault(error: unknown): SignerFault {
  if (error instanceof SignerFault) return error;
  throw error;
}
