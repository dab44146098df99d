import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { BuildOptions } from "esbuild";
import settings from "./worker-build.json" with { type: "json" };

const ROOT = fileURLToPath(new URL("../../", import.meta.url));
const CACHE = join(ROOT, "node_modules", ".cache", "edgekeeper");
const BUNDLE = join(CACHE, "index.js");
const STAMP = join(CACHE, "sources.json");

/** The path of the Worker as one file, built again only when one of its sources has changed. */
export async function bundleWorker(): Promise<string> {
  if (existsSync(BUNDLE) && existsSync(STAMP)) {
    const { sources, fingerprint } = JSON.parse(await readFile(STAMP, "utf8"));
    if ((await fingerprintOf(sources)) === fingerprint) return BUNDLE;
  }
  const { code, sources } = await build();
  await mkdir(CACHE, { recursive: true });
  await replace(BUNDLE, code);
  await replace(STAMP, JSON.stringify({ sources, fingerprint: await fingerprintOf(sources) }));
  return BUNDLE;
}

/** Builds with wrangler's settings. The package's build uses them too, and replaces this module with its own bundle. */
async function build(): Promise<{ code: string; sources: string[] }> {
  const esbuild = await import("esbuild");
  const { outputFiles, metafile } = await esbuild.build({
    ...(settings as BuildOptions),
    absWorkingDir: ROOT,
    metafile: true,
    write: false,
    logLevel: "silent",
  });
  const own = Object.keys(metafile.inputs).filter((path) => !path.includes("node_modules/"));
  return {
    code: outputFiles.map(({ text }) => text).join(""),
    sources: [...own, "package.json", "package-lock.json"],
  };
}

async function fingerprintOf(sources: string[]): Promise<string> {
  const changedAtMs = (path: string) =>
    stat(join(ROOT, path)).then(
      ({ ctimeMs }) => ctimeMs,
      () => 0,
    );
  const times = await Promise.all(sources.map(changedAtMs));
  return createHash("sha256").update(times.join()).digest("hex");
}

/** Writes the file whole or not at all, since another command may be reading it. */
async function replace(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, text);
  await rename(draft, path);
}
