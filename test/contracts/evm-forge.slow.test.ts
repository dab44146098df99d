import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { expect, test } from "vitest";

/** Resolves whatever the exit code, since forge reports failing tests in the same JSON as the others. */
function forge(...args: string[]) {
  return new Promise((resolve) => {
    const options = { maxBuffer: 2 ** 28 };
    execFile(process.execPath, ["scripts/forge.ts", ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

test("every forge test of the EVM registry passes", { timeout: 600_000 }, async () => {
  const { code, stdout, stderr } = await forge("test", "--json");
  expect(stdout, stderr).toMatch(/^\{/);
  const suites = Object.entries(JSON.parse(stdout));
  const failures = suites.flatMap(([suite, { test_results }]) =>
    Object.entries(test_results)
      .filter(([, { status }]) => status !== "Success")
      .map(([name, { reason }]) => `${suite} ${name}: ${reason}`),
  );
  expect(failures).toEqual([]);
  const files = new Set(suites.map(([suite]) => suite.split(":")[0]));
  expect(files.size).toBe(globSync("contracts/evm/test/*.t.sol").length);
  expect(code).toBe(0);
});

test("forge's failure is the script's failure", async () => {
  expect((await forge("no-such-command")).code).not.toBe(0);
});

test("the Solidity is formatted", async () => {
  expect(await forge("fmt", "--check", "src", "test")).toMatchObject({ code: 0, stdout: "" });
});
