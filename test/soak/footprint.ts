import { execFileSync } from "node:child_process";
import { cpSync, globSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

/** The resident memory of the workerd that this process has started. */
export function workerdBytes(): number {
  const processes = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss=,comm="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/));
  const parents = new Map(processes.map(([pid, parent]) => [pid, parent]));
  const isOurs = (pid?: string) =>
    pid !== undefined && (pid === String(process.pid) || isOurs(parents.get(pid)));
  const [, , kibibytes] = processes.find(([pid, , , name]) => name.endsWith("workerd") && isOurs(pid));
  return Number(kibibytes) * 1_024;
}

/** What the networks' databases hold. History is apart, since it is meant to grow until it reaches its bound. */
export function storedBytes(stateDir: string): { state: number; history: number } {
  // workerd keeps its files locked.
  const copy = mkdtempSync(join(tmpdir(), "edgekeeper-soak-"));
  cpSync(stateDir, copy, { recursive: true, filter: (path) => !path.endsWith("-shm") });
  const bytes = { state: 0, history: 0 };
  for (const path of globSync(join(copy, "**/*KeeperObject/*.sqlite"))) {
    using database = new DatabaseSync(path);
    if (!database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'history'").get()) continue;
    for (const { name, size } of database
      .prepare("SELECT name, sum(payload) AS size FROM dbstat GROUP BY name")
      .all()) {
      bytes[name === "history" ? "history" : "state"] += Number(size);
    }
  }
  rmSync(copy, { recursive: true });
  return bytes;
}
