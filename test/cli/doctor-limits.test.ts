import { join } from "node:path";
import { numberToHex, pad, parseGwei } from "viem";
import { generatePrivateKey } from "viem/accounts";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { examine } from "../../cli/doctor/doctor.ts";
import { examineReach } from "../../cli/doctor/reach.ts";
import { findingsText } from "../../cli/doctor/text.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { callNode } from "../../devnet/call-node.ts";
import { walletOn } from "../../devnet/evm-registry.ts";
import { FaultProxy, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { withoutMethods } from "../../devnet/profiles/calls.ts";
import { onlyLatest, quoteFreeGas } from "../../devnet/profiles/quirks.ts";
import { callsOf, onCall, rewriteResult, rpcError, rpcResult } from "../../devnet/rpc-faults.ts";
import { deployRegistry } from "../../keeper/chains/evm/registry/deploy.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { miningClock } from "../evm/support/mining-clock.ts";
import { deployTarget } from "../evm-simulation/simulator.ts";
import { openKeeper } from "../support/harness.ts";
import { finding, folderWith } from "./invoke.ts";

const anvil = await startAnvil();
const { to: target } = (await deployTarget(anvil))("ping");
const { registry } = await deployRegistry(walletOn(anvil, anvil.keys[0]));
// With a fixed interval, the time that mining takes adds nothing to the timestamps.
await callNode(anvil.url, "anvil_setBlockTimestampInterval", 2);
await callNode(anvil.url, "anvil_mine", "0x65");
afterAll(() => anvil.stop());

const NOBODY = `0x${"12".repeat(20)}`;
const PING = `to = "${target}"\ncall = "ping()"`;
const EVENT = `on = { event = "Asked(uint256 id)", address = "${target}" }`;

function tomlOf(url, { chainId = 31337, top = "", settings = "", jobs = {} }) {
  return [
    `${top}\n[networks.it]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ["${url}"]`,
    `key = "${referenceTo("KEY")}"\n${settings}`,
    ...Object.entries(jobs).map(([name, table]) => `[networks.it.jobs.${name}]\n${table}`),
  ].join("\n");
}

/** Doctor's findings on a chain with a block every two seconds, whose node can pose as another. */
async function examined({
  node = (_proxy) => {},
  files = {},
  key = anvil.keys[0],
  selfHosted = false,
  ...config
}) {
  const proxy = await startFaultProxy(anvil.url);
  onTestFinished(() => proxy.stop());
  onCall(proxy, "eth_chainId", rpcResult(numberToHex(config.chainId ?? 31337)));
  node(proxy);
  const env = `KEY=${key}\nHOOK=whsec_${"A".repeat(32)}`;
  const dir = folderWith({ "keeper.toml": tomlOf(proxy.url, config), env, ...files });
  return examine({ config: join(dir, "keeper.toml"), envFile: join(dir, "env"), selfHosted });
}

const failures = (findings) => findings.filter(({ status }) => status === "fail");
const checksOf = (findings, check) => findings.filter((each) => each.check === check);

describe("foresees a refusal", () => {
  const large = { big: `every = "1h"\n${PING}\ngas_limit = 16900000` };

  test("of a gas_limit over 16,777,216, unless the chain is known to allow it", async () => {
    expect(failures(await examined({ jobs: large }))).toEqual([
      finding("fail", "job big", "over the 16,777,216"),
    ]);
    expect(failures(await examined({ jobs: large, chainId: 42161 }))).toEqual([]);
  });

  test("of a fee over one coin, even while the job's condition keeps it from being tried", async () => {
    const job = `every = "1h"\n${PING}\ngas_limit = 5000000\nwhen = { call = "transfer()" }`;
    expect(failures(await examined({ jobs: { job }, settings: 'min_tip = "300 gwei"' }))).toEqual([
      finding("fail", "job job", "refuse a fee cap of over 1 ETH", "txfeecap"),
    ]);
  });

  test("of every tip that max_gas_price allows", async () => {
    expect(await examined({ chainId: 137, settings: 'max_gas_price = "20 gwei"' })).toContainEqual(
      finding("fail", "chain", "Polygon takes no tip under 25 gwei"),
    );
  });
});

describe("names the limits that remain", () => {
  test.each([
    [143, ["charges for the whole gas limit", "gas that a run leaves unused"]],
    [42161, ["a run's data", "at most about once in 12 seconds"]],
    [1, []],
  ])("on chain %i", async (chainId, texts) => {
    const jobs = { job: `every = "1h"\n${PING}` };
    const findings = await examined({ chainId, jobs, settings: `registry = "${registry}"` });
    expect(checksOf(findings, "chain")).toEqual(texts.map((text) => finding("warn", "chain", text)));
  });

  test("an OP Stack chain's operator fee", async () => {
    const when = ({ params }) => params[0].data?.startsWith("0x275aedd2");
    const node = (proxy) =>
      onCall(proxy, "eth_call", rpcResult(pad(numberToHex(parseGwei("1000")))), { when });
    expect(await examined({ node })).toContainEqual(
      finding("warn", "chain", "operator fee, now 0.000001 ETH"),
    );
  });

  test.each(["refused", "ignored"])("a node by which a block number is %s", async (how) => {
    const latest = finding("warn", "node 1", "serves only the latest state");
    expect(await examined({ node: (proxy) => onlyLatest(proxy, how) })).toContainEqual(latest);
    expect(await examined({})).not.toContainEqual(latest);
  });

  test("a node that cannot simulate calls in order", async () => {
    const inTurn = finding("warn", "node 1", "simulated only in its turn");
    const old = (proxy) => withoutMethods(proxy, "eth_simulateV1");
    const older = (proxy) => {
      old(proxy);
      onCall(proxy, "eth_call", rpcError(-32000, "bad"), { when: ({ params }) => params.length > 2 });
    };
    expect(await examined({ node: older })).toContainEqual(inTurn);
    expect(await examined({ node: old })).not.toContainEqual(inTurn);
  });
});

test("warns of any IP address, and of no quota or address once told that the keeper is self-hosted", async () => {
  const warningsOf = (host) => examineReach("node 1", { url: `https://${host}/` }).map(({ text }) => text);
  for (const host of ["203.0.113.7", "[2001:db8::1]"])
    expect(warningsOf(host)).toEqual([expect.stringContaining("IP address")]);
  expect(warningsOf("node.example")).toEqual([]);

  const jobs = { busy: `every = "2s"\n${PING}` };
  const ofCloudflare = (findings) => findings.filter(({ text }) => /Cloudflare cannot|Free plan/.test(text));
  expect(ofCloudflare(await examined({ jobs }))).toHaveLength(2);
  expect(ofCloudflare(await examined({ jobs, selfHosted: true }))).toEqual([]);
});

test("an empty account passes where gas is free", async () => {
  const node = (proxy) => {
    quoteFreeGas(proxy);
    onCall(
      proxy,
      "eth_getBlockByNumber",
      rewriteResult((block) => ({ ...block, baseFeePerGas: "0x0" })),
    );
  };
  expect(await examined({ node, key: generatePrivateKey() })).toContainEqual(
    finding("ok", "balance", "Gas is free"),
  );
});

describe("holds what is due against max_in_flight", () => {
  // With no key, the jobs are counted and not simulated.
  const capacityOf = async (count, table, config = {}) => {
    const jobs = Object.fromEntries(
      Array.from({ length: count }, (_, index) => [`j${index}`, `${table}\n${PING}`]),
    );
    return checksOf(await examined({ jobs, key: "", ...config }), "capacity");
  };

  test("5,000 jobs a minute fail, and the limit that it suggests passes", async () => {
    expect(await capacityOf(5_000, 'every = "1m"')).toEqual([
      finding(
        "fail",
        "capacity",
        "5,000 runs are due within 1m, and max_in_flight = 64 carries about 1,920",
        "to 167",
      ),
    ]);
    expect(await capacityOf(5_000, 'every = "1m"', { settings: "max_in_flight = 167" })).toEqual([]);
  });

  test("a burst counts against its grace, and a condition is taken to stay false", async () => {
    expect(await capacityOf(400, 'cron = "0 9 * * *"\ngrace = "10s"')).toHaveLength(1);
    expect(await capacityOf(400, 'cron = "0 9 * * *"')).toEqual([]);
    expect(await capacityOf(400, 'every = "2s"\nwhen = { call = "transfer()" }')).toEqual([]);
  });

  test("Arbitrum's sequencer is the tighter limit", async () => {
    expect(await capacityOf(300, 'every = "1m"', { chainId: 42161 })).toEqual([
      finding("fail", "capacity", "Arbitrum One takes one transaction from a key every 250ms"),
    ]);
  });
});

test("its count of JSON-RPC calls is near what the keeper makes", async () => {
  const jobs = { a: `every = "1m"\n${PING}`, b: `every = "30s"\n${PING}\nwhen = { call = "transfer()" }` };
  const [{ text }] = checksOf(await examined({ jobs }), "provider");

  const node = await startAnvil();
  onTestFinished(() => node.stop());
  await deployTarget(node);
  await callNode(node.url, "evm_setAutomine", false);
  const proxy = new FaultProxy(node.url);
  const clock = await miningClock(node);
  const run = openKeeper({
    toml: tomlOf(node.url, { jobs }),
    variables: { KEY: node.keys[0] },
    clock,
    fetch: proxy.fetch,
  });
  await run.runFor(60_000);
  proxy.requests.length = 0;
  await run.runFor(180_000);
  const ratio =
    Number(/[\d,]+/.exec(text)[0].replaceAll(",", "")) / (proxy.requests.flatMap(callsOf).length * 480);
  expect(run.events("executed").length).toBeGreaterThanOrEqual(3);
  expect(ratio).toBeGreaterThan(0.8);
  expect(ratio).toBeLessThan(1.8);
});

test("tries every trigger and action that needs no input, and says so of those that do", async () => {
  const calls = (last) =>
    `on = "manual"\ncalls = [{ to = "${target}", call = "approve(uint256)", args = [5] }, { to = "${target}", call = "swap(uint256)", args = [${last}] }]`;
  const hook = `on = { webhook = "${referenceTo("HOOK")}" }`;
  const jobs = {
    blocks: `every = "100 blocks"\n${PING}`,
    once: `at = "2099-01-01T09:00"\n${PING}`,
    passed: `at = "2020-01-01T09:00"\n${PING}`,
    ended: `every = "1h"\nuntil = "2020-01-01"\n${PING}`,
    swap: calls(5),
    overdrawn: calls(6),
    wage: `cron = "0 9 * * 1"\ntransfer = { to = "${NOBODY}", amount = "1 ETH" }`,
    polled: `every = "1h"\nto = "${target}"\ncall = "closed()"\nskip_on_revert = true`,
    plainHook: `${hook}\n${PING}`,
    filledHook: `${hook}\nto = "${target}"\ncall = "approve(uint256)"\nargs = ["{body.amount}"]`,
    filledEvent: `${EVENT}\nto = "${target}"\ncall = "approve(uint256)"\nargs = ["{event.id}"]`,
    strayTarget: `${EVENT}\nto = "${NOBODY}"\ncall = "approve(uint256)"\nargs = ["{event.id}"]`,
    straySource: `${EVENT.replace(target, NOBODY)}\n${PING}`,
  };
  const findings = await examined({ jobs });
  for (const name of ["blocks", "once", "swap", "wage", "plainHook"]) {
    expect(findings).toContainEqual(finding("ok", `job ${name}`, "would succeed now"));
  }
  expect(findings).toContainEqual(finding("ok", "job polled", "skip_on_revert takes as not due"));
  expect(findings).toContainEqual(finding("ok", "job filledHook", "depends on the webhook"));
  expect(findings).toContainEqual(finding("ok", "job filledEvent", "depends on the event"));
  expect(findings).toContainEqual(finding("warn", "job ended", "no run left"));
  expect(failures(findings)).toEqual([
    finding("fail", "job passed", "`at` has passed"),
    finding("fail", "job overdrawn", "a later call (2 of 2"),
    finding("fail", "job strayTarget", `no contract at ${NOBODY}`),
    finding("fail", "job straySource", `no contract at ${NOBODY}`),
  ]);
});

test.each([2, 1, 0.98])(
  "a job every 10 s takes under half of the Free plan, with blocks of %d s",
  async (seconds) => {
    const stamped = (block) => ({
      ...block,
      timestamp: numberToHex(
        Math.floor(Date.now() / 1_000) + Math.round((Number(block.number) - 110) * seconds),
      ),
    });
    const node = (proxy) => onCall(proxy, "eth_getBlockByNumber", rewriteResult(stamped));
    const findings = await examined({ node, jobs: { tick: `every = "10s"\n${PING}` } });
    expect(checksOf(findings, "load")).toEqual([finding("ok", "load", "46% of the Free plan")]);
  },
);

test("says what each interval between reads of events costs, whatever the number of jobs", async () => {
  const eventsOf = async (count, settings = "") => {
    const jobs = Object.fromEntries(
      Array.from({ length: count }, (_, index) => [`j${index}`, `${EVENT}\n${PING}`]),
    );
    const findings = await examined({ jobs, settings });
    return {
      ...checksOf(findings, "events")[0],
      load: checksOf(findings, "load")[0],
      printed: findingsText(findings),
    };
  };
  const { choices, load, printed } = await eventsOf(1);
  expect(choices.slice(0, 3)).toEqual([
    expect.stringMatching(/^Every block: 46,000 Durable Object requests.*JSON-RPC calls a day.*does not fit/),
    expect.stringMatching(/^events_every = "5s": 20,000 .*so it fits/),
    expect.stringMatching(/^events_every = "15s": 8,600 .*so it fits/),
  ]);
  expect(printed).toContain(choices[1]);
  expect(load).toEqual(finding("warn", "load", "46,000", "events_every"));
  expect(await eventsOf(20, 'events_every = "15s"')).toMatchObject({
    choices,
    load: finding("ok", "load", "8,600"),
  });
});

describe("with code jobs", () => {
  const job = (name, to = target) =>
    `every = "1m"\nrun = "${name}.ts"\nallow = [{ to = "${to}", call = "ping()" }]`;
  const returning = (result) => `export default async () => (${JSON.stringify(result)});`;
  const ping = returning({ calls: [{ to: target, data: "0x5c36b186" }] });

  test("runs each once, checks what it returns against allow, and warns of a wildcard", async () => {
    const files = {
      "sends.ts": ping,
      "skips.ts": returning({ skip: "unchanged" }),
      "throws.ts": 'export default async () => {\n  throw new Error("no price");\n};',
    };
    const jobs = {
      sends: job("sends"),
      skips: job("skips"),
      throws: job("throws"),
      wild: job("sends", "*"),
      strays: job("sends", registry),
    };
    const findings = await examined({ jobs, files });
    expect(checksOf(findings, "job sends")).toEqual([finding("ok", "job sends", "would succeed now")]);
    expect(findings).toContainEqual(finding("ok", "job skips", "sends nothing now (unchanged)"));
    expect(findings).toContainEqual(finding("warn", "job wild", 'to = "*"'));
    expect(failures(findings)).toEqual([
      finding("fail", "job throws", "no price"),
      finding("fail", "job strays", "allow"),
    ]);
  });

  test("counts them in the load, and fails code that does not compile", async () => {
    const requestsOf = async (table) => {
      const findings = await examined({ jobs: { job: table }, files: { "sends.ts": ping } });
      return Number(/[\d,]+/.exec(checksOf(findings, "load")[0].text)[0].replace(",", ""));
    };
    expect(await requestsOf(job("sends"))).toBeGreaterThan(
      (await requestsOf(`every = "1m"\n${PING}`)) + 2_000,
    );
    expect(
      await examined({ jobs: { job: job("bad") }, files: { "bad.ts": "export default (;" } }),
    ).toContainEqual(finding("fail", "config", "bad.ts"));
  });
});

describe("with send_rpc", () => {
  const job = `every = "1h"\n${PING}`;
  async function relayThat(addFault = (_proxy) => {}) {
    const proxy = await startFaultProxy(anvil.url);
    onTestFinished(() => proxy.stop());
    addFault(proxy);
    return proxy;
  }

  test("judges each relay by itself, asks it only for its chain, and names who sees the calldata", async () => {
    const relays = [
      await relayThat(),
      await relayThat((proxy) => withoutMethods(proxy, "eth_chainId")),
      await relayThat((proxy) => onCall(proxy, "eth_chainId", rpcResult("0x1"))),
      await relayThat((proxy) => proxy.add(() => new Response("bad key SecretToken123", { status: 401 }))),
    ];
    const settings = `send_rpc = ${JSON.stringify(relays.map(({ url }) => `${url}/?key=SecretToken123`))}`;
    const findings = await examined({ settings, jobs: { job }, selfHosted: true });
    expect(findings.filter(({ check }) => /^(relay|send_rpc)/.test(check))).toEqual([
      finding("ok", "relay 1", "is on chain 31337"),
      finding("ok", "relay 2", "does not say which chain"),
      finding("fail", "relay 3", "another chain"),
      finding("fail", "relay 4", "HTTP 401"),
      finding("ok", "send_rpc", "first simulated on 127.0.0.1"),
    ]);
    expect(JSON.stringify(findings)).not.toContain("SecretToken123");
    const methods = relays.flatMap(({ requests }) => requests.flatMap(callsOf)).map(({ method }) => method);
    expect(new Set(methods)).toEqual(new Set(["eth_chainId"]));
  });

  test("warns of jobs that share the key, and of a URL that is also in rpc", async () => {
    const toml = tomlOf(anvil.url, { settings: `send_rpc = "${anvil.url}"`, jobs: { job, other: job } });
    expect(checksOf(await examined({ files: { "keeper.toml": toml } }), "send_rpc").slice(1)).toEqual([
      finding("warn", "send_rpc", "both rpc and send_rpc"),
      finding("warn", "send_rpc", "holds up all of them"),
    ]);
  });
});
