import { Buffer } from "node:buffer";
import { Hono } from "hono";
import { NotModelled } from "../errors.ts";
import type { Ledger } from "../ledger.ts";
import { boxKey, nameOfBox } from "../state.ts";
import type { Node } from "./node.ts";
import { fail, reply } from "./wire.ts";

/** A page ends here whatever its limit, counting names and values. */
const MAX_PAGE_BYTES = 1_000_000;
/** How far back `round=` can pin a listing. */
const ROUNDS_KEPT = 4;
const PAGING_PARAMETERS = ["limit", "next", "prefix", "include", "round"];

type Query = Record<string, string | undefined>;

export function boxRoutes({ ledger, settings }: Node): Hono {
  const listing = new Listing(ledger);
  return new Hono()
    .get("/v2/applications/:id{\\d+}/box", (context) => {
      const name = parseName(context.req.query("name") ?? "");
      const value =
        ledger.state.boxes.get(boxKey(BigInt(context.req.param("id")), name)) ?? fail(404, "box not found");
      return reply(context, { name, round: ledger.round, value });
    })
    .get("/v2/applications/:id{\\d+}/boxes", (context) => {
      const [app, query] = [BigInt(context.req.param("id")), context.req.query()];
      const isPaged = !settings.olderNode && PAGING_PARAMETERS.some((name) => name in query);
      // `reply` is bypassed, because it would be most of the cost of a page.
      return context.json(isPaged ? listing.page(app, query) : listing.names(app, query));
    });
}

class Listing {
  readonly #ledger: Ledger;
  #sorted = { version: -1, keys: [] as string[] };

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  names(app: bigint, { max }: Query): object {
    const keys = this.#keys().filter((key) => key.startsWith(`${app}/`));
    if (Number(max) > 0 && keys.length > Number(max)) fail(400, "Result limit exceeded");
    return { boxes: keys.map((key) => ({ name: nameOfBox(key).toString("base64") })) };
  }

  page(app: bigint, query: Query): object {
    const round = Number(query.round) || this.#ledger.round;
    const undone = this.#undoTo(round);
    const prefix = boxKey(app, parseName(query.prefix ?? "str:"));
    const after = query.next ? boxKey(app, parseName(query.next)) : "";
    const limit = Number(query.limit) || Number.POSITIVE_INFINITY;
    const keys = undone.size > 0 ? [...new Set([...this.#keys(), ...undone.keys()])].sort() : this.#keys();

    const boxes: { name: string; value?: string }[] = [];
    let bytes = 0;
    for (const key of keys) {
      if (key <= after || !key.startsWith(prefix)) continue;
      const value = undone.has(key) ? undone.get(key) : this.#ledger.state.boxes.get(key);
      if (!value) continue;
      const name = nameOfBox(key);
      const shown = query.include === "values" ? value : undefined;
      bytes += name.length + (shown?.length ?? 0);
      if (boxes.length >= limit || bytes > MAX_PAGE_BYTES)
        return { boxes, "next-token": `b64:${boxes.at(-1)?.name}`, round };
      boxes.push({ name: name.toString("base64"), value: shown?.toString("base64") });
    }
    return { boxes, round };
  }

  /** The boxes that have changed since a round, as they were then. */
  #undoTo(round: number): Map<string, Readonly<Buffer> | undefined> {
    const last = this.#ledger.round;
    if (round > last) fail(400, "given round is greater than the latest round");
    if (round < last - ROUNDS_KEPT) fail(400, "given round is no longer available");
    const newestFirst = Array.from({ length: last - round }, (_, back) =>
      this.#ledger.blocks.get(last - back),
    );
    return new Map(newestFirst.flatMap((block) => [...(block?.boxesBefore ?? [])]));
  }

  #keys(): string[] {
    const { keysVersion: version, changes } = this.#ledger.state.boxes;
    if (this.#sorted.version !== version) this.#sorted = { version, keys: [...changes.keys()].sort() };
    return this.#sorted.keys;
  }
}

function parseName(text: string): Buffer {
  const [, encoding, value = ""] =
    /^(\w+):(.*)$/s.exec(text) ??
    fail(400, "all arguments and box names should be of the form 'encoding:value'");
  if (encoding === "b64" || encoding === "base64") return Buffer.from(value, "base64");
  if (encoding === "str" || encoding === "string") return Buffer.from(value);
  throw new NotModelled(`box names in the encoding ${encoding}`);
}
