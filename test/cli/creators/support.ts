import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject } from "vitest";
import { invoke } from "../invoke.ts";

const folder = mkdtempSync(join(inject("scratchFolder"), "creators-"));

export function fileWith(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

export function algorandConfig(
  { url, token }: { url: string; token: string },
  lines = "",
  genesis = "localnet",
) {
  const rpc = token ? `{ url = "${url}", token = "${token}" }` : `"${url}"`;
  const network = `[networks.local]\nchain = "algorand"\ngenesis = "${genesis}"\nrpc = [${rpc}]\nkey = "\${KEEPER_MNEMONIC}"\n`;
  return fileWith(`${Math.random()}.toml`, network + lines);
}

export const edgekeeper = (args: unknown[], env: Record<string, string> = {}) => invoke(args, { env });

/** Commands on one config, signed by one key unless another is given. */
export function commandsOn(config: () => string, defaultKey: () => string) {
  const run = (args: unknown[], key = defaultKey()) =>
    edgekeeper([...args, "--config", config()], { CREATOR_KEY: key });
  const json = async (args: unknown[], key?: string) => {
    const { stdout, stderr } = await run([...args, "--json"], key);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };
  return {
    run,
    /** Runs a command with no key at all. */
    read: (args: unknown[]) => json(args, ""),
    send: (args: unknown[], key?: string) => json([...args, "--yes"], key),
    /** The error of a command that must not run. */
    async refusal(args: unknown[], key?: string) {
      const { code, stdout, stderr } = await run([...args, "--yes"], key);
      expect({ code, stdout }, stderr).toEqual({ code: 2, stdout: "" });
      expect(stderr).not.toMatch(/pc=|opcodes=|Request Arguments|Version: viem/);
      return stderr;
    },
  };
}
