// Runs a script of this checkout on a fresh clone: `node scripts/launch.js SCRIPT [ARGUMENT…]`.
// This launcher must run on Node 20 with nothing installed. It downloads only into folders that git ignores.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const CACHE = join(ROOT, ".cache");
const NODE_MAJOR = Number.parseInt(readFileSync(join(ROOT, ".node-version"), "utf8"), 10);
const WINDOWS = process.platform === "win32";
const NPM_QUIETLY = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];

/** Ways to get Node, best first. Each installs into a folder of its own. */
const NODE_SOURCES = [
  {
    name: "conda-forge",
    binary: WINDOWS ? "node.exe" : "bin/node",
    install: (folder) =>
      run("micromamba", ["create", "-qy", "-p", folder, "-c", "conda-forge", `nodejs=${NODE_MAJOR}`]),
  },
  {
    name: "npm",
    binary: `node_modules/node/bin/node${WINDOWS ? ".exe" : ""}`,
    install: (folder) =>
      run("npm", [
        "install",
        "--prefix",
        folder,
        "--ignore-scripts=false",
        ...NPM_QUIETLY,
        `node@${NODE_MAJOR}`,
      ]),
  },
].map((source) => ({ ...source, folder: join(CACHE, `node-${NODE_MAJOR}-${source.name}`) }));

if (!findNode() || !dependenciesInstalled()) await setUp();
// Without the `--`, Node takes the script's own --env-file for itself.
launch(findNode(), ["--", ...process.argv.slice(2)]);

function findNode() {
  if (Number.parseInt(process.versions.node, 10) >= NODE_MAJOR) return process.execPath;
  const source = NODE_SOURCES.find(({ folder }) => existsSync(join(folder, "installed")));
  return source && join(source.folder, source.binary);
}

/** npm writes its own copy of the lock file last, so a missing or older one shows an unfinished or stale install. */
function dependenciesInstalled() {
  const packagesIn = (path) =>
    existsSync(join(ROOT, path)) ? JSON.parse(readFileSync(join(ROOT, path), "utf8")).packages : {};
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional, devOptional }]) =>
      !path || optional || devOptional || installed[path]?.version === version,
  );
}

async function setUp() {
  const unlock = await lock();
  if (!findNode()) {
    console.error(
      `Node ${process.versions.node} is too old for wrangler. Getting Node ${NODE_MAJOR} into .cache/ …`,
    );
    if (!NODE_SOURCES.some(installNode))
      fail(`could not get Node ${NODE_MAJOR}. Install it from nodejs.org, and try again`);
  }
  if (!dependenciesInstalled()) {
    console.error("Installing dependencies …");
    const install = existsSync(join(ROOT, "node_modules")) ? ["install", "--no-save"] : ["ci"];
    if (!run("npm", [...install, "--include=dev", "--ignore-scripts", ...NPM_QUIETLY])) {
      fail("could not install dependencies. Mend what npm reports above, and try again");
    }
  }
  unlock();
}

function installNode({ folder, binary, install }) {
  rmSync(folder, { recursive: true, force: true });
  if (!install(folder) || !existsSync(join(folder, binary))) return false;
  writeFileSync(join(folder, "installed"), "");
  return true;
}

/** Two commands may start at once on a fresh clone. A lock whose holder has died is taken over. */
async function lock() {
  const path = join(CACHE, "launch.pid");
  mkdirSync(CACHE, { recursive: true });
  for (;;) {
    try {
      writeFileSync(path, String(process.pid), { flag: "wx" });
      return () => rmSync(path);
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
    await sleep(250);
    try {
      process.kill(Number(readFileSync(path, "utf8")), 0);
    } catch (error) {
      if (error.code === "ESRCH") rmSync(path, { force: true });
    }
  }
}

/** The command's output goes to stderr, so that only the script writes to stdout. */
function run(command, args) {
  return spawnSync(command, args, { cwd: ROOT, stdio: ["ignore", 2, 2], shell: WINDOWS }).status === 0;
}

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

function launch(node, args) {
  const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH };
  if (process.execve && !WINDOWS) process.execve(node, [node, ...args], env);

  // An older Node has no execve, so it runs the script as a child, passes signals on and exits as the child does.
  const follow = new URL("follow-launcher.js", import.meta.url).href;
  const child = spawn(node, [`--import=${follow}`, ...args], { env, stdio: [0, 1, 2, "pipe"] });
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  for (const signal of signals) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => {
    for (const each of signals) process.removeAllListeners(each);
    if (signal) process.kill(process.pid, signal);
    process.exit(code ?? 1);
  });
}
