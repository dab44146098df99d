import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Makes a folder for files that outlive one test file, and removes it when the whole run ends. */
export default function setup(project) {
  const folder = mkdtempSync(join(tmpdir(), "edgekeeper-tests-"));
  project.provide("scratchFolder", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
