import { spawnSync } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, invoke } from "../cli/invoke.ts";

const lint = (...files) => spawnSync("actionlint", files, { encoding: "utf8" });

test("actionlint passes this project's workflows", () => {
  const files = globSync(".github/workflows/*.yml");
  expect(files).not.toEqual([]);
  expect(lint(...files)).toMatchObject({ status: 0, stdout: "" });
});

test("init --github writes a workflow that actionlint passes, and warns of a package that GitHub cannot reach", async () => {
  const cwd = folderWith();
  const local = await invoke(["init", "a", "--github"], { cwd });
  expect(local.stderr).toContain("GitHub cannot install edgekeeper from file:");
  const remote = await invoke(["init", "b", "--github", "--package", "git+https://git.test/e.git"], { cwd });
  expect(remote).toMatchObject({ code: 0, stderr: "" });
  expect(lint(join(cwd, "b/.github/workflows/deploy.yml"))).toMatchObject({ status: 0, stdout: "" });
});
