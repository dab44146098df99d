import { z } from "zod";
import { readVariable } from "../../keeper/config/variables.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { MINUTE_MS } from "../../keeper/core/time.ts";
import { readConfig } from "../support/config.ts";
import { readVariables } from "../support/variables.ts";
import { DEFAULT_URL, type RemoteOptions } from "./options.ts";

/** A command waits for the pass before it, and then for its own. */
const TIMEOUT_MS = 2 * MINUTE_MS;

const Refusal = z.object({ error: z.string() });
const Health = z.object({
  causes: z.array(z.object({ text: z.string() })),
  networks: z.array(z.object({ name: z.string() })),
});

/** The keeper answered, but refused the command. */
export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** A running keeper, reached by its HTTP routes. */
export class RemoteKeeper {
  readonly #options: RemoteOptions;
  readonly #url: URL;
  readonly #token: string | undefined;

  constructor(options: RemoteOptions, { onlyReads = false } = {}) {
    const variables = readVariables(options);
    const url = URL.parse(options.url ?? (readVariable(variables, "EDGEKEEPER_URL") || DEFAULT_URL));
    if (!url?.protocol.startsWith("http") || url.username || url.password) {
      throw new BadInput(`--url: write the keeper's address, as in ${DEFAULT_URL}`);
    }
    const token = readVariable(variables, "ADMIN_TOKEN");
    if (!token && !onlyReads)
      throw new BadInput("ADMIN_TOKEN is not set. Set it to the keeper's, here or in --env-file");
    // `fetch` would refuse such a token too, but with an error that quotes the token.
    if (token && /[^\x20-\x7e]/.test(token)) throw new BadInput("ADMIN_TOKEN must be one line of ASCII");
    this.#options = options;
    this.#url = url;
    this.#token = token;
  }

  /** The network that was named, or else the given config's, or else all that the keeper has. */
  async networks(): Promise<string[]> {
    const { network, config } = this.#options;
    if (network) return [network];
    if (config) return [...new Set(readConfig(this.#options).config.networks.map(({ name }) => name))];
    const { networks, causes } = await this.#ask("GET", "/health", Health);
    if (networks.length === 0) throw new Error(`the keeper cannot load its config: ${causes[0]?.text}`);
    return networks.map(({ name }) => name);
  }

  get<Answer>(path: string, answer: z.ZodType<Answer>): Promise<Answer> {
    return this.#ask("GET", path, answer, this.#credentials);
  }

  /** Each page of a list, for as long as the caller wants more. */
  async *pages<Page extends { next?: string }>(
    network: string,
    list: string,
    page: z.ZodType<Page>,
  ): AsyncIterable<Page> {
    let path: string | undefined = `/networks/${encodeURIComponent(network)}/${list}`;
    // Only a path is followed, so that no answer can send the token to another host.
    while (path?.startsWith("/")) {
      const answer: Page = await this.get(path, page);
      yield answer;
      path = answer.next;
    }
  }

  post<Answer>(
    network: string,
    path: string,
    answer: z.ZodType<Answer>,
    headers: Record<string, string> = {},
  ): Promise<Answer> {
    return this.#ask("POST", `/networks/${encodeURIComponent(network)}/${path}`, answer, {
      ...headers,
      ...this.#credentials,
    });
  }

  get #credentials(): Record<string, string> {
    return this.#token ? { authorization: `Bearer ${this.#token}` } : {};
  }

  async #ask<Answer>(
    method: string,
    path: string,
    answer: z.ZodType<Answer>,
    headers: Record<string, string> = {},
  ): Promise<Answer> {
    const { origin, pathname } = this.#url;
    const response = await fetch(origin + pathname.replace(/\/$/, "") + path, {
      method,
      headers,
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error) => {
      throw new Error(
        `no keeper answers at ${origin} (${messageOf(error.cause ?? error)}). Start it, or pass --url`,
      );
    });
    const body = await response.json().catch(() => undefined);
    const { data } = answer.safeParse(body);
    if (data) return data;
    const refusal = Refusal.safeParse(body).data?.error;
    throw refusal
      ? new Refused(response.status, refusal)
      : new Error(`${origin} did not answer as a keeper does (HTTP ${response.status})`);
  }
}

/** An id means something only within one network. */
export function soleNetwork([first, ...others]: string[]): string {
  if (first && others.length === 0) return first;
  throw new BadInput(`say which network, with --network: ${[first, ...others].join(", ")}`);
}
