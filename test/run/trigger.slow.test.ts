import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setScene } from "./scene.ts";

test("trigger starts a manual job once for each key, and refuses any other job", async () => {
  const { edgekeeper, path, chain, target } = await setScene();
  const call = `to = ${target}\ncall = "tick()uint64"`;
  const jobs = `\n[networks.local.jobs.payout]\non = "manual"\n${call}\n[networks.local.jobs.yearly]\ncron = "@yearly"\n${call}`;
  appendFileSync(join(path, "keeper.toml"), jobs);
  const project = "--config keeper.toml --env-file arcron.env";
  const keeper = edgekeeper(`run ${project} --port 0 --log-format json`);
  const url = await keeper.url();
  const trigger = (line) => edgekeeper(`trigger ${line} --env-file arcron.env --url ${url}`).ended;

  expect(await trigger("payout --key june")).toMatchObject({
    code: 0,
    stdout: "local payout queued: manual-june\n",
  });
  await keeper.waitFor("executed", { job: "payout" });
  const [repeat, other] = await Promise.all([trigger("payout --key june --json"), trigger("yearly")]);
  expect(JSON.parse(repeat.stdout)).toEqual({ outcome: "repeat", run: "manual-june" });
  expect(other).toMatchObject({ code: 2, stderr: expect.stringContaining("manual") });
  expect(await chain.counter(target)).toBe(1n);
});
