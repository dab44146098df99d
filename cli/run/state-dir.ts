import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function defaultStateDir({ XDG_STATE_HOME }: Record<string, string>): string {
  return XDG_STATE_HOME ? join(XDG_STATE_HOME, "edgekeeper") : ".edgekeeper";
}

/** Makes a folder that is deleted when this process exits. */
export function passingStateDir(): string {
  const path = mkdtempSync(join(tmpdir(), "edgekeeper-"));
  process.on("exit", () => rmSync(path, { recursive: true, force: true, maxRetries: 3 }));
  return path;
}
