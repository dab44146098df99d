// How nodes mislead keepers in the field.
import { expect } from "vitest";
import { callsOf, capBatch, onCall, rpcError, shuffleReplies } from "../../devnet/rpc-faults.ts";
import { SUBJECT, slots } from "./support/scene.ts";
import { scenario } from "./support/stage.ts";

const TRIALS = ["eth_simulateV1", "eth_estimateGas", "eth_createAccessList"];
const ofSubject = ({ params }) => JSON.stringify(params).toLowerCase().includes(SUBJECT);

const LIMITS = {
  "-32007": rpcError(-32007, "100/second request limit reached"),
  "an internal error": rpcError(-32603, "execution reverted"),
  "a revert's code": rpcError(3, "execution reverted: rate limit exceeded"),
};
for (const [disguise, fault] of Object.entries(LIMITS)) {
  scenario(
    `E16: a rate limit that comes as ${disguise} is neither a revert nor a false check`,
    {},
    async (net) => {
      const onChecks = onCall(net.proxy, "eth_call", fault, { when: ofSubject });
      await net.until(() => onChecks.hits > 0);
      const onTrials = onCall(net.proxy, TRIALS, fault);
      onChecks.remove();
      await net.write("want", 1, 1);
      await net.until(() => onTrials.hits > 0);
      onTrials.remove();
      await net.expectEachRanOnce(1);
      expect(net.logged("node_fault").length).toBeGreaterThan(1);
      expect(net.logged("execute_failed")).toEqual([]);
    },
  );
}

const CAPS = {
  "names its limit": capBatch(10),
  "does not": capBatch(10, { code: -32600, message: "batch too large" }),
};
for (const [manner, cap] of Object.entries(CAPS)) {
  scenario(
    `E22: a node that caps a batch and ${manner}, and replies out of order`,
    { jobs: slots(24) },
    async (net) => {
      net.proxy.add(cap);
      net.proxy.add(shuffleReplies());
      await net.write("want", 1, 12);
      await net.expectEachRanOnce(12);
      expect(await net.runs(13)).toBe(0);

      net.proxy.takeRequests();
      await net.until(() => net.proxy.requests.length > 4);
      expect(net.proxy.requests.filter((request) => callsOf(request).length > 10)).toEqual([]);
    },
  );
}
