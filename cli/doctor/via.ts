// Whether the contracts that jobs call through will act for the keeper, and what power that gives its key.
import { type Address, encodeFunctionData, isAddressEqual, stringify, zeroAddress } from "viem";
import { type KnownCall, knownCalls } from "../../keeper/chains/evm/jobs/known-calls.ts";
import { EvmNode } from "../../keeper/chains/evm/node/node.ts";
import { ethCall } from "../../keeper/chains/evm/node/queries.ts";
import { emptyMemory } from "../../keeper/chains/evm/simulation/chain-memory.ts";
import { GELATO_PROXY, nameOf, ROLES, SAFE } from "../../keeper/chains/evm/via/contracts.ts";
import { type Denial, denialIn, notEnabled, notOwner } from "../../keeper/chains/evm/via/denials.ts";
import { handWrittenModuleTargets } from "../../keeper/chains/evm/via/module-calls.ts";
import { mayMakeSeveralCalls, Routes, readAddress } from "../../keeper/chains/evm/via/routes.ts";
import { encodeThrough } from "../../keeper/chains/evm/via/wrap.ts";
import type { EvmJob, Via } from "../../keeper/config/types.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import type { Probe } from "./probe.ts";

const CHECK = "via";
const TRUE = /^0x0{63}1$/;

/** One `via`, and the jobs that have it. */
interface Subject {
  via: Via;
  jobs: EvmJob[];
  keeper: Address | undefined;
  node: EvmNode;
}

export async function examineVia(probe: Probe): Promise<Finding[]> {
  const { network } = probe;
  if (network.chain !== "evm") return [];
  const findings = network.jobs.flatMap(handWritten);
  for (const jobs of Map.groupBy(network.jobs, ({ via }) => stringify(via)).values()) {
    const via = jobs[0]?.via;
    if (!via) continue;
    const own = await probe.inPass(async ({ chain }, context) => {
      const subject = { via, jobs, keeper: chain.address as Address, node: new EvmNode(network, context) };
      const access = await examineAccess(subject);
      const isSound = access.every(({ status }) => status !== "fail");
      return isSound ? [...access, ...(await examineBatches(subject))] : access;
    });
    findings.push(...own, ...power(via));
  }
  return findings;
}

function handWritten(job: EvmJob): Finding[] {
  return [...new Set(handWrittenModuleTargets(job))].map((to) =>
    warn(
      `job ${job.name}`,
      `It spells out a module's call to ${to}. Its checks then see the keeper as the caller, and nothing rules out a delegatecall or limits the inner call.`,
      `Write the inner call as the job's own, with via = { safe = "${to}" }, or with roles and role for a Roles modifier.`,
    ),
  );
}

function power(via: Via): Finding[] {
  if (via.kind === "roles") return [];
  const [who, fix] =
    via.kind === "safe"
      ? ["A module's", "Put a Zodiac Roles modifier between them, and allow only the jobs' own calls."]
      : ["The owner's", "Where the targets can change their caller, move them to a Safe with Zodiac Roles."];
  return [warn(CHECK, `${who} key controls everything that ${nameOf(via)} holds or may do.`, fix)];
}

async function examineAccess(subject: Subject): Promise<Finding[]> {
  const { via, keeper } = subject;
  if (!keeper) return [];
  const denials = await denialsOf({ ...subject, keeper });
  if (!denials)
    return [fail(CHECK, `There is no such contract as ${nameOf(via)}.`, "Check via and the network.")];
  if (denials.length === 0) return [ok(CHECK, `The keeper may call through ${nameOf(via)}.`)];
  return denials.map(({ cause, fix }) => fail(CHECK, `${capitalised(cause)}.`, `${fix}.`));
}

/** Resolves to undefined if the address has no contract of that kind. */
async function denialsOf(subject: Subject & { keeper: Address }): Promise<Denial[] | undefined> {
  const { via, keeper, node, jobs } = subject;
  if (via.kind === "gelato_proxy") {
    const data = encodeFunctionData({ abi: GELATO_PROXY, functionName: "owner" });
    const [owner] = await node.all([readAddress(via.address, data)]);
    if (!owner) return undefined;
    return isAddressEqual(owner, keeper) ? [] : [notOwner(via, keeper)];
  }
  if (via.kind === "safe") return denialsOfSafe(subject, via.address, keeper);

  const [safe] = await node.all([
    readAddress(via.address, encodeFunctionData({ abi: ROLES, functionName: "target" })),
  ]);
  if (!safe) return undefined;
  const asKeeper = (call: KnownCall) =>
    ethCall({ from: keeper, to: via.address, data: encodeThrough(via, { ...call, value: 0n }) }, "latest");
  // Roles checks membership before it looks at the call, so any call tells whether the keeper is a member.
  const calls = [
    { to: zeroAddress, data: "0x" } as const,
    ...jobs.flatMap(({ action }) => knownCalls(action)),
  ];
  const [ofMember, ...ofCalls] = (await node.all(calls.map(asKeeper))).map((outcome) =>
    "reverted" in outcome ? denialIn(outcome, via, keeper) : undefined,
  );
  if (ofMember?.of === "keeper") return [ofMember];
  const unallowed = calls.slice(1).flatMap(({ to, data }, index) => {
    const denial = ofCalls[index];
    return denial?.of === "function"
      ? { ...denial, fix: `${denial.fix} to ${data.slice(0, 10)} on ${to}` }
      : [];
  });
  const distinct = new Map(unallowed.map((denial) => [denial.fix, denial]));
  return [...((await denialsOfSafe(subject, safe, via.address)) ?? []), ...distinct.values()];
}

async function denialsOfSafe({ via, node }: Subject, safe: Address, module: Address) {
  const data = encodeFunctionData({ abi: SAFE, functionName: "isModuleEnabled", args: [module] });
  const [outcome] = await node.all([ethCall({ to: safe, data }, "latest")]);
  if (!("returned" in outcome) || outcome.returned === "0x") return undefined;
  return TRUE.test(outcome.returned) ? [] : [notEnabled(via, module)];
}

async function examineBatches({ via, jobs, node }: Subject): Promise<Finding[]> {
  const job = jobs.find(mayMakeSeveralCalls);
  if (!job) return [];
  const routes = new Routes({ node, memory: emptyMemory() });
  await routes.read([job], Date.now());
  const route = routes.of(job);
  // The job's own finding says why a route cannot be used.
  if (!route || "reason" in route) return [];
  if (route.multiSend || via.kind === "gelato_proxy") {
    return [ok(CHECK, `A run's calls through ${nameOf(via)} are one atomic transaction.`)];
  }
  const unwrapper = via.kind === "roles" ? ", and have the modifier's owner set an unwrapper for it" : "";
  return [
    warn(
      CHECK,
      `A run's calls through ${nameOf(via)} are sent one by one, so they are not atomic.`,
      `Deploy Safe's MultiSendCallOnly, or name it with multi_send${unwrapper}.`,
    ),
  ];
}

function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
