import { encodeFunctionData, parseAbi, parseEther, toFunctionSelector, zeroAddress } from "viem";
import { describe, expect, test } from "vitest";
import { EvmActions } from "../../keeper/chains/evm/jobs/actions.ts";
import { catalogue } from "../../keeper/chains/evm/jobs/catalogue.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { CONTRACT, EVM, KEYS } from "./samples.ts";

const PAYEE = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8";
const PAST_DOUBLES = 2n ** 53n + 1n;
const VAULT = parseAbi([
  "function harvest(uint256 amount)",
  "function pay(address to)",
  "function pay(address to, uint256 amount)",
  "event Opened(uint256 indexed id, address who)",
  "error Closed(uint256 id)",
]);
const FILES = {
  "vault.json": VAULT,
  "artifact.json": { abi: VAULT, bytecode: "0x" },
  "other.json": { a: 1 },
};

const EVERY = 'every = "1m"';
const TO = `to = "${CONTRACT}"`;
const HOOK = 'on = { webhook = "${HOOK}" }';
const onEvent = (event, more = "") => `on = { event = "${event}", address = "${CONTRACT}" ${more} }`;
const OPENED = onEvent("Opened(uint256 indexed id, address who, string indexed tag, (uint8 a, bool b) pair)");
const calldata = (signature, ...args) =>
  encodeFunctionData({ abi: parseAbi([`function ${signature}`]), args });

function open(...lines) {
  const toml = `${EVM}[networks.base.jobs.job]\n${lines.join("\n")}`;
  const variables = { ...KEYS, HOOK: `whsec_${btoa("a secret of ample length for a hook")}` };
  const [{ jobs }] = loadConfig(toml, variables, { read: (_key, path) => FILES[path] }).networks;
  const actions = new EvmActions(catalogue(jobs, PAYEE), { budget: { keptBy: () => 0 } });
  const run = (trigger) => ({ job: "job", key: "1", dueMs: 0, trigger });
  return {
    job: jobs[0],
    description: actions.describe("job"),
    decide: async (trigger = { kind: "schedule" }) => (await actions.decide([run(trigger)]))[0],
    accept: (...calls) => actions.accept(run({ kind: "schedule" }), calls),
    misfit: (body) => actions.misfit("job", { kind: "webhook", body }),
  };
}

test.each([
  ["e88962c17fb509fa", [TO, 'call = "harvest(uint256)"', "args = [5]"]],
  [
    "93fdbf8b62cce2d8",
    [TO, 'call = "f()"', 'value = "1 gwei"', "gas_limit = 90000", 'when = { call = "ready()" }'],
  ],
  [
    "baa7dbe141116b42",
    [
      TO,
      'call = "f()"',
      `when = { call = "g(bool)", args = [true], from = "${PAYEE}", revert_is_false = true }`,
    ],
  ],
  ["df1c2e7a891ab621", [`upkeep = "${CONTRACT}"`, 'check_data = "0x01"']],
  ["7924feeeae421229", [TO, 'call = "f(uint256)"', 'resolver = { call = "checker(uint8)", args = [1] }']],
])("a job keeps the fingerprint %s that version 0.1.0 gave it, with an ABI too", (fingerprint, lines) => {
  expect(open(EVERY, ...lines).description.fingerprint).toBe(fingerprint);
  expect(open(EVERY, ...lines, 'abi = "vault.json"').description.fingerprint).toBe(fingerprint);
});

