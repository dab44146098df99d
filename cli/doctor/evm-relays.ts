// Whether the relays of `send_rpc` answer, and who still sees a private call.
import { Relays } from "../../keeper/chains/evm/node/relays.ts";
import type { Endpoint, EvmConfig } from "../../keeper/config/types.ts";
import { Misconfigured, messageOf } from "../../keeper/core/errors.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import type { Probe } from "./probe.ts";
import { examineReach } from "./reach.ts";

const CHECK = "send_rpc";

export async function examineRelays(
  network: EvmConfig,
  probe: Probe,
  isSelfHosted: boolean,
): Promise<Finding[]> {
  const { sendRpc, rpc, jobs, registry } = network;
  if (!sendRpc) return [];
  const findings: Finding[] = [];
  for (const [index, relay] of sendRpc.entries()) {
    const check = `relay ${index + 1}`;
    findings.push(
      await examineRelay(network, probe, relay, check),
      ...(isSelfHosted ? [] : examineReach(check, relay)),
    );
  }
  const text = `Signed calls go only to ${hostsOf(sendRpc)}. Each is first simulated on ${hostsOf(rpc)}, so whoever runs that sees its calldata.`;
  findings.push(ok(CHECK, text));
  if (sendRpc.some((relay) => rpc.some(({ url }) => url === relay.url))) {
    const text =
      "One URL is in both rpc and send_rpc. A relay may never mine the no-op that frees a nonce, and an ordinary node publishes the call.";
    findings.push(warn(CHECK, text, "List only relays in send_rpc, and only ordinary nodes in rpc."));
  }
  if (jobs.length + (registry ? 1 : 0) > 1) {
    const text =
      "Several kinds of work share this key. A call that a relay drops holds up all of them, for up to five minutes.";
    findings.push(warn(CHECK, text, "Give a job whose call may revert a signer of its own."));
  }
  return findings;
}

async function examineRelay(
  network: EvmConfig,
  probe: Probe,
  relay: Endpoint,
  check: string,
): Promise<Finding> {
  try {
    const chainId = await probe.inPass((_pass, context) => new Relays(network, [relay], context).ping());
    const state =
      chainId === null ? "answers, and does not say which chain it is on" : `is on chain ${chainId}`;
    return ok(check, `${hostsOf([relay])} ${state}. It was sent no transaction.`);
  } catch (error) {
    const reason = messageOf(error).replace(/^relay 1: /, "");
    return error instanceof Misconfigured
      ? fail(check, `It is on another chain: ${reason}`, "Point send_rpc at the chain that the config names.")
      : fail(
          check,
          `It gives no usable answer: ${reason}`,
          "Check its URL and its token, or take it out of send_rpc.",
        );
  }
}

function hostsOf(endpoints: Endpoint[]): string {
  const hosts = new Set(endpoints.map(({ url }) => new URL(url).host));
  return new Intl.ListFormat("en", { type: "disjunction" }).format(hosts);
}
