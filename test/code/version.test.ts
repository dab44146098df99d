import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { VERSION } from "../../worker/src/version.ts";

test("the Worker reports the package's version", () => {
  expect(VERSION).toBe(manifest.version);
});
