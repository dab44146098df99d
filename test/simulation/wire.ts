import { answerAsKms, KMS_URL } from "./kms.ts";
import { NODE_PATH, RELAY, WEBHOOK } from "./plan.ts";
import type { Random } from "./random.ts";
import type { Time } from "./time.ts";
import type { Witness } from "./witness.ts";
import type { NodeReply, NodeRequest, NodeState, World } from "./world.ts";

export const TROUBLES = ["refuse", "throttle", "garble", "drop", "hang", "lose reply", "delay"] as const;

/** Just inside the time that the keeper gives a request. */
export const SLOW_NODE_MS = 6_000;

export interface Link extends NodeState {
  /** How long every answer takes. */
  slowMs?: number;
  /** What happens to a share of its requests. */
  trouble?: { kind: (typeof TROUBLES)[number]; share: number; onlySends: boolean };
}

const NO_HEADERS = new Headers();
const NEVER = new Promise<never>(() => {});

/** The network between the keeper, its nodes, its relay, its KMS and its webhook. */
export class Wire {
  readonly nodes: Link[] = [{}, {}];
  readonly webhook: Link = {};
  readonly kms: Link = {};
  readonly relay: Link = {};
  requests = 0;
  readonly #time: Time;
  readonly #world: World;
  readonly #witness: Witness;
  readonly #random: Random;

  constructor(time: Time, world: World, witness: Witness, random: Random) {
    this.#time = time;
    this.#world = world;
    this.#witness = witness;
    this.#random = random;
  }

  /** `onSent` hears of the request's transactions as they leave. */
  async fetch(url: string, init: RequestInit, onSent) {
    const { hostname, pathname, search } = new URL(url);
    const request = {
      path: (pathname + search).replace(NODE_PATH, ""),
      body: init.body,
    } as NodeRequest;
    const service = { [WEBHOOK]: this.webhook, [KMS_URL]: this.kms }[url];
    const link = service ?? (url === RELAY ? this.relay : this.nodes[Number(hostname[4])]);
    const sent = service ? [] : this.#world.sentIn(request);
    if (sent.length > 0) onSent(sent);
    this.requests += 1;

    const { kind, share = 0, onlySends } = link.trouble ?? {};
    const trouble = (sent.length > 0 || !onlySends) && this.#random.chance(share) ? kind : undefined;
    this.#witness.note(`  ask ${hostname} ${summaryOf(request)} ${trouble ?? ""}`);
    if (link === this.kms && trouble) this.#witness.facts.mark("KMS trouble");
    if (!service && (trouble || link.stale || link.slowMs))
      this.#witness.facts.mark(url === RELAY ? "relay trouble" : "node trouble");
    if (link.stale) this.#witness.facts.mark("old head");
    const serve = async () => {
      try {
        if (link === this.relay) return this.#world.answerAsRelay(request);
        // A lie can begin while the request is on its way, so it goes on record when it is told.
        if (link === this.kms && link.lie) this.#witness.facts.mark("KMS trouble");
        if (link === this.kms) return answerAsKms(request, link.lie, this.#world, this.#random);
        return link === this.webhook ? this.#receive(request) : await this.#world.answer(request, link);
      } catch (error) {
        // The keeper would take this for trouble on the network, and carry on.
        this.#witness.fail("the model holds", error.stack);
        throw error;
      }
    };
    // Servers and runtimes quote what they were sent, credentials and all.
    const echo = `${url} ${JSON.stringify(init.headers)}`;
    const { status, body } = await new Promise<NodeReply>((resolve, reject) => {
      init.signal.onabort = () => reject(init.signal.reason);
      this.#carry(serve, trouble, echo, link).then(resolve, reject);
    });
    // All of a Response that the keeper reads. A real one costs more than the rest of a request.
    return { status, headers: NO_HEADERS, body: [Buffer.from(body)] };
  }

  /** A request that has left arrives whether or not its sender still waits. */
  async #carry(serve, trouble: string | undefined, echo: string, { slowMs = 0 }: Link): Promise<NodeReply> {
    await this.#time.sleep(
      trouble === "delay" ? this.#random.between(2_000, 40_000) : this.#random.between(5, 60),
    );
    if (trouble === "refuse")
      return { status: this.#random.pick([403, 404, 500, 503]), body: `<p>${echo}</p>` };
    if (trouble === "throttle")
      return { status: 429, body: JSON.stringify({ message: `Slow down: ${echo}` }) };
    if (trouble === "drop") throw new TypeError(`fetch failed: ${echo}`);
    if (trouble === "hang") return NEVER;

    const reply = await serve();
    await this.#time.sleep(slowMs + this.#random.between(5, 60));
    if (trouble === "lose reply") throw new TypeError(`fetch failed: ${echo}`);
    if (trouble !== "garble") return reply;
    return {
      ...reply,
      body: this.#random.pick([reply.body.slice(0, reply.body.length >> 1), "{}", "null", "[]"]),
    };
  }

  #receive({ body }: NodeRequest): NodeReply {
    this.#witness.output("an alert", String(body));
    for (const { id } of JSON.parse(String(body)).alerts) this.#witness.undelivered.delete(id);
    return { status: 200, body: "ok" };
  }
}

function summaryOf({ path, body }: NodeRequest) {
  if (typeof body !== "string") return path.slice(0, 70);
  return [...new Set(body.match(/(?<="method":"eth_)\w+/g))].join();
}
