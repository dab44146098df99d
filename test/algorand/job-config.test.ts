import { Buffer } from "node:buffer";
import { ABIType, getApplicationAddress } from "algosdk";
import { describe, expect, test } from "vitest";
import jobTarget from "../../contracts/algorand/artifacts/JobTarget.arc56.json" with { type: "json" };
import { abiCall, generateAccount } from "../../devnet/algorand.ts";
import { AlgorandActions } from "../../keeper/chains/algorand/jobs/actions.ts";
import { describeJob } from "../../keeper/chains/algorand/jobs/describe.ts";
import { ContractErrors } from "../../keeper/chains/algorand/jobs/error-messages.ts";
import { fingerprint } from "../../keeper/chains/fingerprint.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { algorandToml } from "./support/config.ts";
import { WEBHOOK } from "./support/job-scene.ts";

const { address: WHO } = generateAccount();
const EVERY = 'every = "1m"';
const OPENED = 'on = { event = "Opened(uint64 id, address who)" }';
const ABI = 'abi = "target.json"';
const method = (name, ...args) => ({ name, args, returns: { type: "void" } });
const FILES = {
  "target.json": jobTarget,
  "other.json": { name: "not an ABI" },
  "arc32.json": { contract: { methods: [method("go"), method("go", { type: "bool" }), method("stop")] } },
  "structs.json": {
    methods: [method("place", { type: "(uint64,(address,bool))", struct: "Order" })],
    structs: {
      Order: [
        { name: "size", type: "uint64" },
        { name: "owner", type: "Owner" },
      ],
      Owner: [
        { name: "who", type: "address" },
        { name: "isNew", type: "bool" },
      ],
    },
  },
};

function load(...lines) {
  const more = `[networks.local.jobs.job]\n${lines.join("\n")}`;
  const toml = algorandToml({ urls: ["http://127.0.0.1:1"], watching: true, more });
  return loadConfig(toml, {}, { read: (_key, path) => FILES[path] }).networks[0].jobs[0];
}

function actionsOf(job) {
  const context = { budget: { requestsFor: () => 9 } };
  return new AlgorandActions(new Map([["job", job]]), { context, address: WHO });
}

async function callFor(job, trigger = { kind: "schedule" }) {
  const [decision] = await actionsOf(job).decide([{ job: "job", key: "60000", dueMs: 60_000, trigger }]);
  return decision.calls[0];
}

const hex = (args) => args.map((arg) => Buffer.from(arg).toString("hex"));
const argsFor = async (job, trigger) => hex((await callFor(job, trigger)).bodies.at(-1).appArgs);

test("a plain call keeps the fingerprint and the lease that stored flights and other deployments have", async () => {
  const job = load(
    EVERY,
    "to = 5",
    'call = "f(uint8,account,asset,application)void"',
    `args = [7, "${WHO}", 8, 9]`,
  );
  const [selector] = hex(abiCall("f(uint8,account,asset,application)void"));
  expect(describeJob(job).fingerprint).toBe(fingerprint(`5 ${selector} 07 01 00 01 ${WHO} 9 8`));
  expect((await callFor(job)).leases).toEqual(["edgekeeper job job 60000"]);
});

test("in a job without `on`, text in braces is only text", async () => {
  const job = load(EVERY, "to = 5", 'call = "say(string)void"', 'args = ["{body.text}"]');
  expect(await argsFor(job)).toEqual(hex(abiCall("say(string)void", "{body.text}")));
});

test("raw arguments take goal's prefixes", async () => {
  const job = load(
    EVERY,
    "to = 5",
    `raw_args = ["hi", 1, "int:2", "0x00ff", "b64:AQ==", "str:0x", "addr:${WHO}"]`,
  );
  expect(await argsFor(job)).toEqual([
    ...["6869", "0000000000000001", "0000000000000002", "00ff", "01", "3078"],
    ...hex([ABIType.from("address").encode(WHO)]),
  ]);
});

