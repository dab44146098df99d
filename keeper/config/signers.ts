// Each of a network's signers has a keeper of its own. So a network's table is split into one table for each signer,
// and each of those is then read like any other network.
import { z } from "zod";
import { type Document, isTable } from "./document.ts";
import { likeliest, refuse, table } from "./fields.ts";
import { name } from "./job.ts";

/** A signer has these only if it sets them itself. */
const OWN_KEYS = ["key", "address", "sweep"] as const;
/** A signer that does not set these takes the network's, so that a cap or a private route is never lost by omission. */
const INHERITED_KEYS = [
  "send_rpc",
  "daily_spend",
  "min_balance",
  "max_fee",
  "max_gas_price",
  "max_in_flight",
] as const;
export const SIGNER_KEYS = [...OWN_KEYS, ...INHERITED_KEYS];
/** Only the network's own key serves its registry. */
const REGISTRY_KEYS = ["registry", "relay"];

export interface SignerTable {
  /** Undefined for the network's own key. */
  signer?: string;
  network: Document;
  /** The keys of `network` that belong under `[networks.NAME.signers.SIGNER]`, whether or not they are set. */
  ownKeys: string[];
}

const signerTable = table(Object.fromEntries(SIGNER_KEYS.map((key) => [key, z.unknown().optional()])));

export const tablesBySigner = z
  .looseObject({ signers: z.record(name, signerTable).default({}) })
  .transform(({ signers, ...network }, context): SignerTable[] => {
    const names = Object.keys(signers);
    const jobs = Map.groupBy(Object.entries(isTable(network.jobs) ? network.jobs : {}), ([job, written]) => {
      const signer = isTable(written) ? written.signer : undefined;
      if (signer === undefined || names.includes(String(signer))) return signer?.toString();
      return refuse(context, ["jobs", job, "signer"], unknownSigner(String(signer), names));
    });
    if (names.length === 0) return [{ network, ownKeys: [] }];

    const jobsOf = (signer?: string) => Object.fromEntries(jobs.get(signer) ?? []);
    const notShared = [...OWN_KEYS, ...REGISTRY_KEYS];
    const shared = Object.entries(network).filter(([key]) => !notShared.includes(key));
    const named = Object.entries(signers).map(([signer, own]) => ({
      signer,
      network: { ...Object.fromEntries(shared), ...own, jobs: jobsOf(signer) },
      ownKeys: [...OWN_KEYS, ...Object.keys(own)],
    }));
    // A network whose jobs all name a signer needs no key of its own.
    if (!jobs.has(undefined) && !notShared.some((key) => key in network)) return named;
    const ownJobs = isTable(network.jobs) ? jobsOf() : network.jobs;
    return [{ network: { ...network, jobs: ownJobs }, ownKeys: [] }, ...named];
  });

/** The dotted key of the table that holds a signer's own keys. */
export function placeOf({ name, signer }: { name: string; signer?: string }): string {
  return signer ? `networks.${name}.signers.${signer}` : `networks.${name}`;
}

function unknownSigner(written: string, names: string[]): string {
  if (names.length === 0) return "this network has no signers. Add one, or remove signer";
  const meant = likeliest(written, names);
  return `unknown signer. ${meant ? `Did you mean ${meant}?` : `There is: ${names.join(", ")}`}`;
}
