// Carries out the Dockerfile's steps in a clean folder, with no Docker engine, and then runs the result as
// compose.yaml would. It proves the steps, the paths and the command. It cannot prove the base image or the user.
// It needs docker-compose, and sees only the files that git tracks.
import assert from "node:assert/strict";
import {
  cpSync,
  mkdirSync,
  mkdtempDisposableSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { toFunctionSelector } from "viem";
import { startAnvil } from "../devnet/anvil.ts";
import { deployCounter, walletOn } from "../devnet/evm-registry.ts";
import { freePort, ROOT, run, start, until } from "./outside.ts";

/** One `FROM`. Every path in the image starts with /edgekeeper, and here that is moved beneath `root`. */
interface Stage {
  root: string;
  workdir: string;
  env: Record<string, string>;
  commands: Record<string, string[]>;
}

using scratch = mkdtempDisposableSync(join(tmpdir(), "edgekeeper-docker-"));
const port = await freePort();
const context = join(scratch.path, "context");
for (const file of (await run(ROOT, "git", "ls-files", "-z")).split("\0").filter(Boolean)) {
  cpSync(join(ROOT, file), join(context, file));
}
const linesOf = (file: string) => readFileSync(join(context, file), "utf8").trim().split("\n");
const leaked = linesOf(".gitignore").filter((line) => !linesOf(".dockerignore").includes(`**/${line}`));
assert.deepEqual(leaked, [], ".dockerignore must leave out all that .gitignore does");

await runAsCompose(await build());
console.log(
  "The Dockerfile's steps build a keeper that runs a job, is healthy, keeps its state and stops cleanly.",
);

async function build(): Promise<Stage> {
  const stages = new Map<string, Stage>();
  let stage: Stage | undefined;
  const lines = linesOf("Dockerfile").join("\n").replaceAll("\\\n", "").split("\n");
  for (const [, word = "", text = ""] of lines.flatMap((line) => [...line.matchAll(/^([A-Z]+) (.*)/g)])) {
    if (word === "FROM") {
      const name = / AS (\w+)$/.exec(text)?.[1] ?? "image";
      stage = { root: join(scratch.path, name), workdir: scratch.path, env: {}, commands: {} };
      stages.set(`--from=${name}`, stage);
      continue;
    }
    assert.ok(stage, "the Dockerfile must start with FROM");
    const here = relocate(stage, text);
    if (word === "COPY") copy(text.split(" "), stage, stages);
    else if (word === "RUN") await run(stage.workdir, "sh", "-c", here.replace(/ -[og] 1000/g, ""));
    else if (word === "ENV") Object.assign(stage.env, Object.fromEntries([here.split("=")]));
    else if (word === "WORKDIR") {
      stage.workdir = here;
      mkdirSync(here, { recursive: true });
    } else if (/^(ENTRYPOINT|CMD|HEALTHCHECK)$/.test(word)) {
      stage.commands[word] = JSON.parse(here.slice(here.indexOf("[")));
    } else assert.match(word, /^(USER|VOLUME|EXPOSE)$/, `this check cannot carry out ${word}`);
  }
  assert.ok(stage);
  return stage;
}

function relocate({ root }: Stage, text: string): string {
  return text
    .replaceAll("/edgekeeper/", `${root}/`)
    .replaceAll("0.0.0.0", "127.0.0.1")
    .replaceAll("8787", String(port));
}

function copy(words: string[], stage: Stage, stages: Map<string, Stage>): void {
  const from = stages.get(words[0] ?? "");
  const target = words.at(-1) ?? "";
  const to = target.startsWith("/") ? relocate(stage, target) : join(stage.workdir, target);
  for (const word of words.slice(from ? 1 : 0, -1)) {
    const source = from ? relocate(from, word) : join(context, word);
    const path = statSync(source).isDirectory() ? to : join(to, basename(source));
    cpSync(source, path, { recursive: true, verbatimSymlinks: true });
  }
}

async function runAsCompose(image: Stage): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const anvil = await startAnvil();
  cleanup.defer(anvil.stop);
  const to = await deployCounter(walletOn(anvil, anvil.keys[0]), 1n);
  writeFileSync(join(context, ".env"), `RPC_URL=${anvil.url}\nKEY='${anvil.keys[1]}'\n`);
  const { services } = JSON.parse(await run(context, "docker-compose", "config", "--format", "json"));
  const [project, state] = services.keeper.volumes.map(({ target }: { target: string }) =>
    relocate(image, target),
  );

  writeFileSync(
    join(project, "keeper.toml"),
    `[networks.local]
    chain = "evm"
    chain_id = ${anvil.chainId}
    rpc = "\${RPC_URL}"
    key = "\${KEY}"
    jobs.tick = { every = "2s", run = "tick.ts", allow = [{ to = "${to}", call = "tick()" }] }`,
  );
  const job = `export default async ({ client }) => {
    await client.getBlockNumber();
    return { calls: [{ to: "${to}", data: "${toFunctionSelector("tick()")}" }] };
  };`;
  writeFileSync(join(project, "tick.ts"), job);

  const { ENTRYPOINT = [], CMD = [], HEALTHCHECK: [probe = "", ...probeArgs] = [] } = image.commands;
  const env = { PATH: process.env.PATH, ...image.env, ...services.keeper.environment };
  const keeper = cleanup.use(start(image.workdir, [...ENTRYPOINT, ...CMD], env));
  await until(
    () => keeper.output.includes('"event":"executed"'),
    () => `The job did not run:\n${keeper.output}`,
  );
  await run(image.workdir, probe, ...probeArgs);
  keeper.child.kill("SIGTERM");
  assert.deepEqual(await keeper.ended, [0, null]);
  await assert.rejects(run(image.workdir, probe, ...probeArgs), "the health check must be able to fail");
  assert.ok(readdirSync(state, { recursive: true }).some((file) => String(file).endsWith(".sqlite")));
  assert.deepEqual(
    readdirSync(project).sort(),
    ["keeper.toml", "tick.ts"],
    "the project is mounted read-only",
  );
}
