import { createHash } from "node:crypto";
import { EMPTY_BUNDLE, fileId, type ProjectBundle } from "../../keeper/code/bundle.ts";
import { parseDocument } from "../../keeper/config/document.ts";
import { ConfigError, type ConfigProblem } from "../../keeper/config/error.ts";
import { filesNamedIn } from "../../keeper/config/job-references.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { folderProject } from "./folder.ts";
import type { ConfigSource } from "./source.ts";

/**
 * Reads the files that a config names, and compiles its code. It needs no variable, and throws `ConfigError`.
 * `onRead` is given the path of each file that went into the bundle.
 */
export async function bundleProject(
  { toml, folder }: ConfigSource,
  onRead: (path: string) => void = () => {},
): Promise<ProjectBundle> {
  const named = filesNamedIn(parseDocument(toml));
  if (named.length === 0) return EMPTY_BUNDLE;

  const project = folderProject(folder, onRead);
  const files: ProjectBundle["files"] = {};
  const problems: ConfigProblem[] = [];
  for (const { key, path, place } of named) {
    try {
      files[fileId(key, path)] = project.read(key, path);
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      problems.push({ key: place, message: error.message });
    }
  }
  if (problems.length > 0) throw new ConfigError(problems);

  const { compileCode } = await import("./compile.ts");
  const contents = { files, programs: await compileCode(named, folder, onRead) };
  return { version: createHash("sha256").update(JSON.stringify(contents)).digest("hex"), ...contents };
}
