// Compiles contracts/algorand into its committed artifacts. With --check it writes nothing, and
// fails if they differ. Needs Python 3.12 or later, uv or micromamba; or PUYA_PATH.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, globSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";

/** The compiler back end that this puya-ts needs. puya-ts would otherwise fetch one from GitHub. */
const PUYA_VERSION = "5.10.1";
const ROOT = join(import.meta.dirname, "..");
const SOURCES = join(ROOT, "contracts", "algorand");
const ARTIFACTS = join(SOURCES, "artifacts");
const EXAMPLE = join(ROOT, "examples", "prize-draw", "prize-draw.algo.ts");
const CACHE = join(ROOT, ".cache");

function run(program: string, args: string[]): void {
  execFileSync(program, args, { cwd: SOURCES, stdio: ["ignore", process.stderr, process.stderr] });
}

function succeeds(program: string, args: string[]): boolean {
  return spawnSync(program, args, { stdio: "ignore" }).status === 0;
}

function findPython(): string | undefined {
  const pyenv = process.env.PYENV_ROOT ?? join(homedir(), ".pyenv");
  const candidates = ["python3", "python3.13", "python3.12", ...globSync(`${pyenv}/versions/*/bin/python`)];
  const isRecent = "import sys, ensurepip; sys.exit(sys.version_info < (3, 12))";
  return candidates.find((python) => succeeds(python, ["-c", isRecent]));
}

function createEnvironment(folder: string): void {
  const python = findPython();
  if (python) run(python, ["-m", "venv", folder]);
  else if (succeeds("uv", ["--version"])) run("uv", ["venv", "--seed", "--python", "3.12", folder]);
  else if (succeeds("micromamba", ["--version"])) {
    run("micromamba", ["create", "-qy", "-p", folder, "-c", "conda-forge", "python=3.12", "pip"]);
  } else {
    console.error("The compiler needs Python 3.12 or later. Install it, uv or micromamba, or set PUYA_PATH.");
    process.exit(2);
  }
}

function installBackEnd(): string {
  const folder = join(CACHE, `puya-${PUYA_VERSION}`);
  const puya = join(folder, "bin", "puya");
  if (succeeds(puya, ["--version"])) return puya;
  rmSync(folder, { recursive: true, force: true });
  createEnvironment(folder);
  run(join(folder, "bin", "python"), ["-m", "pip", "install", "--quiet", `puyapy==${PUYA_VERSION}`]);
  return puya;
}

function compile(outDir: string): void {
  if (!succeeds("npm", ["ls", "--prefix", SOURCES])) run("npm", ["ci", "--ignore-scripts", "--no-audit"]);
  // The compiler finds its library from a source's own folder, so it is given a copy of the example.
  const example = join(SOURCES, ".cache", basename(EXAMPLE));
  cpSync(EXAMPLE, example);
  run(join(SOURCES, "node_modules", ".bin", "puya-ts"), [
    ...globSync("*.algo.ts", { cwd: SOURCES }).sort(),
    example,
    `--puya-path=${process.env.PUYA_PATH ?? installBackEnd()}`,
    `--out-dir=${outDir}`,
    // Debug comments quote the source, so with them rewording a comment would change the artifacts.
    "--debug-level=0",
    "--no-output-arc32",
    "--no-output-source-map",
    "--log-level=warning",
  ]);
}

function differingFiles(built: string): string[] {
  const read = (path: string) => existsSync(path) && readFileSync(path, "utf8").replaceAll("\r\n", "\n");
  const names = new Set([...readdirSync(built), ...globSync("*", { cwd: ARTIFACTS })]);
  return [...names].filter((name) => read(join(built, name)) !== read(join(ARTIFACTS, name)));
}

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const built = mkdtempSync(join(tmpdir(), "edgekeeper-teal-"));
try {
  compile(built);
  const stale = differingFiles(built);
  if (stale.length === 0) console.log("The Algorand artifacts match their sources.");
  else if (check) {
    console.error(`Out of date: ${stale.join(", ")}. Run node scripts/build-algorand.ts and commit.`);
    process.exitCode = 1;
  } else {
    rmSync(ARTIFACTS, { recursive: true, force: true });
    cpSync(built, ARTIFACTS, { recursive: true });
    console.log(`Wrote ${stale.join(", ")}.`);
  }
} finally {
  rmSync(built, { recursive: true, force: true });
}
