import type { FileKey } from "../config/job-references.ts";
import type { Project } from "../config/project.ts";
import { BadInput } from "../core/bad-input.ts";
import type { ProgramSource } from "./program.ts";

/** All that a config names outside itself, as the JSON that `edgekeeper build` writes. */
export interface ProjectBundle {
  /** A hash of the rest. It is absent when the config names no file. */
  version?: string;
  /** What `Project.read` gives, by `fileId`. */
  files: Record<string, unknown>;
  programs: ProgramSource[];
}

export const EMPTY_BUNDLE: ProjectBundle = { files: {}, programs: [] };

export function fileId(key: FileKey, path: string): string {
  return `${key}:${path}`;
}

export function bundledProject({ version, files }: ProjectBundle): Project {
  return {
    version,
    read(key, path) {
      if (Object.hasOwn(files, fileId(key, path))) return files[fileId(key, path)];
      throw new BadInput(
        `${path} was not bundled with this Worker. Run \`npx edgekeeper build\`, which says what the project lacks, and deploy again`,
      );
    },
  };
}
