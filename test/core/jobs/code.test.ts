import { expect, test } from "vitest";
import { CODE, every, FakeChain } from "./fake-chain.ts";

/** A job whose code counts its decisions in storage. `decide` gives the rest of its answer. */
function counting(decide = (_count) => ({}), { handlers = {}, others = {}, job = every(30) } = {}) {
  const chain = new FakeChain({ job: { ...job, ...CODE }, ...others });
  const requests = [];
  chain.runCode = async (request) => {
    requests.push(request);
    if (request.kind !== "decide") return { kind: "done", output: [], storage: request.storage };
    const count = Number(request.storage.get("count") ?? 0) + 1;
    const storage = new Map([["count", String(count)]]);
    return {
      kind: "calls",
      calls: [{ name: `call ${count}` }],
      storage,
      handlers,
      output: [],
      ...(await decide(count)),
    };
  };
  const sent = () => chain.ran("job").map(({ call }) => call.name);
  return { chain, requests, sent, kinds: () => requests.map(({ kind }) => kind) };
}

test("code runs once for each run, lands in the same block as a plain job, and keeps its storage across crashes", async () => {
  const { chain, sent, kinds } = counting(undefined, { others: { plain: every(30) } });
  for (let crashes = 0; crashes < 4; crashes++) {
    await chain.run(25);
    chain.restart();
  }
  expect(sent()).toEqual(["call 1", "call 2", "call 3"]);
  expect(kinds()).toHaveLength(3);
  expect(chain.ran("job").map(({ height }) => height)).toEqual(
    chain.ran("plain").map(({ height }) => height),
  );
});

test("a throw fails the run in the code's words, once, and drops its writes", async () => {
  let throws = true;
  const { chain, sent, kinds } = counting(
    () => throws && { kind: "error", message: "job.ts:3: no price", output: ["hi"] },
  );
  await chain.run(50);
  expect(kinds()).toHaveLength(1);
  expect(chain.keeper.task("job")).toMatchObject({
    state: "failing",
    reason: "job.ts:3: no price",
    output: ["hi"],
  });
  expect(chain.history("missed")).toEqual([]);
  throws = false;
  await chain.run(20);
  expect(sent()).toEqual(["call 1"]);
});

test("a skip keeps its writes and shows its text", async () => {
  const { chain, sent } = counting((count) => count === 1 && { kind: "skip", note: "unchanged" });
  await chain.run(40);
  expect(chain.keeper.task("job").reason).toBe("its code skipped: unchanged");
  await chain.run(30);
  expect(sent()).toEqual(["call 2"]);
});

test("a call that allow refuses is never simulated, and its writes are dropped", async () => {
  let calls = [{ name: "forbidden" }];
  const { chain, sent } = counting(() => calls && { calls });
  chain.revertsInSimulation = ({ name }) => expect(name).not.toBe("forbidden") && undefined;
  await chain.run(40);
  expect(chain.history("failed")).toMatchObject([{ reason: "allow has no such call" }]);
  calls = undefined;
  await chain.run(30);
  expect(sent()).toEqual(["call 1"]);
});

test("code that hangs delays no other job, and fails after its timeout", async () => {
  const { chain } = counting(() => new Promise(() => {}), { job: every(60), others: { plain: every(10) } });
  await chain.run(110);
  expect(chain.ran("plain").map(({ key, timeMs }) => timeMs - Number(key))).toEqual(Array(10).fill(2_000));
  expect(chain.history("failed")).toMatchObject([
    { reason: expect.stringContaining("no answer within its timeout") },
  ]);
});

test("code that is slower than its period still gets its calls sent", async () => {
  const answers = [];
  const { chain, sent } = counting(() => new Promise((done) => answers.push(done)), { job: every(5) });
  await chain.run(25);
  answers[0]();
  await chain.run(4);
  expect([sent(), chain.history("missed")]).toEqual([["call 1"], []]);
});

test("calls that go stale unsent are decided again, from the storage before them", async () => {
  const { chain, sent, requests } = counting(undefined, { job: every(3_600) });
  chain.isHeldBack = () => "too dear";
  await chain.run(3_600 + 100);
  chain.isHeldBack = () => undefined;
  await chain.run(10);
  expect(requests.map(({ storage }) => storage.size)).toEqual([0, 0]);
  expect(sent()).toEqual(["call 1"]);
});

test("once one call has landed, the run is never decided again", async () => {
  const { chain, sent, kinds } = counting(() => ({ calls: [{ name: "first" }, { name: "second" }] }), {
    job: every(3_600),
  });
  chain.isHeldBack = ({ name }) => (name === "second" ? "too dear" : undefined);
  await chain.run(3_600 + 200);
  chain.restart();
  chain.isHeldBack = () => undefined;
  await chain.run(10);
  expect([sent(), kinds()]).toEqual([["first", "second"], ["decide"]]);
});

test("--once waits for the code, and sends every call of its run", async () => {
  const calls = [{ name: "first" }, { name: "second" }, { name: "third" }];
  const { chain, sent } = counting(() => ({ calls }), { job: every(3_600) });
  await chain.run(1);
  chain.pass(3_600_000);
  chain.restart();
  expect(await chain.keeper.once()).toEqual({ ok: true });
  expect(sent()).toEqual(["first", "second", "third"]);
});

test("--once is not a success while code has yet to answer", async () => {
  const { chain } = counting(() => new Promise(() => {}));
  chain.restart({ job: { ...every(3_600), code: { ...CODE.code, timeoutMs: 300_000 } } });
  await chain.run(1);
  chain.pass(3_600_000);
  expect(await chain.keeper.once()).toEqual({ ok: false });
});

test("code is not asked while its last calls are being confirmed", async () => {
  const { chain, kinds } = counting(undefined, { job: every(2) });
  chain.confirmations = 10;
  await chain.run(19);
  expect(kinds()).toEqual(["decide"]);
});

test("onSuccess and onFailure are each called once for their run, before the next is decided", async () => {
  const { chain, requests, kinds } = counting(undefined, { handlers: { onSuccess: true, onFailure: true } });
  chain.revertsInSimulation = ({ name }) => (name === "call 2" ? "stale price" : undefined);
  await chain.run(100);
  expect(kinds()).toEqual(["decide", "success", "decide", "failure", "decide", "success"]);
  expect(requests[1].txIds).toEqual([chain.history("executed")[0].txId]);
  expect(requests[3]).toMatchObject({ failure: { reason: "stale price" }, calls: [{ name: "call 2" }] });
});

test("onFailure is not put off by the backoff that follows paid reverts", async () => {
  const { chain, kinds } = counting(undefined, { handlers: { onFailure: true }, job: every(3_600) });
  chain.revertsWhenMined = () => "too late";
  await chain.run(3_600 + 40);
  expect([kinds(), chain.mined.length]).toEqual([["decide", "failure"], 3]);
});

test("a handler that a crash cut short is called again", async () => {
  const { chain, kinds } = counting(undefined, { handlers: { onSuccess: true } });
  await chain.run(60, () => kinds().includes("success"));
  chain.restart();
  await chain.run(10);
  expect(kinds()).toEqual(["decide", "success", "success"]);
});

test("a job's storage is deleted when the job leaves the config", async () => {
  const { chain } = counting();
  const stored = () => chain.sql.run("SELECT name FROM blobs WHERE name LIKE 'job:%'");
  await chain.run(40);
  expect(stored()).toHaveLength(1);
  chain.restart({ other: every(60) });
  await chain.run(1);
  expect(stored()).toEqual([]);
});