describe("constant calls", () => {
  test("arguments take amounts with units, and hex and text are left as they are", async () => {
    const args = 'args = ["1.5 ETH", ["2gwei", "0xe"], "1 ETH", "{body.x}"]';
    const { calls } = await open(EVERY, TO, 'call = "f(uint256,uint64[],string,string)"', args).decide();
    const values = [parseEther("1.5"), [2_000_000_000n, 14n], "1 ETH", "{body.x}"];
    expect(calls[0].data).toBe(calldata("f(uint256,uint64[],string,string)", ...values));
  });

  test.each(["vault.json", "artifact.json"])(
    "%s gives a bare name its types, and the call its errors",
    async (file) => {
      const { calls } = await open(EVERY, TO, `abi = "${file}"`, 'call = "harvest"', "args = [7]").decide();
      expect(calls).toMatchObject([{ data: calldata("harvest(uint256)", 7n), abi: [{ name: "Closed" }] }]);
    },
  );

  test("each of several calls knows the ones that follow it", async () => {
    const list = `calls = [{ ${TO}, data = "0xabcdef0102", value = "1 wei", gas_limit = 50000 },
      { transfer = { token = "${CONTRACT}", to = "${PAYEE}", amount = 9, daily_amount = 20 } },
      { transfer = { to = "${PAYEE}", amount = "2 ETH" } }]`;
    const { calls, amounts } = await open(EVERY, list, "gas_limit = 70000").decide();
    expect(calls).toMatchObject([
      { to: CONTRACT, data: "0xabcdef0102", value: 1n, gasLimit: 50_000n },
      { to: CONTRACT, data: calldata("transfer(address,uint256)", PAYEE, 9n), value: 0n, gasLimit: 70_000n },
      { to: PAYEE, data: "0x", value: parseEther("2") },
    ]);
    expect(calls.map(({ followedBy }) => followedBy?.map(({ to }) => to))).toEqual([
      [CONTRACT, PAYEE],
      [PAYEE],
      undefined,
    ]);
    expect(amounts).toEqual([{ limit: "1", amount: 9n, dailyAmount: 20n }]);
  });
});

describe("fields", () => {
  const order = () =>
    open(
      HOOK,
      TO,
      'call = "f(uint256,(address,string))"',
      'args = ["{body.order.id}", ["{body.to}", "{body.memo}"]]',
    );

  test("keep every digit, and what one holds is never read as another field", async () => {
    const body = `{"order":{"id":${PAST_DOUBLES}},"to":"${PAYEE}","memo":"{body.to}"}`;
    const { calls } = await order().decide({ kind: "webhook", body });
    expect(order().misfit(body)).toBeUndefined();
    expect(calls[0].data).toBe(calldata("f(uint256,(address,string))", PAST_DOUBLES, [PAYEE, "{body.to}"]));
  });

  test.each([
    ["{}", "{body.order.id} is missing"],
    ["order=1", "the body is not JSON"],
    ['{"order":{"id":1e30}}', "{body.order.id}: write a whole number"],
    ['{"order":{"id":"1 ETH"}}', "{body.order.id}: write a whole number"],
    ['{"order":{"id":-1}}', "{body.order.id}: out of range"],
    ['{"order":{"id":1},"to":"0x12"}', "{body.to}: write an address"],
    [`{"order":{"id":1},"to":"${PAYEE}","memo":5}`, "{body.memo}: write text"],
  ])("the body %s does not fit", async (body, message) => {
    expect(order().misfit(body)).toContain(message);
    expect((await order().decide({ kind: "webhook", body })).failure.reason).toContain(message);
  });

  test("a condition's fields are checked too, and make it a check of each run", () => {
    const job = open(HOOK, TO, 'call = "f()"', 'when = { call = "g(bool)", args = ["{body.on}"] }');
    expect(job.misfit('{"on":3}')).toContain("{body.on}: write true or false");
    expect(job.description.checksEachRun).toBe(true);
  });

  test("an event's struct fills one with other names, and its integer is held to the parameter's range", async () => {
    const job = open(
      OPENED,
      TO,
      'call = "f(uint8,(uint8 x, bool y),bool)"',
      'args = ["{event.0}", "{event.pair}", "{event.pair.b}"]',
    );
    const decide = (id) => job.decide({ kind: "event", event: { 0: id, pair: { a: 4, b: true } } });
    expect((await decide(255n)).calls[0].data).toBe(
      calldata("f(uint8,(uint8,bool),bool)", 255, [4, true], true),
    );
    expect((await decide(256n)).failure.reason).toContain("{event.0}: out of range");
  });

  test("a transfer is held to max_amount, and reports what it moves", async () => {
    const job = open(
      HOOK,
      'transfer = { to = "{body.to}", amount = "{body.n}", max_amount = "1 ETH", daily_amount = "3 ETH" }',
    );
    const body = (n, to = PAYEE) => JSON.stringify({ to, n });
    expect(await job.decide({ kind: "webhook", body: body("1 ETH") })).toMatchObject({
      calls: [{ to: PAYEE, value: parseEther("1") }],
      amounts: [{ amount: parseEther("1"), dailyAmount: parseEther("3") }],
    });
    expect(job.misfit(body("1000000000000000001"))).toBe(
      "{body.n} is 1.000000000000000001 ETH, and max_amount is 1 ETH",
    );
    expect(job.misfit(body(1, zeroAddress))).toContain("{body.to} is the zero address");
  });
});

