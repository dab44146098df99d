import { dirname, join, relative, resolve } from "node:path";
import { isTable } from "../../keeper/config/document.ts";
import type { FileKey } from "../../keeper/config/job-references.ts";
import type { Project } from "../../keeper/config/project.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { readTextFile } from "../support/files.ts";

/** A compiler's artifact can hold a whole syntax tree. */
const MAX_FILE_BYTES = 32 * 2 ** 20;

/** The files that a config names, read from the folder that the config is in. */
export function folderProject(folder: string, onRead?: (path: string) => void): Project {
  function textOf(path: string): string {
    onRead?.(resolve(folder, path));
    return readTextFile(relative(".", resolve(folder, path)) || ".", MAX_FILE_BYTES);
  }

  function jsonOf(path: string): unknown {
    const text = textOf(path);
    try {
      return JSON.parse(text);
    } catch (error) {
      throw new BadInput(`${path} is not JSON: ${messageOf(error)}`);
    }
  }

  function read(key: FileKey, path: string): unknown {
    if (key === "abi") return withoutBytecode(jsonOf(path));
    // Read only so that a wrong path is refused with the rest of the config's problems.
    textOf(path);
    return key === "web3_function" ? jsonOf(join(dirname(path), "schema.json")) : null;
  }

  // A thousand jobs may name one file.
  const known = new Map<string, unknown>();
  return {
    read(key, path) {
      const id = `${key} ${path}`;
      if (!known.has(id)) known.set(id, read(key, path));
      return known.get(id);
    },
  };
}

/** Of a Foundry or Hardhat artifact, the Worker needs only the ABI. */
function withoutBytecode(json: unknown): unknown {
  return isTable(json) && Array.isArray(json.abi) ? { abi: json.abi } : json;
}
