import { z } from "zod";
import { alertsTable } from "./alerts.ts";
import { algorandNetwork } from "./algorand/network.ts";
import { isTable } from "./document.ts";
import { ConfigError, type ConfigProblem, dottedKey } from "./error.ts";
import { evmNetwork } from "./evm/network.ts";
import { boolean, likeliest, oneOf, refuse, table } from "./fields.ts";
import { name } from "./job.ts";
import { MAX_NETWORKS } from "./limits.ts";
import type { Surroundings } from "./network.ts";
import { tablesBySigner } from "./signers.ts";
import type { KeeperConfig, NetworkConfig, Variables } from "./types.ts";

/** The path of a table in the file. Where its keys come from several tables, it is the path for each key. */
type Place = string[] | ((key: PropertyKey | undefined) => string[]);

const plan = oneOf(["free", "paid"]);
const chain = oneOf(["algorand", "evm"]);

const KINDS: Record<string, string> = {
  object: "a table of keys",
  record: "tables with names, each under its own [header]",
  array: "a list in brackets",
};

export function topTable<Networks extends z.ZodType>(networks: Networks) {
  return table({
    plan: plan.describe('Your Cloudflare Workers plan, for its quotas. By default "free".').optional(),
    private_reads: boolean
      .describe("Put every read route but /check and /health behind ADMIN_TOKEN.")
      .optional(),
    alerts: alertsTable.describe("Where alerts go. Without it, they are log lines.").prefault({}),
    networks: networks.describe("The chains to keep, by name."),
  });
}

/** Checks a document whose variables are filled in. Throws every problem at once. */
export function readDocument(
  document: unknown,
  variables: Variables,
): Pick<KeeperConfig, "networks" | "alerts" | "privateReads"> {
  const problems: ConfigProblem[] = [];
  const check = <Value>(schema: z.ZodType<Value>, value: unknown, place: Place) => {
    const result = schema.safeParse(value, { error: wording });
    problems.push(...(result.error?.issues.flatMap((issue) => problemsOf(issue, place)) ?? []));
    return result.data;
  };

  const top = check(topTable(z.unknown().optional()), document, []);
  const written =
    check(networkTables, isTable(document) ? (document.networks ?? {}) : {}, ["networks"]) ?? {};
  const networks = Object.entries(written).flatMap(([name, whole]) =>
    (check(tablesBySigner, whole, ["networks", name]) ?? []).flatMap(({ signer, network, ownKeys }) => {
      const schema = networkSchema(network, { name, signer, plan: top?.plan ?? "free", variables });
      const tableOf = (key: PropertyKey | undefined) =>
        signer && ownKeys.includes(String(key)) ? ["networks", name, "signers", signer] : ["networks", name];
      return check(schema, network, tableOf) ?? [];
    }),
  );
  if (networks.length > MAX_NETWORKS) {
    const message = `a deployment keeps at most ${MAX_NETWORKS}, counting each signer. Split them between deployments`;
    problems.push({ key: "networks", message });
  }
  // Each signer repeats the problems of the keys that it shares with the others.
  const distinct = new Map(problems.map((problem) => [problem.key + problem.message, problem]));
  if (!top || problems.length > 0) throw new ConfigError([...distinct.values()]);
  return { networks, alerts: top.alerts, privateReads: top.private_reads ?? false };
}

const networkTables = z
  .record(
    name,
    z.record(z.string(), z.unknown(), "write a table under its own header, such as [networks.base]"),
  )
  .refine(
    (all) => Object.keys(all).length > 0,
    "there is none. Add one, such as [networks.testnet], or run `edgekeeper init`",
  )
  .refine(
    (all) => Object.keys(all).length <= MAX_NETWORKS,
    `a deployment keeps at most ${MAX_NETWORKS}. Split them between deployments`,
  );

function networkSchema(
  network: Record<string, unknown>,
  surroundings: Surroundings,
): z.ZodType<NetworkConfig> {
  const kind = chain.safeParse(network.chain).data;
  if (kind === "algorand") return algorandNetwork(surroundings);
  if (kind === "evm") return evmNetwork(surroundings, network.coin);
  return z.unknown().transform((_network, context) => {
    const misspelt = Object.keys(network).find(
      (key) => key !== "chain" && likeliest(key, ["chain", "chain_id"]) === "chain",
    );
    if (misspelt) return refuse(context, [misspelt], "unknown key. Did you mean chain?");
    return refuse(context, ["chain"], 'write chain = "algorand" or chain = "evm"');
  });
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "invalid_type") return undefined;
  return issue.input === undefined ? "missing. Add it" : `write ${KINDS[issue.expected] ?? issue.expected}`;
}

function problemsOf(issue: z.core.$ZodIssue, place: Place): ConfigProblem[] {
  const keyOf = (path: PropertyKey[]) =>
    dottedKey([...(Array.isArray(place) ? place : place(path[0])), ...path]);
  if (issue.code === "unrecognized_keys") {
    const messages = issue.message.split("\n");
    return issue.keys.map((key, index) => ({
      key: keyOf([...issue.path, key]),
      message: messages[index] ?? "",
    }));
  }
  const { message } = (issue.code === "invalid_key" && issue.issues[0]) || issue;
  return [{ key: keyOf(issue.path), message }];
}
