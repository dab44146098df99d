import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../../keeper/core/errors.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { GREETING } from "./controller.ts";

/** Long enough for the runtime of a killed command to notice, and end. */
const LOCK_WAIT_MS = 3 * SECOND_MS;
const SQLITE_BUSY = 5;

/** The workerd that has the folder open. Its controller's path is random, so only that workerd answers there. */
interface Occupant {
  processGroup: number;
  controllerUrl: string;
}

/** A folder of Durable Object storage, held by one process, so that one key has one signer. */
export class StateFolder {
  readonly #occupantPath: string;
  readonly #lock: DatabaseSync;

  constructor(path: string) {
    this.#occupantPath = join(path, "occupant.json");
    this.#lock = lock(path);
  }

  /**
   * A workerd outlives its parents if both are killed at once. It can reach no node, but its alarms would
   * still write here. Process ids are reused, so it is killed only after its controller has answered.
   */
  async evictOrphan(): Promise<void> {
    try {
      const { processGroup, controllerUrl }: Occupant = JSON.parse(readFileSync(this.#occupantPath, "utf8"));
      const reply = await fetch(controllerUrl, { signal: AbortSignal.timeout(LOCK_WAIT_MS) });
      if ((await reply.text()) === GREETING) process.kill(-processGroup, "SIGKILL");
    } catch {
      // Nothing was recorded, or nothing answers: there is no orphan.
    }
  }

  occupy(occupant: Occupant): void {
    writeFileSync(this.#occupantPath, JSON.stringify(occupant), { mode: 0o600 });
  }

  /** Call this only after workerd has ended. */
  release(): void {
    rmSync(this.#occupantPath, { force: true });
    this.#lock.close();
  }
}

/** SQLite takes an operating system lock, which is freed when its process dies. A plain lock file would remain. */
function lock(path: string): DatabaseSync {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const database = new DatabaseSync(join(path, "lock"), { timeout: LOCK_WAIT_MS });
    database.exec("BEGIN EXCLUSIVE");
    return database;
  } catch (error) {
    throw new Error(
      (error as { errcode?: number }).errcode === SQLITE_BUSY
        ? `another keeper is using ${path}. Stop it, or give this one its own --state`
        : `cannot keep state in ${path} (${messageOf(error)}). Choose another --state`,
    );
  }
}
