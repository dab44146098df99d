import { parseGwei } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { describe, expect, test } from "vitest";
import { mined, walletOn } from "../../devnet/evm-registry.ts";
import { answer } from "../../devnet/fault-proxy.ts";
import { withoutMethods } from "../../devnet/profiles/calls.ts";
import { estimateTakesNoBlock, onlyLatest } from "../../devnet/profiles/quirks.ts";
import { callsOf, onCall, rpcError } from "../../devnet/rpc-faults.ts";
import { openSimulator, Target } from "./simulator.ts";

export const PASSES = { gas: expect.any(BigInt) };
const ERRORS = [
  { code: -32602, message: "too many arguments, want at most 1" },
  { code: -32000, message: "bad" },
  { code: -32603, message: "Internal error" },
  { code: 7, message: "" },
];
const hasOverrides = ({ params }) => params.length > 2;

/** The tests that must pass on both anvil and geth. `call` makes calls to a deployed target. */
export function simulationSuite(node, call) {
  const NODES = {
    "a full node": () => {},
    "a node without eth_simulateV1": (proxy) => withoutMethods(proxy, "eth_simulateV1"),
    "a node with no overrides either": (proxy) => {
      withoutMethods(proxy, "eth_simulateV1");
      onCall(proxy, "eth_call", rpcError(-32000, "bad"), { when: hasOverrides });
    },
  };
  const open = (kind, options = {}) => {
    const simulator = openSimulator(node, options);
    NODES[kind](simulator.proxy);
    return simulator;
  };

  describe.each(Object.keys(NODES))("on %s", (kind) => {
    test.each(["perGasPrice", "perBaseFee"])(
      "%s, which divides by a price, passes and runs",
      async (name) => {
        const { to, data, gas } = await open(kind).simulate(call(name));
        const wallet = walletOn(node, node.keys[1]);
        expect((await mined(wallet, wallet.sendTransaction({ to, data, gas }))).status).toBe("success");
      },
    );

    test("approve and then swap passes, though the swap alone reverts", async () => {
      const { simulate } = open(kind);
      expect(await simulate(call("swap", [5n]))).toMatchObject({
        reason: "execution reverted: not approved",
      });
      expect(await simulate(call("approve", [5n], { followedBy: [call("swap", [5n])] }))).toMatchObject(
        PASSES,
      );
    });

    test("a revert is named by the call's ABI", async () => {
      const { simulate } = open(kind);
      expect((await simulate(call("closed"))).reason).toContain("custom error 0x");
      expect(await simulate(call("closed", [], { abi: Target.abi }))).toEqual({
        kind: "simulation_reverted",
        cause: "target",
        reason: "execution reverted: Closed(7)",
      });
    });

    test("a token that returns false has refused", async () => {
      const { simulate } = open(kind);
      expect(await simulate(call("transfer"))).toMatchObject(PASSES);
      expect((await simulate(call("transfer", [], { failsOnFalse: true }))).reason).toContain(
        "returned false",
      );
    });
  });

  describe.each(Object.keys(NODES).slice(0, 2))("on %s, the first call is stopped by a later one", (kind) => {
    const approveThen = (...followedBy) => open(kind).simulate(call("approve", [5n], { followedBy }));

    test("that reverts, in its own ABI's words", async () => {
      const failure = await approveThen(call("swap", [5n]), call("closed", [], { abi: Target.abi }));
      const reason = `a later call (3 of 3, to ${call("ping").to}) would fail: execution reverted: Closed(7)`;
      expect(failure).toEqual({ kind: "simulation_reverted", cause: "target", reason });
    });

    test("that an earlier one has spoilt", async () => {
      expect((await approveThen(call("swap", [3n]), call("swap", [3n]))).reason).toMatch(
        /3 of 3.*not approved/,
      );
    });

    test("that returns false, or whose value the balance does not cover", async () => {
      expect((await approveThen(call("transfer", [], { failsOnFalse: true }))).reason).toMatch(
        /2 of 2.*returned false/,
      );
      expect(await approveThen(call("swap", [5n], { value: 10n ** 30n }))).toMatchObject({
        cause: "keeper",
        reason: expect.stringMatching(/2 of 2.*balance does not cover/),
      });
    });
  });

  test("a later call to an address with no code stops the first", async () => {
    const stray = { ...call("ping"), to: privateKeyToAddress(generatePrivateKey()) };
    const failure = await openSimulator(node).simulate(call("ping", [], { followedBy: [stray] }));
    expect(failure).toMatchObject({ cause: "task", reason: expect.stringMatching(/2 of 2.*no contract at/) });
  });

  test("with neither eth_simulateV1 nor overrides, a later call waits for its own turn", async () => {
    const { simulate } = open("a node with no overrides either");
    expect(await simulate(call("ping", [], { followedBy: [call("closed")] }))).toMatchObject(PASSES);
  });

  test("a keeper too poor for a priced estimate is never given a limit that would revert", async () => {
    const key = generatePrivateKey();
    const wallet = walletOn(node, node.keys[0]);
    const value = (await wallet.getGasPrice()) * 1_000_000n;
    await mined(wallet, wallet.sendTransaction({ to: privateKeyToAddress(key), value }));
    const { gas, fees } = await openSimulator(node, { key }).simulate(call("reserveGas"));
    expect(gas * fees.cap).toBeGreaterThan(value);
    expect((await openSimulator(node).simulate(call("reserveGas"))).gas).toBeGreaterThan(3_000_000n);
  });

  describe.each(ERRORS)("a node that refuses with $code $message", (error) => {
    const refuse = rpcError(error.code, error.message);
    const REFUSALS = {
      "a block parameter on an estimate": (proxy) => estimateTakesNoBlock(proxy, error),
      "any block but the latest": (proxy) =>
        onCall(proxy, ["eth_call", "eth_estimateGas", "eth_simulateV1", "eth_getCode"], refuse, {
          when: ({ params }) => params[1] !== "latest",
        }),
      eth_simulateV1: (proxy) => onCall(proxy, ["eth_simulateV1", "eth_createAccessList"], refuse),
      "a gas price": (proxy) =>
        onCall(proxy, ["eth_call", "eth_simulateV1", "eth_createAccessList"], refuse, {
          when: ({ params }) => JSON.stringify(params).includes("gasPrice"),
        }),
      "a gas limit": (proxy) =>
        onCall(proxy, ["eth_call", "eth_simulateV1", "eth_createAccessList"], refuse, {
          when: ({ params }) => JSON.stringify(params).includes('"gas"'),
        }),
      eth_getCode: (proxy) => onCall(proxy, "eth_getCode", refuse),
    };

    test.each(Object.keys(REFUSALS))(
      "%s is served in the same pass, and then without searching",
      async (what) => {
        const { proxy, simulate, calls } = openSimulator(node);
        REFUSALS[what](proxy);
        expect(await simulate(call("ping"))).toMatchObject(PASSES);
        expect((await simulate(call("closed"))).cause).toBe("target");
        expect(calls("eth_estimateGas")).toHaveLength(1);
        expect(proxy.requests.length).toBeLessThanOrEqual(3);
      },
    );
  });

  test("a gateway that refuses a whole request for one method is served in the same pass", async () => {
    const { proxy, simulate } = openSimulator(node);
    const refusal = { jsonrpc: "2.0", id: null, error: { code: -32601, message: "method not allowed" } };
    const when = (request) => callsOf(request).some(({ method }) => method === "eth_simulateV1");
    proxy.add(answer(403, refusal), { when });
    expect(await simulate(call("ping"))).toMatchObject(PASSES);
  });

  test.each(ERRORS)("one passing error, $code $message, switches nothing off", async ({ code, message }) => {
    const { proxy, simulate, calls } = openSimulator(node);
    for (const method of ["eth_simulateV1", "eth_estimateGas"])
      onCall(proxy, method, rpcError(code, message), { times: 1 });
    expect(await simulate(call("ping"))).toMatchObject(PASSES);
    await simulate(call("ping", [], { data: "0x" }));
    expect(calls("eth_simulateV1")).toHaveLength(1);
    expect(calls("eth_estimateGas")[0].params).toHaveLength(2);
  });

  test.each(ERRORS)(
    "a backend one block behind, saying $code $message, is not asked for its latest",
    async (error) => {
      const { proxy, simulate, calls } = openSimulator(node);
      const head = await walletOn(node, node.keys[0]).getBlockNumber({ cacheTime: 0 });
      const lag = onCall(
        proxy,
        ["eth_call", "eth_estimateGas", "eth_simulateV1", "eth_getCode"],
        () => ({ error }),
        {
          when: ({ params }) => params[1] === `0x${head.toString(16)}`,
        },
      );
      expect(await simulate(call("ping"))).toMatchObject({ cause: "keeper" });
      lag.remove();
      expect(await simulate(call("ping"))).toMatchObject(PASSES);
      expect(calls("eth_simulateV1").map(({ params }) => BigInt(params[1]))).toEqual([head]);
    },
  );

  test("a node that serves only its latest state is not believed once it falls behind", async () => {
    const { proxy, simulate } = openSimulator(node);
    onlyLatest(proxy, "refused");
    expect(await simulate(call("ping"))).toMatchObject(PASSES);
    let reads = 0;
    onCall(proxy, "eth_getBlockByNumber", (_call, forward) =>
      forward(reads++ > 0 ? { params: ["0x0", false] } : {}),
    );
    expect(await simulate(call("ping"))).toMatchObject({
      cause: "keeper",
      reason: expect.stringContaining("behind"),
    });
  });

  test("a limit leaves room for two new slots that the simulation did not write", async () => {
    const wallet = walletOn(node, node.keys[1]);
    const { to, data, gas } = await openSimulator(node).simulate(call("writeMoreIf", [100n]));
    await mined(wallet, wallet.sendTransaction(call("write", [100n, 1n])));
    const fees = { maxFeePerGas: parseGwei("10") };
    expect((await mined(wallet, wallet.sendTransaction({ to, data, gas, ...fees }))).status).toBe("success");
  });

  test("a target's code, the price of a slot and an estimate are asked for once, in the simulation's own request", async () => {
    const { proxy, simulate, calls } = openSimulator(node);
    await simulate(call("ping"));
    expect(
      callsOf(proxy.requests.at(-1))
        .map(({ method }) => method)
        .sort(),
    ).toEqual(["eth_call", "eth_estimateGas", "eth_getCode", "eth_simulateV1"]);
    await simulate(call("ping"));
    expect([calls("eth_getCode"), callsOf(proxy.requests.at(-1)).length]).toEqual([[], 1]);
  });
}
