import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { parseLogLine } from "../../cli/local/log-lines.ts";
import { folderWith, only } from "../cli/invoke.ts";
import { EventLog } from "../support/events.ts";

const MAIN = fileURLToPath(new URL("../../cli/main.ts", import.meta.url));

/** An operator's folder with these files in it, and `edgekeeper` to run there with an empty environment. */
export function operatorWith(files = {}) {
  const path = folderWith(files);
  const commands = [];
  onTestFinished(async () => {
    for (const command of commands) command.child.kill("SIGKILL");
    await Promise.all(commands.map(({ ended }) => ended));
  });
  const edgekeeper = (line, env = {}) => {
    commands.push(new Command(line.split(" "), path, env));
    return commands.at(-1);
  };
  return { path, edgekeeper };
}

class Command extends EventLog {
  stdout = "";
  stderr = "";

  constructor(args, cwd, env) {
    super();
    // A group of its own, as a terminal would give it.
    this.child = spawn(process.execPath, ["--", MAIN, ...args], { cwd, env: only(env), detached: true });
    createInterface(this.child.stdout).on("line", (line) => {
      this.stdout += `${line}\n`;
      this.add(parseLogLine(line));
    });
    this.child.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    /** Resolves once the command and its runtime have both ended, since they share stderr. */
    this.ended = once(this.child, "close").then(([code]) => ({
      code,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }

  /** Signals the whole process group, as Ctrl-C and supervisors do. */
  signalGroup(signal) {
    process.kill(-this.child.pid, signal);
  }

  async url() {
    return (await this.waitFor("listening")).url;
  }
}
