import { expect, test, vi } from "vitest";
import { reloadOnChange } from "../../cli/run/reload.ts";

// A file that is not there never changes, and one that was read in 1970 has changed since.
const version = (name, isStale) => ({
  deployment: { variables: { name } },
  missingKeys: [],
  files: [isStale ? import.meta.filename : "absent"],
  readAtMs: 0,
});

/** What happens when "old" is running, and the files become each of these versions in turn. */
async function stepsFor(...names) {
  const steps = [];
  const ending = new AbortController();
  const worker = {
    async redeploy({ variables }) {
      steps.push(variables.name);
      if (variables.name === "broken") throw new Error("it failed to start");
    },
    operate: async ({ kind }) => void steps.push(kind),
  };
  const reloading = reloadOnChange(version("old", true), {
    worker,
    log: { print: ({ event, reason }) => steps.push(reason ? `${event}: ${reason}` : event) },
    loadAgain: async () => version(names.shift(), names.length > 0),
    signal: ending.signal,
  });
  await vi.waitUntil(() => steps.includes("start"), 30_000);
  ending.abort();
  await expect(reloading).rejects.toThrow("aborted");
  return steps;
}

test.concurrent("when workerd refuses the new config, the old one is started again", async () => {
  expect(await stepsFor("broken")).toEqual(["broken", "reload_failed: it failed to start", "old", "start"]);
});

test.concurrent("a save that changes nothing restarts nothing", async () => {
  expect(await stepsFor("old", "new")).toEqual(["new", "reloaded", "start"]);
});
