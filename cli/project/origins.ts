import { decode } from "@jridgewell/sourcemap-codec";
import type { Origin } from "../../keeper/code/program.ts";

/** Cuts a source map down to the lines of the user's own files. A whole map is several times its program's size. */
export function originsOf(sourceMap: string, isUsers: (path: string) => boolean): Origin[] {
  const { sources, mappings } = JSON.parse(sourceMap) as { sources: string[]; mappings: string };
  const files = sources.map((path) => (isUsers(path) ? path : undefined));
  const origins: Origin[] = [];
  for (const [line, segments] of decode(mappings).entries()) {
    for (const [column, source = -1, sourceLine = 0] of segments) {
      const place = files[source] ? `${files[source]}:${sourceLine + 1}` : "";
      if (place !== origins.at(-1)?.[2]) origins.push([line, column, place]);
    }
  }
  return origins;
}
