import type { Endpoint, KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { formatDuration } from "../../keeper/core/duration.ts";
import { Misconfigured, messageOf } from "../../keeper/core/errors.ts";
import { MINUTE_MS } from "../../keeper/core/time.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import { Probe } from "./probe.ts";
import { examineReach } from "./reach.ts";

/** Several blocks of the slowest chain in use. */
const LAG_MS = MINUTE_MS;

interface Sighting {
  check: string;
  node: Endpoint;
  head: string;
  timeMs: number;
  tookMs: number;
  lacks: Finding[];
}

/** Asks each node by itself, because in the keeper a fallback would hide a bad node. */
export async function examineNodes(
  config: KeeperConfig,
  network: NetworkConfig,
  chain: ChainChecks,
  isSelfHosted: boolean,
) {
  const results = await Promise.all(
    network.rpc.map((node, index) => {
      const check = `node ${index + 1}`;
      const probe = new Probe(config, { ...network, rpc: [node] });
      return sight(probe, chain, node, check).catch((error) => unusable(check, error));
    }),
  );
  const sightings = results.filter((result) => "node" in result);
  const newestMs = Math.max(...sightings.map(({ timeMs }) => timeMs));
  const findings = results.flatMap((result) =>
    "node" in result ? describe(result, newestMs, chain) : [result],
  );
  if (!isSelfHosted)
    findings.push(...network.rpc.flatMap((node, index) => examineReach(`node ${index + 1}`, node)));
  findings.sort((a, b) => a.check.localeCompare(b.check, "en", { numeric: true }));
  return { findings, usable: sightings.map(({ node }) => node) };
}

function sight(probe: Probe, chain: ChainChecks, node: Endpoint, check: string): Promise<Sighting> {
  return probe.inPass(async ({ chain: { clock, heightName } }, context) => {
    const startedAtMs = Date.now();
    const { height } = await clock.head();
    const tookMs = Date.now() - startedAtMs;
    const timeMs = await clock.timeMs();
    // A fault here also stops the later checks, and they name its cause.
    const lacks = await chain.features(context, node, check).catch(() => []);
    return { check, node, head: `${heightName} ${height}`, timeMs, tookMs, lacks };
  });
}

function unusable(check: string, error: unknown): Finding {
  const reason = messageOf(error).replace(/^node 1: /, "");
  return error instanceof Misconfigured
    ? fail(check, `It is on another chain: ${reason}`, "Point rpc at the chain that the config names.")
    : fail(
        check,
        `It gives no usable answer: ${reason}`,
        "Check its URL, its token and its quota, or take it out of rpc.",
      );
}

function describe(
  { check, node, head, timeMs, tookMs, lacks }: Sighting,
  newestMs: number,
  chain: ChainChecks,
): Finding[] {
  const { host } = new URL(node.url);
  const findings = [
    ok(check, `${host} is on ${chain.identity} at ${head}, and answered in ${formatDuration(tookMs)}.`),
  ];
  const ageMs = Date.now() - timeMs;
  if (newestMs - timeMs > LAG_MS) {
    findings.push(
      warn(
        check,
        `It is ${formatDuration(newestMs - timeMs)} behind another node.`,
        "Let it catch up, or put it last in rpc.",
      ),
    );
  } else if (Math.abs(ageMs) > LAG_MS) {
    const text = `Its newest block is stamped ${formatDuration(Math.abs(ageMs))} ${ageMs > 0 ? "ago" : "ahead"}.`;
    findings.push(
      warn(
        check,
        text,
        "Unless this is an idle local chain, check that the node is in sync, and this machine's clock.",
      ),
    );
  }
  return [...findings, ...lacks];
}