describe("a code job's calls", () => {
  const job = (allow) => open(EVERY, 'run = "price.ts"', `allow = [${allow}]`);
  const update = { to: CONTRACT, data: calldata("update(uint256)", 1n), value: 0n };
  const UPDATE = `{ ${TO}, call = "update(uint256)", max_value = "1 gwei" }`;

  test("pass when a line covers the address, the function and the value", () => {
    const { accept } = job(
      `${UPDATE}, { to = "*", call = "poke()" }, { to = "${PAYEE}", max_value = "1 wei" }`,
    );
    const calls = [
      { ...update, value: 10n ** 9n },
      { to: PAYEE, data: calldata("poke()"), value: 0n },
      { to: PAYEE, data: "0x", value: 1n },
    ];
    expect(accept(...calls)).toMatchObject({ kind: "send", calls });
  });

  test.each([
    [
      { ...update, to: PAYEE },
      `(update(uint256)) is not allowed. Add to allow: { to = "${PAYEE}", call = "update(uint256)" }`,
    ],
    [{ ...update, value: 10n ** 9n + 1n }, "carries more than max_value"],
    [{ ...update, data: calldata("drain()") }, `call = "${toFunctionSelector("drain()")}" }`],
    [{ ...update, data: calldata("drain()"), signature: "drain()" }, 'call = "drain()" }'],
    [{ ...update, data: "0x", value: 5n }, "(a payment) is not allowed"],
  ])("are refused with a line that would allow them (%#)", (call, message) => {
    const { reason } = job(UPDATE).accept(update, call).failure;
    expect(reason).toMatch(/^call 2 /);
    expect(reason).toContain(message);
    expect(job(`${UPDATE}, ${reason.split("Add to allow: ")[1]}`).accept(update, call).kind).toBe("send");
  });

  test("are refused when malformed", () => {
    expect(job(UPDATE).accept({ ...update, value: -1n }).failure.reason).toBe("call 1 has no valid `value`");
  });
});

