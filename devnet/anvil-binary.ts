import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtempDisposable, rename } from "node:fs/promises";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import manifest from "../package.json" with { type: "json" };

const IS_WINDOWS = process.platform === "win32";
const VERSION = manifest.devDependencies["@foundry-rs/anvil"];
/** The binary's own package. The launcher in `@foundry-rs/anvil` would be one more process to leave running. */
const PACKAGE = `@foundry-rs/anvil-${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
const BINARY = `${PACKAGE}/bin/anvil${IS_WINDOWS ? ".exe" : ""}`;

/** The path of anvil. A keeper has no use for it, so the installed package fetches it only when it is first wanted. */
export async function anvilBinary(): Promise<string> {
  const folders = createRequire(import.meta.url).resolve.paths(PACKAGE) ?? [];
  const installed = folders.map((folder) => join(folder, BINARY)).find(existsSync);
  if (installed) return installed;

  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const cached = join(cache, manifest.name, `anvil-${VERSION}`, basename(BINARY));
  if (!existsSync(cached)) await fetchTo(cached);
  return cached;
}

/** The binary is moved into place last, so a download that is cut short is never taken for anvil. */
async function fetchTo(path: string): Promise<void> {
  console.error(`Fetching anvil ${VERSION} with npm, into ${dirname(path)}…`);
  await mkdir(dirname(path), { recursive: true });
  await using draft = await mkdtempDisposable(join(dirname(path), "download-"));
  const args = ["install", "--prefix=.", "--ignore-scripts", "--no-audit", "--loglevel=error"];
  await promisify(execFile)("npm", [...args, `${PACKAGE}@${VERSION}`], {
    cwd: draft.path,
    shell: IS_WINDOWS,
  }).catch((error) => {
    throw new Error(`npm could not fetch ${PACKAGE}@${VERSION}: ${error.stderr?.trim() || error.message}`);
  });
  await rename(join(draft.path, "node_modules", BINARY), path);
}
