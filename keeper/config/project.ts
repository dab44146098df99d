import { BadInput } from "../core/bad-input.ts";
import type { Document } from "./document.ts";
import { field } from "./fields.ts";
import { FILE_KEYS, type FileKey, mapJobs } from "./job-references.ts";

/** The files that a config names. A command reads them from disk, and a Worker from its bundle. */
export interface Project {
  /** What the config needs of a file: an ABI's JSON, or a Web3 Function's schema. Throws `BadInput`. */
  read(key: FileKey, path: string): unknown;
  /** Changes whenever one of the files does. */
  version?: string;
}

/** For a config that has no folder around it. The paths of its code are taken on trust. */
export const NO_PROJECT: Project = {
  read(key, path) {
    if (key === "abi") throw new BadInput(`cannot read ${path}: this config has no folder`);
  },
};

/** Takes a path's place in the document, so that a schema can read the file without knowing the project. */
class FileReference {
  readonly path: string;
  readonly read: () => unknown;

  constructor(path: string, read: () => unknown) {
    this.path = path;
    this.read = read;
  }
}

/** The value of one of `FILE_KEYS`: a path, relative to keeper.toml. It is read as that path and the file's JSON. */
export const projectFile = field("string", (value): { path: string; json: unknown } => {
  if (value instanceof FileReference) return { path: value.path, json: value.read() };
  throw new BadInput("write the path of a file, in quotes, relative to keeper.toml");
});

export function withFileReferences(document: Document, project: Project): Document {
  const refer = (table: Document): Document => {
    const references = FILE_KEYS.flatMap((key) => {
      const path = table[key];
      return typeof path === "string" ? [[key, new FileReference(path, () => project.read(key, path))]] : [];
    });
    return { ...table, ...Object.fromEntries(references) };
  };
  return mapJobs(document, refer);
}
