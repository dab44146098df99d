// A fixture is never rewritten. For a new schema version, `SAVE_FIXTURES=1 npm test -- fixtures` adds its own.
import { copyFileSync, globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { decode, encode } from "../../keeper/store/codec.ts";
import { decodeFormat1 } from "../../keeper/store/migrations/format-1.ts";
import { SCHEMA_VERSION } from "../../keeper/store/schema.ts";
import { openStore } from "../../keeper/store/store.ts";
import { nodeSqlite } from "../support/sqlite.ts";
import { play, STORIES } from "./stories.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");

/** All that an operator could see of the state, but for wording that a later version may improve. */
function contentsOf({ keeper, outbox }) {
  const { flights, counts, totals, hours, today, funds, head, scannedAtMs } = keeper.report();
  const { tasks } = keeper.tasks({ offset: 0, limit: 100 });
  return {
    report: { flights, counts, totals, hours, today, funds, head, scannedAtMs },
    tasks: tasks.map(({ id, state, failures, target, dueHeight, retryAtMs, amounts }) => ({
      id,
      state,
      failures,
      target,
      dueHeight,
      retryAtMs,
      amounts,
    })),
    history: keeper.history({ limit: 100 }),
    alerts: outbox.after(0, 100),
  };
}

function openCopy(path) {
  const folder = mkdtempSync(join(tmpdir(), "edgekeeper-fixture-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  copyFileSync(path, join(folder, "copy.sqlite"));
  return nodeSqlite(join(folder, "copy.sqlite"));
}

async function save(story, path) {
  const sql = nodeSqlite();
  await play(story, sql);
  sql.run("VACUUM INTO ?", `${path}.sqlite`);
  const flying = [...openStore(sql, story.clock).store.read().flights.values()].map(({ txIds }) => txIds[0]);
  const saved = { savedAtMs: story.clock.nowMs(), flying, contents: contentsOf(story.open(sql)) };
  writeFileSync(`${path}.json`, `${encode(saved)}\n`);
}

describe.each(Object.keys(STORIES))("a database of a network on %s", (chain) => {
  const names = () =>
    globSync(`${chain}-v*.sqlite`, { cwd: FIXTURES }).map((file) => file.replace(".sqlite", ""));

  test("is kept for this schema version", async () => {
    const name = `${chain}-v${SCHEMA_VERSION}`;
    if (process.env.SAVE_FIXTURES && !names().includes(name))
      await save(await STORIES[chain](), join(FIXTURES, name));
    expect(names()).toContain(name);
  });

  test.each(names())("%s opens whole, and its flights land as they were signed", async (name) => {
    const decodeFixture = name.endsWith("-v1") ? decodeFormat1 : decode;
    const { savedAtMs, flying, contents } = decodeFixture(
      readFileSync(join(FIXTURES, `${name}.json`), "utf8"),
    );
    const story = await STORIES[chain]();
    await play(story, nodeSqlite());
    await story.clock.sleep(Math.max(0, savedAtMs - story.clock.nowMs()));

    const run = story.open(openCopy(join(FIXTURES, `${name}.sqlite`)));
    expect(decode(encode(contentsOf(run)))).toMatchObject(contents);
    expect(flying).toHaveLength(2);
    expect(await story.landed()).not.toContain(flying[0]);

    await run.runUntil(() => run.keeper.report().flights === 0, { pollMs: 1_000 });
    expect(await story.landed()).toEqual(expect.arrayContaining(flying));
    const settled = run.keeper.history({ limit: 100 }).filter(({ txId }) => flying.includes(txId));
    expect(settled.map(({ outcome }) => outcome)).toEqual(["executed", "executed"]);
  });
});