test("a struct is a table, and a field may be one of its items", async () => {
  const args = 'args = [{ owner = { isNew = true, who = "{body.who}" }, size = "2 ALGO" }]';
  const job = load(WEBHOOK, "to = 5", 'abi = "structs.json"', 'call = "place"', args);
  expect(await argsFor(job, { kind: "webhook", body: JSON.stringify({ who: WHO }) })).toEqual(
    hex(abiCall("place((uint64,(address,bool)))void", [2_000_000, [WHO, true]])),
  );
});

test("a field's value is never read as another field", async () => {
  const job = load(WEBHOOK, "to = 5", 'call = "say(string)void"', 'args = ["{body.a}"]');
  const body = JSON.stringify({ a: "{body.b}", b: "secret" });
  expect(await argsFor(job, { kind: "webhook", body })).toEqual(hex(abiCall("say(string)void", "{body.b}")));
});

describe("an event", () => {
  const types = "uint256,ufixed64x2,byte[],byte[2],bool,bool,string,(address,uint8[])";
  const values = [2n ** 255n, 125n, [0, 255], [1, 2], true, false, "é", [WHO, [3]]];
  const fields = values.map((_, index) => `"{event.${index}}"`);
  const job = (where = "") =>
    load(
      `on = { event = "All(${types})"${where} }`,
      "to = 5",
      `call = "f(${types})void"`,
      `args = [${fields}]`,
    );
  const log = Buffer.concat([job().event.type.selector, ABIType.from(`(${types})`).encode(values)]);

  test("hands each type of field to a call unchanged", async () => {
    const event = job().event.match(log);
    expect(await argsFor(job(), { kind: "event", event })).toEqual(
      hex(abiCall(`f(${types})void`, ...values)),
    );
  });

  test.each([
    ['1 = "1.25", 4 = true', true],
    ['1 = "1.25", 4 = false', false],
    ['2 = ["0x01", "0x00ff"]', true],
    ["3 = [1, 2]", true],
    ['6 = ["e", "è"]', false],
  ])("with where = { %s } is taken: %s", (where, isTaken) => {
    expect(job(`, where = { ${where} }`).event.match(log) !== undefined).toBe(isTaken);
  });

  test("that is cut short is malformed, and a log of another event is none", () => {
    const { event } = job();
    for (let length = 4; length < log.length; length++)
      expect(event.match(log.subarray(0, length))).toBe("malformed");
    expect(event.match(log.subarray(1))).toBeUndefined();
  });
});

