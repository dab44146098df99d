import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "../../keeper/config/document.ts";
import { filesNamedIn } from "../../keeper/config/job-references.ts";
import type { ConfigSource } from "./source.ts";

/** Where `edgekeeper build` writes, from the config's folder. */
export const BUNDLE_PATH = ".edgekeeper/project.json";

/** Warns of a project whose wrangler.toml would deploy the Worker without the files that its config names. */
export function wiringWarnings({ toml, folder }: ConfigSource): string[] {
  const path = join(folder, "wrangler.toml");
  if (!existsSync(path) || /^\s*\[build\]/m.test(readFileSync(path, "utf8"))) return [];
  const [first] = filesNamedIn(parseDocument(toml));
  if (!first) return [];
  return [
    `${first.place}: wrangler would deploy without ${first.path}. In wrangler.toml, add a [build] table with command = "npx edgekeeper build". In src/index.js, add \`import project from "../${BUNDLE_PATH}"\` and call createKeeper(toml, project)`,
  ];
}
