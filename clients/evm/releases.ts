// Whether a registry runs the code of one of this project's releases. A registry is a chain of modules, and each
// module's code holds the address of the next, so the chain can be followed from the deployed code alone.
import {
  type Address,
  concat,
  getAddress,
  getContractAddress,
  type Hex,
  isAddressEqual,
  keccak256,
  pad,
  zeroAddress,
} from "viem";
import * as current from "../../contracts/evm/artifacts/registry-bytecode.ts";
import { type Problem, problem } from "../problem.ts";
import type { Registry } from "./registry.ts";

/** Deployed code, as its hash without the one address that it holds, and the offsets of that address in its hex. */
interface Fingerprint {
  hash: Hex;
  linkAt: number[];
}

interface Release {
  number: number;
  /** From the registry itself to the last module. */
  modules: Fingerprint[];
  executor: Fingerprint;
  faults: string[];
}

const WORD_DIGITS = 64;
const EMPTY_WORD = "0".repeat(WORD_DIGITS);
/** The creation code of an ERC-1167 clone, on either side of its template's address. */
const CLONE = ["0x3d602d80600a3d3981f3363d3d373d3d3d363d73", "0x5af43d82803e903d91602b57fd5bf3"] as const;

const FIRST_RELEASE: Release = {
  number: 1,
  modules: [
    { hash: "0x95d1459415e66582cea26ca25f01c92f5c69e24db60434608831e51d2bc0dc57", linkAt: [9494] },
    { hash: "0x38bcfd3c85fe83b3005835c907c3fdbe9cdc82a628208745f8d7963fcae89500", linkAt: [11864] },
    { hash: "0xdb608cfcfef9b6fd3d4dc0ddb898d6e4a5f1cd7900ebd3a9c58484dc54ed11a1", linkAt: [16568] },
    { hash: "0x6fe832dc715a031f13a5f705efce1e04b535d309aecd07d1380fc60a1403eb97", linkAt: [12906] },
    { hash: "0x1b82d9b129e6c2d990dd06b1494eef55129ccf99b16162eadf4bd2e21f72ce32", linkAt: [13624] },
    { hash: "0x71ecdc2513bdb3be4e40fc03d80df9fffd073d0b0c74b191222c97017b12285e", linkAt: [19258] },
    { hash: "0x37a27273b0614749ac1431009d9615f0ef3d823536573ce3aff923263763a73c", linkAt: [] },
  ],
  executor: {
    hash: "0x7a442ff5ccc0a9249ae2292afff2c9dd598866ec80ae52fd5a9340c8c2430af6",
    linkAt: [334, 1496, 1820, 2618],
  },
  faults: [
    "a stranger can raise a cycle's fee for almost nothing, which drops every task whose fee cap is under a full registry's fee",
    "a stranger can fill it for good with tiny tasks, almost free",
    "with over about 2,200 tasks, a transition can never finish, and deposits are locked for good",
    "its default fees do not pay a keeper for turning cycles",
    "its owner can raise prices or shorten cycles without notice, and so drain an allowance in minutes",
    "a contract can farm its cycle rewards, by processing one task at a time",
    "its fee estimate ignores a config that waits for the next cycle",
  ],
};

function currentRelease(): Release {
  const modules = [
    current.automationRegistryBytecode,
    current.cycleModuleBytecode,
    current.keeperViewModuleBytecode,
    current.removalModuleBytecode,
    current.registrationModuleBytecode,
    current.updateModuleBytecode,
    current.adminModuleBytecode,
    current.viewModuleBytecode,
  ];
  return { number: 2, ...fingerprintsOf(modules), faults: [] };
}

export interface Verification {
  /** Undefined if any part differs from every release. */
  release?: number;
  /** What is known to be wrong with that release. Nothing in a registry can be upgraded. */
  faults: string[];
}

export async function verifyRegistry(registry: Registry): Promise<Verification> {
  for (const release of [currentRelease(), FIRST_RELEASE]) {
    if ((await hasModules(registry, release)) && (await hasExecutor(registry, release)))
      return { release: release.number, faults: release.faults };
  }
  return { faults: [] };
}

export function warningOf({ release, faults }: Verification): Problem | undefined {
  if (release === undefined) {
    return problem(
      "UnknownCode",
      "the registry's code is not that of any release known here, so it may do anything with what you approve and prepay",
    );
  }
  if (faults.length === 0) return undefined;
  return problem(
    "OldRelease",
    `the registry is of release ${release}, which has ${faults.length} known faults`,
  );
}

async function hasModules({ client, address }: Registry, { modules }: Release): Promise<boolean> {
  let next: Address | undefined = address;
  for (const fingerprint of modules)
    next = next && linkIn(await client.getCode({ address: next }), fingerprint);
  return next !== undefined;
}

/** The executors' template is named in storage, where a forged constructor could have put another. */
async function hasExecutor({ client, address, read }: Registry, { executor }: Release): Promise<boolean> {
  const template = getContractAddress({ from: address, nonce: 1n });
  const bytecode = concat([CLONE[0], template, CLONE[1]]);
  const clone = getContractAddress({ opcode: "CREATE2", from: address, salt: pad(address), bytecode });
  const [code, used] = await Promise.all([client.getCode({ address: template }), read.executorOf([address])]);
  return isAddressEqual(used, clone) && linkIn(code, executor) === address;
}

/** The address that the code holds, or the zero address if it should hold none. Undefined if the code differs. */
function linkIn(code: Hex | undefined, { hash, linkAt }: Fingerprint): Address | undefined {
  if (!code) return undefined;
  const words = new Set(linkAt.map((at) => code.slice(at, at + WORD_DIGITS)));
  const blank = linkAt.reduce<string>(
    (rest, at) => rest.slice(0, at) + EMPTY_WORD + rest.slice(at + WORD_DIGITS),
    code,
  );
  if (words.size > 1 || keccak256(blank as Hex) !== hash) return undefined;
  const [word] = words;
  return word ? getAddress(`0x${word.slice(-40)}`) : zeroAddress;
}

/** Takes each module's creation code. The registry's own comes first, and ends with the executor's. */
export function fingerprintsOf(creations: Hex[]): Pick<Release, "modules" | "executor"> {
  const parts = creations.map(splitCreation);
  return {
    modules: parts.map(({ fingerprint }) => fingerprint),
    executor: splitCreation(parts[0]?.rest ?? "0x").fingerprint,
  };
}

function splitCreation(creation: Hex): { fingerprint: Fingerprint; rest: Hex } {
  // solc's constructors copy the code to deploy with PUSH2 size, SWAP1, DUP2, PUSH2 offset, DUP3, CODECOPY.
  const [, size = "0", offset = "0"] = /61(\w{4})908161(\w{4})8239/.exec(creation) ?? [];
  const start = 2 + 2 * Number.parseInt(offset, 16);
  const end = start + 2 * Number.parseInt(size, 16);
  const code: Hex = `0x${creation.slice(start, end)}`;
  // An immutable is a PUSH32 of zeros, which the constructor fills in.
  const linkAt = [...code.matchAll(/7f0{64}/g)].map(({ index }) => index + 2);
  return { fingerprint: { hash: keccak256(code), linkAt }, rest: `0x${creation.slice(end)}` };
}
