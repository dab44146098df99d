import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "../..");
const CACHE = ".cache/published";

/**
 * Unpacks a package from the npm registry, and returns its folder relative to the repository. Tests want only the
 * contracts in these packages, and installing them would bring hundreds of dependencies, some from GitHub.
 */
export function publishedPackage(name, version) {
  const folder = `${CACHE}/${name.replace(/^@/, "").replace("/", "-")}-${version}`;
  if (existsSync(join(ROOT, folder))) return folder;

  mkdirSync(join(ROOT, CACHE), { recursive: true });
  const cwd = mkdtempSync(join(ROOT, CACHE, "unpacking-"));
  try {
    const tarball = execFileSync("npm", ["pack", "--loglevel=error", `${name}@${version}`], {
      cwd,
      encoding: "utf8",
    });
    execFileSync("tar", ["-xzf", tarball.trim()], { cwd });
    renameSync(join(cwd, "package"), join(ROOT, folder));
  } catch (error) {
    // Another test file may have unpacked the same package meanwhile.
    if (!existsSync(join(ROOT, folder))) throw error;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
  return folder;
}
