import { globSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { findViolations } from "./import-rules.ts";

const root = join(import.meta.dirname, "..");
const files = globSync("{cli,devnet,library,worker,durable-objects,keeper}/**/*.ts", { cwd: root });
const sources = new Map(
  files.map((file) => [file.replaceAll(sep, "/"), readFileSync(join(root, file), "utf8")]),
);
const violations = findViolations(sources);

for (const violation of violations) console.error(violation);
if (violations.length > 0) process.exitCode = 1;
else console.log(`The imports of ${sources.size} files follow the layout.`);
