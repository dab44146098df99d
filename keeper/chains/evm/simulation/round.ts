// Nodes differ in which methods and optional parameters they take, and agree on no code or wording for a
// refusal. So the keeper finds out by experiment which form the node takes.
import { zeroAddress } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import type { Feature } from "../node/features.ts";
import type { Query } from "../node/node.ts";
import { ethCall, getBlock, type Tag } from "../node/queries.ts";
import type { Reader } from "../types.ts";

/** One way to put a question to a node. */
export interface Form<Item, Answer> {
  uses: Feature[];
  query(item: Item, tag: Tag): Query<Answer | Refused>;
}

export interface Question<Item, Answer> {
  /** The truest form comes first, and each later one asks less of the node. */
  forms: Form<Item, Answer>[];
  /** A like item that runs no stranger's code, so that only the node can be why it is refused. */
  control(item: Item): Item;
}

/** One answer for each item. It is undefined if the node takes none of the question's forms. */
export type Answers<Answer> = (Answer | NodeFault | undefined)[];

/** The node will not take the question in this form. A form may also read that from a result. */
export const REFUSED = Symbol("refused");
export type Refused = typeof REFUSED;

/** The node took the call and ran out of time, so asking again in another form would only wait again. */
const TIMED_OUT = /^no answer in|time(d )?out/i;
/** A backend that merely lags still has the block this far back, and so does one that prunes old state. */
const LOOK_BACK_BLOCKS = 32;

/** Puts several questions about one head in the same requests, each in the best form that the node takes. */
export class Round {
  readonly head: HeadState;
  readonly #reader: Reader;
  readonly #queries: Query[] = [];
  #answers?: Promise<unknown[]>;
  #hasHead?: Promise<boolean>;

  constructor(reader: Reader, head: HeadState) {
    this.#reader = reader;
    this.head = head;
  }

  /** Returns a function that gives the answers. Add every question before calling any of those functions. */
  add<Item, Answer>(question: Question<Item, Answer>, items: Item[]): () => Promise<Answers<Answer>> {
    const [form] = this.#formsOf(question);
    if (!form || items.length === 0) return async () => items.map(() => undefined);
    const start = this.#queries.length;
    this.#queries.push(...items.map((item) => refusable(form.query(item, this.#tag()))));

    return async () => {
      this.#answers ??= this.#ask(this.#queries);
      const first = (await this.#answers).slice(start, start + items.length);
      if (first.some(isAnswer)) this.#noteWorking(form);
      const refused = items.filter((_, index) => first[index] === REFUSED);
      const second = await this.#askAgain(question, refused);
      return first.map((answer) => (answer === REFUSED ? second.shift() : answer)) as Answers<Answer>;
    };
  }

  async #askAgain<Item, Answer>(question: Question<Item, Answer>, items: Item[]): Promise<Answers<Answer>> {
    const [sample] = items;
    if (sample === undefined) return [];
    try {
      this.#hasHead ??= this.#findHead();
      const isSound = await this.#hasHead;
      const form = isSound ? await this.#findForm(question, sample) : this.#formsOf(question)[0];
      // An error is now the node's fault, so that the next node is asked.
      const answers = form ? await this.#ask(items.map((item) => form.query(item, this.#tag()))) : [];
      return answers.map((answer) => (answer === REFUSED ? undefined : answer));
    } catch (error) {
      // The items that were answered at the first try keep their answers.
      if (error instanceof NodeFault) return items.map(() => error);
      throw error;
    }
  }

  /** Whether the node can run a call on the head's state, which may take naming that block `latest`. */
  async #findHead(): Promise<boolean> {
    const { node } = this.#reader;
    const tag = this.#tag();
    const callAt = (at: Tag) => refusable(ethCall({ to: zeroAddress, data: "0x" }, at));
    if (isAnswer((await this.#ask([callAt(tag)]))[0])) return true;
    if (tag === "latest") return false;
    if (tag !== "pending") {
      const [earlier] = await node.each([callAt(Math.max(0, tag - LOOK_BACK_BLOCKS))]);
      if (earlier !== REFUSED) return false;
    }
    if (!isAnswer((await this.#ask([callAt("latest")], "latest"))[0])) return false;
    node.limits.lacks(featureOf(tag));
    return true;
  }

  async #findForm<Item, Answer>(question: Question<Item, Answer>, sample: Item) {
    const forms = this.#formsOf(question);
    let found: Form<Item, Answer> | undefined;
    for (const form of forms) {
      const [answer] = await this.#ask([refusable(form.query(question.control(sample), this.#tag()))]);
      if (answer instanceof NodeFault) return forms[0];
      if (answer === REFUSED) continue;
      found = form;
      break;
    }
    // Every node has a form that uses no feature, so a node that refuses that one is at fault.
    if (!found && forms.at(-1)?.uses.length === 0) return forms[0];
    for (const feature of forms[0]?.uses ?? []) {
      if (!found?.uses.includes(feature)) this.#reader.node.limits.lacks(feature);
    }
    return found;
  }

  /** The state at `latest` is believed only from a node that has reached the head, or work could run twice. */
  async #ask<Answer>(queries: Query<Answer>[], tag = this.#tag()): Promise<(Answer | NodeFault)[]> {
    const { node } = this.#reader;
    if (tag !== "latest") return node.each(queries);
    const block = getBlock("latest");
    const height: Query = { ...block, read: (result) => block.read(result).number };
    const [reached, ...answers] = await node.each([height, ...queries]);
    if (typeof reached === "number" && reached >= this.head.height) return answers as (Answer | NodeFault)[];
    const fault = reached instanceof NodeFault ? reached : undefined;
    return queries.map(() => fault ?? new NodeFault(`the node is behind block ${this.head.height}`));
  }

  #formsOf<Item, Answer>({ forms }: Question<Item, Answer>): Form<Item, Answer>[] {
    return forms.filter(({ uses }) => uses.every((feature) => this.#reader.node.limits.has(feature)));
  }

  #noteWorking({ uses }: { uses: Feature[] }): void {
    const tag = this.#tag();
    for (const feature of tag === "latest" ? uses : [...uses, featureOf(tag)]) {
      this.#reader.node.limits.works(feature);
    }
  }

  #tag(): Tag {
    const { tag } = this.head;
    return this.#reader.node.limits.has(featureOf(tag)) ? tag : "latest";
  }
}

/** Asks one question by itself. */
export async function ask<Item, Answer>(
  reader: Reader,
  question: Question<Item, Answer>,
  items: Item[],
): Promise<Answers<Answer>> {
  return new Round(reader, await reader.heads.current()).add(question, items)();
}

function featureOf(tag: Tag): Feature {
  return tag === "pending" ? "pending block" : "past blocks";
}

function isAnswer(answer: unknown): boolean {
  return answer !== REFUSED && !(answer instanceof NodeFault);
}

function refusable<Answer>(query: Query<Answer>): Query<Answer | Refused> {
  return {
    ...query,
    recover: (error) => query.recover?.(error) ?? (TIMED_OUT.test(error.message) ? undefined : REFUSED),
  };
}