const RENEW = ["to = 5", 'call = "renew(pay)void"'];
const ANSWER = ["to = 5", 'call = "answer(uint64)void"'];
const CODE = [EVERY, 'run = "job.ts"'];
test.each([
  [[EVERY, "to = 5"], "job.call: missing. Add call"],
  [[EVERY, 'call = "f()void"'], "job.to: missing"],
  [[EVERY, ...ANSWER, "raw_args = []"], "job.raw_args: remove either it or call"],
  [[EVERY, ...ANSWER, 'args = ["{body.id}"]'], "only a job with `on` can read {body.id}"],
  [[EVERY, ...RENEW, 'args = ["1 ALGO"]'], 'job.args: argument 1 (pay): write it as { pay = "0.25 ALGO" }'],
  [[EVERY, ...RENEW, "args = [{ pay = 250000 }]"], "250000 has no unit"],
  [[EVERY, ...RENEW, `args = [{ pay = "1 ALGO", to = "${WHO}" }]`], "write it as { pay"],
  [[EVERY, ...RENEW, "args = [{ asset = 1, amount = 1 }]"], "write it as { pay"],
  [
    [EVERY, "to = 5", 'call = "f(keyreg)void"', "args = [1]"],
    "job.call: the method takes a transaction of type keyreg",
  ],
  [[WEBHOOK, ...RENEW, 'args = ["{body.payment}"]'], "no field may set a payment"],
  [[WEBHOOK, ...RENEW, 'args = [{ pay = "{body.amount}" }]'], "no field may set a payment"],
  [[WEBHOOK, 'to = "{body.app}"', 'call = "f()void"'], "job.to: write a whole number"],
  [[WEBHOOK, "to = 5", 'call = "{body.method}"'], "job.call: write the ARC-4 signature"],
  [[WEBHOOK, "to = 5", 'raw_args = ["{body.method}"]'], "job.raw_args: a raw argument has no type"],
  [
    [WEBHOOK, "to = 5", 'call = "f(string)void"', 'args = ["id {body.id}"]'],
    "a field fills a whole argument",
  ],
  [[WEBHOOK, ...ANSWER, 'args = ["{event.id}"]'], "{event.id} needs on = { event"],
  [[OPENED, ...ANSWER, 'args = ["{body.id}"]'], "{body.id} needs on = { webhook"],
  [
    [OPENED, ...ANSWER, 'args = ["{event.ids}"]'],
    "the event has no field ids. Its fields are: 0, 1, id, who",
  ],
  [[OPENED, ...ANSWER, 'args = ["{event.who}"]'], "the type of {event.who} does not fit"],
  [[OPENED, `transfer = { to = "${WHO}", amount = "1 ALGO" }`], "job.on.app: missing"],
  [['on = { event = "Opened" }', "to = 5", "raw_args = []"], "job.on.event: write the event with the types"],
  [
    ['on = { event = "Opend" }', ABI, "to = 5", "raw_args = []"],
    "no event named Opend. Did you mean Opened?",
  ],
  [
    ['on = { event = "E(uint64 id)", where = { di = 1 } }', "to = 5", "raw_args = []"],
    "job.on.where.di: the event has no",
  ],
  [
    ['on = { event = "E(uint64 id)", where = { id = "x" } }', "to = 5", "raw_args = []"],
    "job.on.where.id: write a whole",
  ],
  [
    [WEBHOOK, 'transfer = { to = "{body.to}", amount = "1 ALGO" }'],
    "job.transfer.max_amount: a field chooses",
  ],
  [
    [WEBHOOK, `transfer = { to = "${WHO}", amount = "{body.n}", max_amount = "1 ALGO" }`],
    "job.transfer.daily_amount",
  ],
  [[WEBHOOK, `transfer = { to = "${WHO}", amount = 1, asset = "{body.asset}" }`], "job.transfer.asset"],
  [[EVERY, `transfer = { to = "${WHO}", amount = 5 }`], "job.transfer.amount: 5 has no unit"],
  [
    [EVERY, `transfer = { to = "${WHO}", amount = "1 ALGO", asset = 5 }`],
    "job.transfer.amount: write a whole number",
  ],
  [
    [EVERY, `transfer = { to = "${"A".repeat(52)}Y5HFKQ", amount = "1 ALGO" }`],
    "job.transfer.to: what is sent to the zero",
  ],
  [
    [EVERY, `transfer = { to = "${WHO}", amount = "1 ALGO" }`, 'when = { call = "f()" }'],
    "job.when.to: missing",
  ],
  [[EVERY, "calls = []"], "job.calls: list at least one"],
  [
    [EVERY, "to = 5", 'calls = [{ raw_args = [] }, { call = "f(bool)void" }]'],
    "job.calls[1].args: the call takes 1",
  ],
  [
    [EVERY, "to = 5", `calls = [${Array(9).fill('{ call = "f(pay)void", args = [{ pay = "1 ALGO" }] }')}]`],
    "18 transactions",
  ],
  [
    [EVERY, ABI, "to = 5", 'call = "withdrew"'],
    "job.call: target.json has no method named withdrew. Did you mean withdraw?",
  ],
  [[EVERY, 'abi = "arc32.json"', "to = 5", 'call = "go"'], "Write one of: go()void, go(bool)void"],
  [[EVERY, 'abi = "other.json"', "to = 5", 'call = "go"'], "job.abi: other.json is not an ARC-56 file"],
  [CODE, "job.allow: missing"],
  [[...CODE, "allow = []", "to = 5"], "job.to: the job's code decides that"],
  [[...CODE, "allow = [{ to = 5 }]"], "job.allow[0]: it allows nothing"],
  [[...CODE, `allow = [{ to = "${WHO}", asset = 5 }]`], "job.allow[0].max_amount: missing"],
  [[EVERY, "to = 5", "raw_args = []", "allow = []"], "job.allow: only a job with `run`"],
  [[EVERY, 'web3_function = "index.ts"'], "web3_function: unknown key"],
])("names the key and the fix: %#", (lines, message) => {
  expect(() => load(...lines)).toThrow(message);
});

