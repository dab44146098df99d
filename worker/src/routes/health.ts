import { createRoute, OpenAPIHono, z } from "@hono/zod-openapi";
import { PROBLEM_KINDS } from "../../../keeper/core/notices.ts";
import type { Report } from "../../../keeper/core/views/types.ts";
import type { AppEnv } from "../context.ts";
import type { NetworkStatus } from "../networks.ts";
import { VERSION } from "../version.ts";
import { Amount, isoTime, json, Time } from "./shapes.ts";

const Cause = z.object({
  network: z.string().optional(),
  signer: z.string().optional().describe("Set when the trouble is one named signer's alone."),
  kind: z.enum([...PROBLEM_KINDS, "unreachable", "alerts_undelivered"]),
  text: z.string(),
  fix: z.string().optional(),
});

const accountKeys = {
  ok: z.boolean(),
  address: z.string().optional(),
  flights: z.int().optional().describe("Transactions sent and not yet settled."),
  balance: Amount.optional(),
  spendable: Amount.optional(),
};

const NetworkHealth = z.object({
  name: z.string(),
  ...accountKeys,
  chain: z.string().optional(),
  coin: z.object({ symbol: z.string(), decimals: z.int() }).optional(),
  registry: z.string().optional(),
  watching: z.boolean().optional(),
  paused: z.boolean().optional(),
  height: z.int().optional(),
  scanned_at: Time.optional(),
  signers: z
    .array(z.object({ name: z.string().optional(), ...accountKeys }))
    .optional()
    .describe("Set if the network has named signers. Its own key has no name."),
});

const Health = z
  .object({
    ok: z.boolean(),
    causes: z.array(Cause),
    warnings: z.array(Cause).describe("Worth a look, but not unhealthy."),
    version: z.string(),
    config_hash: z.string().optional().describe("Of the config as written, before secrets are filled in."),
    networks: z.array(NetworkHealth),
  })
  .openapi("Health");

export function unconfiguredHealth(text: string): z.infer<typeof Health> {
  return {
    ok: false,
    causes: [{ kind: "misconfigured", text }],
    warnings: [],
    version: VERSION,
    networks: [],
  };
}

export const healthRoute = new OpenAPIHono<AppEnv>().openapi(
  createRoute({
    method: "get",
    path: "/health",
    operationId: "health",
    summary: "Is this keeper alive, configured and funded?",
    responses: { 200: json(Health, "It is."), 503: json(Health, "It is not, for the causes given.") },
  }),
  async (c) => {
    const statuses = await c.var.networks.statuses();
    const causes = statuses.flatMap(causesOf);
    const warnings = statuses.flatMap(warningsOf);
    const ok = causes.length === 0;
    const networks = statuses.map(networkHealth);
    return c.json(
      { ok, causes, warnings, version: VERSION, config_hash: c.var.config.hash, networks },
      ok ? 200 : 503,
    );
  },
);

function causesOf(status: NetworkStatus): z.infer<typeof Cause>[] {
  const network = status.name;
  if ("error" in status) return [{ network, kind: "unreachable", text: status.error }];
  return listed(network, status.report.causes);
}

function warningsOf(status: NetworkStatus): z.infer<typeof Cause>[] {
  if ("error" in status) return [];
  const network = status.name;
  const undelivered = status.channels.flatMap(({ problem }) =>
    problem ? [{ network, kind: "alerts_undelivered" as const, ...problem }] : [],
  );
  return [...listed(network, status.report.warnings), ...undelivered];
}

function listed(network: string, problems: Report["causes"]): z.infer<typeof Cause>[] {
  return problems.map(({ signer, kind, text, fix }) => ({ network, signer, kind, text, fix }));
}

function networkHealth(status: NetworkStatus): z.infer<typeof NetworkHealth> {
  if ("error" in status) return { name: status.name, ok: false };
  const { name, chain, coin, registry, watching, paused, head, scannedAtMs, signers } = status.report;
  return {
    name,
    ...accountHealth(status.report),
    chain,
    coin,
    registry,
    watching,
    paused,
    height: head?.height,
    scanned_at: isoTime(scannedAtMs),
    signers: signers?.map((report) => ({ name: report.signer, ...accountHealth(report) })),
  };
}

function accountHealth({ causes, address, flights, funds }: Report) {
  return {
    ok: causes.length === 0,
    address,
    flights,
    balance: funds?.balance.toString(),
    spendable: funds?.spendable.toString(),
  };
}
