import { HTTPException } from "hono/http-exception";
import { damageOf } from "../../durable-objects/damage.ts";
import { objectName } from "../../durable-objects/directory/lookup.ts";
import type { Env, NetworkObject, Overview, Status } from "../../durable-objects/network-object.ts";
import type { KeeperConfig } from "../../keeper/config/types.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import type { HistoryQuery, NumberedEntry } from "../../keeper/core/ports/store.ts";
import { redactor } from "../../keeper/core/redact.ts";
import type { TaskPage, TaskQuery, TaskView } from "../../keeper/core/views/types.ts";
import type { ReadCache } from "./read-cache.ts";

export type NetworkStatus<Answer = Status> = { name: string } & (Answer | { error: string });

type Use<Result> = (object: DurableObjectStub<NetworkObject>) => PromiseLike<Result>;

/** The networks' objects, for one request. Reads go through the cache, if there is one. */
export class Networks {
  readonly names: string[];
  readonly #config: KeeperConfig;
  readonly #env: Env;
  readonly #cache: ReadCache | undefined;

  constructor(config: KeeperConfig, env: Env, cache?: ReadCache) {
    this.names = config.networks.map(({ name }) => name);
    this.#config = config;
    this.#env = env;
    this.#cache = cache;
  }

  /** A network whose object fails has an error in place of its report. */
  statuses(names = this.names): Promise<NetworkStatus[]> {
    for (const name of names) this.#assertKnown(name);
    return Promise.all(names.map((name) => this.#status(name)));
  }

  async status(name: string): Promise<{ name: string } & Status> {
    this.#assertKnown(name);
    const status = await this.#status(name);
    if ("error" in status) throw new HTTPException(502, { message: status.error });
    return status;
  }

  /** The cache never refuses these reads and ignores the queries, so every caller must pass the same ones. */
  overviews(tasks: TaskQuery, history: HistoryQuery): Promise<NetworkStatus<Overview>[]> {
    const use: Use<Overview> = (object) => object.overview(tasks, history);
    return Promise.all(this.names.map((name) => this.#readVital(name, "overview", use)));
  }

  tasks(name: string, query: TaskQuery): Promise<TaskPage> {
    return this.#read(name, { tasks: query }, (object) => object.tasks(query));
  }

  task(name: string, id: string): Promise<TaskView | undefined> {
    return this.#read<TaskView | undefined>(name, { task: id }, (object) => object.task(id));
  }

  history(name: string, query: HistoryQuery): Promise<NumberedEntry[]> {
    return this.#read<NumberedEntry[]>(name, { history: query }, (object) => object.history(query));
  }

  /** Calls the object without the cache. An error from the object becomes a 502, with secrets redacted. */
  async call<Result>(name: string, use: Use<Result>): Promise<Result> {
    this.#assertKnown(name);
    try {
      return await use(this.#object(await objectName(this.#config, (object) => this.#object(object), name)));
    } catch (error) {
      const reason = redactor(this.#config.secrets)(messageOf(error));
      throw new HTTPException(502, { message: `The Durable Object of ${name} failed: ${reason}` });
    }
  }

  #object(name: string): DurableObjectStub<NetworkObject> {
    const object = this.#env.KEEPER.getByName(name);
    const damage = damageOf(this.#env, object.id);
    if (damage) throw new Error(damage);
    return object;
  }

  #status(name: string): Promise<NetworkStatus> {
    return this.#readVital<Status>(name, "status", (object) => object.status());
  }

  // A failure is cached like an answer, so that a flood cannot hammer an object that is down.
  #readVital<Answer>(name: string, question: string, use: Use<Answer>): Promise<NetworkStatus<Answer>> {
    const ask = (): Promise<NetworkStatus<Answer>> =>
      this.call(name, use).then(
        (answer) => ({ name, ...answer }),
        (error) => ({ name, error: messageOf(error) }),
      );
    return this.#cache ? this.#cache.read(JSON.stringify([name, question]), ask, { vital: true }) : ask();
  }

  #read<Value>(name: string, question: object, use: Use<Value>): Promise<Value> {
    this.#assertKnown(name);
    const ask = () => this.call(name, use);
    return this.#cache ? this.#cache.read(JSON.stringify([name, question]), ask) : ask();
  }

  #assertKnown(name: string): void {
    if (this.names.includes(name)) return;
    throw new HTTPException(404, { message: `No such network. There is: ${this.names.join(", ")}.` });
  }
}
