import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";

export interface Tethered {
  /** What the program printed, up to the line that says it is ready. */
  banner: string;
  stop(): Promise<void>;
}

const TETHER = fileURLToPath(new URL("./tether.ts", import.meta.url));

/** Starts a program and waits until its output matches `ready`. It ends with this process, even a killed one. */
export async function startTethered(program: string, args: string[], ready: RegExp): Promise<Tethered> {
  // A process group of its own lets Ctrl-C leave the chain up while the keeper drains.
  const tether = spawn(process.execPath, [TETHER, program, ...args], {
    detached: true,
    env: { ...process.env, NO_COLOR: "1" },
  });
  const closed = once(tether, "close");
  const stop = async () => {
    tether.stdin.destroy();
    await closed;
  };
  return { banner: await readBanner(tether, basename(program), ready), stop };
}

function readBanner(child: ChildProcessWithoutNullStreams, name: string, ready: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let output = "";
    const collect = (chunk: string) => {
      output += chunk;
      if (!ready.test(output)) return;
      // A node logs as it works and would block on a full pipe, so the streams keep flowing.
      for (const stream of [child.stdout, child.stderr]) stream.off("data", collect);
      resolve(output);
    };
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", collect);
    child.on("close", () => reject(new Error(`${name} did not start: ${output.trim()}`)));
  });
}
