import { execFileSync } from "node:child_process";
import { renameSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startAnvil } from "../../devnet/anvil.ts";
import { operatorWith } from "./command.ts";

const ADMIN_TOKEN = "an-admin-token-for-tests-only";
const COUNTS = `import { word } from "./word.ts";
  export default async ({ storage }) => {
    const first = (await storage.get("first")) ?? word;
    await storage.set("first", first);
    return { skip: first + " then " + word };
  };`;

async function startOn(files, flags = "") {
  const anvil = await startAnvil({ blockTimeSeconds: 1 });
  onTestFinished(anvil.stop);
  const secrets = `KEY=${anvil.keys[0]}\nRPC=${anvil.url}\nADMIN_TOKEN=${ADMIN_TOKEN}`;
  const { path, edgekeeper } = operatorWith({ ".dev.vars": secrets, ...files });
  if (flags.includes("pipe")) {
    execFileSync("mkfifo", [join(path, "pipe")]);
    void writeFile(join(path, "pipe"), secrets);
  }
  const keeper = edgekeeper(`run --port 0 ${flags}`.trim());
  const url = await keeper.url();
  const read = async (route) =>
    (await fetch(url + route, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).text();
  const eventually = (get) => expect.poll(get, { timeout: 80_000, interval: 300 });
  return {
    keeper,
    secrets,
    /** As editors do, by putting a new file in the old one's place. */
    save(name, text) {
      writeFileSync(join(path, "draft"), text);
      renameSync(join(path, "draft"), join(path, name));
    },
    shows: (job, text) => eventually(() => read(`/networks/local/tasks/${job}`)).toContain(text),
    refuses: (text) => eventually(() => keeper.logged("reload_failed").at(-1)?.reason).toContain(text),
    reloads: (count) => eventually(() => keeper.logged("reloaded").length).toBe(count),
  };
}

const tomlWith = (...jobs) => `[networks.local]
  chain = "evm"
  chain_id = 31337
  rpc = "\${RPC}"
  key = "\${KEY}"
  ${jobs.map((name) => `[networks.local.jobs.${name}]\nevery = "1s"\nrun = "counts.ts"\nallow = []`).join("\n")}`;
const FILES = { "keeper.toml": tomlWith("a"), "counts.ts": COUNTS, "word.ts": 'export const word = "one";' };

test("a changed job or config is loaded on the same state, and a bad one is refused with its cause", async () => {
  const { keeper, secrets, save, shows, refuses, reloads } = await startOn(FILES);
  await shows("a", "one then one");

  save("word.ts", "export const word = ;");
  await refuses("networks.local.jobs.a.run: word.ts:1:");
  save("word.ts", 'export const word = "two";');
  await shows("a", "one then two");

  save("keeper.toml", `${tomlWith("a")}\nevry = 1`);
  await refuses("evry");
  save("keeper.toml", tomlWith("a", "b"));
  await shows("b", "two then two");

  save(".dev.vars", secrets.replace(/^KEY=.*/, ""));
  await refuses("KEY is not set");
  save(".dev.vars", secrets);
  await reloads(3);

  keeper.child.kill("SIGTERM");
  expect(await keeper.ended).toMatchObject({ code: 0, stderr: "" });
}, 240_000);

test("a keeper.config.ts is read again when a file that it imports changes", async () => {
  const { save, shows } = await startOn(
    {
      ...FILES,
      "package.json": '{ "type": "module" }',
      "name.ts": 'export default "a";',
      "keeper.config.ts": `import name from "./name.ts";
        const jobs = { [name]: { every: "1s", run: "counts.ts", allow: [] } };
        export default { networks: { local: { chain: "evm", chain_id: 31337, rpc: "\${RPC}", key: "\${KEY}", jobs } } };`,
    },
    "--config keeper.config.ts",
  );
  save("name.ts", 'export default "b";');
  await shows("b", "one then one");
}, 240_000);

test("secrets may come through a pipe", async () => {
  const { shows } = await startOn({ ...FILES, ".dev.vars": "" }, "--env-file pipe");
  await shows("a", "one then one");
}, 240_000);
