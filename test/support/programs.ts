import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Finds a program on the PATH, or where .ci/run builds it. If it is missing, its tests are skipped, except in CI, where they fail. */
export function findProgram(...names: string[]): string | undefined {
  const folders = [
    ...(process.env.PATH?.split(delimiter) ?? []),
    join(import.meta.dirname, "../../.cache/bin"),
  ];
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (path) return path;
  if (process.env.CI) throw new Error(`CI needs ${names[0]} on the PATH`);
  console.warn(`Skipping the tests that need ${names[0]}: it is not on the PATH.`);
  return undefined;
}