describe("what a job's code returns", () => {
  const job = load(
    ...CODE,
    `allow = [
      { to = "*", call = "poke(byte[],address)void" },
      { to = 5, call = "buy(pay,pay)void", max_value = "1 ALGO" },
      { to = 5, call = "deposit(axfer)void", asset = 7, max_amount = 10 },
      { to = "${WHO}", asset = 7, max_amount = 10 },
    ]`,
  );
  const accept = (...calls) => actionsOf(job).accept({ job: "job", key: "1" }, calls);
  const buy = (...amounts) => ({ to: 5, call: "buy", args: amounts.map((pay) => ({ pay })) });

  test("may hold bytes and algosdk's addresses", () => {
    const owner = getApplicationAddress(3);
    const { calls } = accept({
      to: 9n,
      call: "poke",
      args: [Uint8Array.of(1), { publicKey: owner.publicKey }],
    });
    expect(hex(calls[0].bodies[0].appArgs)).toEqual(
      hex(abiCall("poke(byte[],address)void", [1], String(owner))),
    );
  });

  test.each([
    [
      { to: 6, call: "buy(pay)void", args: [{ pay: 5 }] },
      'Add { to = 6, call = "buy(pay)void", max_value = "0.000005 ALGO" } to allow',
    ],
    [buy(500_000n, 500_001n), "with 1.000001 ALGO is not allowed"],
    [
      { to: 5, call: "deposit", args: [{ asset: 8, amount: 1 }] },
      'call = "deposit(axfer)void", asset = 8, max_amount = 1 }',
    ],
    [
      { transfer: { to: WHO, amount: 11, asset: 7 } },
      `Add { to = "${WHO}", asset = 7, max_amount = 11 } to allow`,
    ],
    [{ transfer: { to: WHO, amount: 0 } }, "a transfer of 0 ALGO is not allowed"],
    [{ transfer: { to: String(getApplicationAddress(5)), amount: 1, asset: 7 } }, "is not allowed"],
    [
      { transfer: { to: WHO, amount: 1, asset: 7, closeRemainderTo: WHO } },
      "it has the key closeRemainderTo",
    ],
    [{ ...buy(1, 1), rekeyTo: WHO }, "it has the key rekeyTo"],
    [{ type: "pay", sender: WHO }, "A call is { to, call, args } or { transfer"],
    [null, "it is not a plain object"],
  ])("is refused as a whole: %#", (call, words) => {
    const { kind, failure } = accept(buy(1, 1), call);
    expect(kind).toBe("failed");
    expect(failure.reason).toMatch(/^call 2: /);
    expect(failure.reason).toContain(words);
  });

  test("must fit one group", () => {
    expect(accept(...Array(6).fill(buy(1, 1))).failure.reason).toContain("18 transactions");
  });
});

describe("a failure's message", () => {
  const failure = (...sites) => ({
    reason: sites.map(([app, pc]) => `failed. Details: app=${app}, pc=${pc}`).join(". "),
  });
  const explain = async (messages, algod, ...sites) =>
    (await new ContractErrors(algod, new Map([[5n, messages]])).explain(failure(...sites))).reason;

  test("is that of the innermost app with an ABI, or else the node's own", async () => {
    const messages = { byPc: new Map([[9, "closed"]]), skipsConstants: false };
    expect(await explain(messages, undefined, [4, 9], [5, 9])).toBe("closed (app=5, pc=9)");
    expect(await explain(messages, undefined, [5, 8])).toBe(failure([5, 8]).reason);
  });

  test("is found past the deployed program's constants, when the ABI counts from there", async () => {
    // A version, `intcblock 1 300` and `bytecblock "abc"`, whose last byte is at pc 11.
    const program = Buffer.from("0a200201ac022601036162638101", "hex");
    const algod = { application: async () => ({ "approval-program": program }) };
    const messages = { byPc: new Map([[9, "closed"]]), skipsConstants: true };
    expect(await explain(messages, algod, [5, 20])).toBe("closed (app=5, pc=20)");
    expect(await explain(messages, algod, [5, 9])).toBe(failure([5, 9]).reason);
  });
});