test.each([
  [
    [EVERY, TO, 'call = "harvst"', 'abi = "vault.json"'],
    "job.call: the ABI has no function named harvst. Did you mean harvest?",
  ],
  [[EVERY, TO, 'call = "pay"', 'abi = "vault.json"'], "Write one of: pay(address), pay(address,uint256)"],
  [[EVERY, TO, 'call = "harvest"'], "job.call: write the function with its parameter types"],
  [[EVERY, TO, 'call = "f()"', 'abi = "other.json"'], "job.abi: other.json holds no ABI"],
  [[EVERY, TO, 'call = "f()"', 'data = "0x"'], "job.call: `data` is the whole calldata"],
  [
    [EVERY, TO, 'call = "f(uint256)"', 'args = ["1 BTC"]'],
    "job.args: argument 1 (uint256): BTC is not a unit",
  ],
  [[EVERY, TO, 'call = "f(uint256)"', 'args = ["{body.n}"]'], "only a job with on = { webhook"],
  [[HOOK, TO, 'call = "f(string)"', 'args = ["{event.n}"]'], "only a job with on = { event"],
  [[HOOK, TO, 'call = "f(string)"', 'args = ["id-{body.n}"]'], "a field fills a whole value"],
  [[HOOK, 'to = "{body.to}"', 'call = "f()"'], "job.to: write an address"],
  [[HOOK, TO, 'call = "{body.call}"'], "job.call: write the function"],
  [[HOOK, TO, 'data = "{body.data}"'], "job.data: write bytes"],
  [
    [HOOK, TO, 'call = "transfer(address,uint256)"', 'args = ["{body.to}", 1]'],
    "job.call: a transfer that takes a field",
  ],
  [
    [HOOK, 'transfer = { to = "{body.to}", amount = "1 ETH", daily_amount = "1 ETH" }'],
    "job.transfer.max_amount: missing",
  ],
  [
    [HOOK, `transfer = { ${TO}, amount = "{body.n}", max_amount = "1 ETH" }`],
    "job.transfer.daily_amount: missing",
  ],
  [
    [HOOK, `transfer = { ${TO}, amount = 1, token = "{body.token}" }`],
    "job.transfer.token: write an address",
  ],
  [[EVERY, `transfer = { ${TO}, amount = 1 }`], "job.transfer.amount: 1 has no unit"],
  [
    [EVERY, `transfer = { ${TO}, amount = "1 ETH", token = "${PAYEE}" }`],
    "job.transfer.amount: write a whole number",
  ],
  [
    [EVERY, `transfer = { ${TO}, amount = "2 ETH", daily_amount = "1 ETH" }`],
    "daily_amount: it is below amount",
  ],
  [[EVERY, `transfer = { ${TO}, amount = "1 ETH" }`, 'value = "1 ETH"'], "Remove value"],
  [[EVERY, `transfer = { ${TO}, amount = "1 ETH" }`, 'when = { call = "f()" }'], "job.when.to: missing"],
  [[EVERY, "calls = []"], "job.calls: the list is empty"],
  [
    [EVERY, `calls = [{ ${TO}, call = "f()" }, { ${TO}, call = "g(bool)" }]`],
    "job.calls[1].args: the call takes 1 argument",
  ],
  [[EVERY, 'run = "a.ts"'], "job.allow: missing"],
  [[EVERY, 'run = "a.ts"', `allow = [{ ${TO} }]`], "job.allow[0].call: missing"],
  [[EVERY, 'run = "a.ts"', "allow = []", 'when = { call = "f()" }'], "Remove when"],
  [[EVERY, TO, 'call = "f()"', "allow = []"], "job.allow: only a job with `run` takes it"],
  [
    [OPENED, TO, 'call = "f(uint256)"', 'args = ["{event.who}"]'],
    "{event.who} is of type address, not uint256",
  ],
  [[OPENED, TO, 'call = "f(string)"', 'args = ["{event.tag}"]'], "only the hash of an indexed string"],
  [
    [OPENED, TO, 'call = "f(uint256)"', 'args = ["{event.di}"]'],
    "has no {event.di}. Use one of: id, who, tag, pair",
  ],
  [[onEvent("Opened"), TO, 'call = "f()"'], "job.on.event: write the event as it is declared"],
  [['on = { event = "A()" }', TO, 'call = "f()"'], "job.on.address: missing"],
  [
    [onEvent("A(uint8 n)", ", where = { m = 1 }"), TO, 'call = "f()"'],
    "job.on.where.m: the event has no such parameter",
  ],
  [[onEvent("A(uint8 n)", ", where = { n = 256 }"), TO, 'call = "f()"'], "job.on.where.n: out of range"],
  [[onEvent("A(uint8[] n)", ", where = { n = [1] }"), TO, 'call = "f()"'], "cannot compare an array"],
])("%j is refused", (lines, message) => {
  expect(() => open(...lines)).toThrow(message);
});

test("an event is found in the ABI by its name or its bare signature, with its indexed parameters", () => {
  for (const event of ["Opened", "Opened(uint256,address)"]) {
    const { job } = open(
      onEvent(event, ", where = { id = [1, 2] }"),
      'abi = "vault.json"',
      TO,
      'call = "f()"',
    );
    expect(job.event.topics.map((topics) => topics.length)).toEqual([1, 2]);
  }
});
