import { HTTPException } from "hono/http-exception";
import { damageOf } from "../../durable-objects/damage.ts";
import { objectName } from "../../durable-objects/directory/lookup.ts";
import type { Env, NetworkObject, Overview, Status } from "../../durable-objects/network-object.ts";
import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import type { DaysQuery, DayTotals, HistoryQuery, NumberedEntry } from "../../keeper/core/ports/store.ts";
import { redactor } from "../../keeper/core/redact.ts";
import { fullName } from "../../keeper/core/settings.ts";
import {
  historyQueryOf,
  mergeDays,
  mergeHistories,
  mergeTaskPages,
  taskQueryOfEach,
} from "../../keeper/core/views/merge.ts";
import type { TaskPage, TaskQuery, TaskView } from "../../keeper/core/views/types.ts";
import { mergeStatuses, type SignerAnswer } from "./merge-status.ts";
import type { ReadCache } from "./read-cache.ts";

export type NetworkStatus<Answer = Status> = { name: string } & (Answer | { error: string });

/** `position` is the signer's among the network's `signers`. */
type Use<Result> = (
  object: DurableObjectStub<NetworkObject>,
  position: number,
  signers: number,
) => PromiseLike<Result>;

/** The networks, for one request. Each signer has an object, and their answers are merged into one network's. */
export class Networks {
  readonly names: string[];
  readonly #config: KeeperConfig;
  readonly #env: Env;
  readonly #cache: ReadCache | undefined;

  /** Reads go through the cache, if there is one. */
  constructor(config: KeeperConfig, env: Env, cache?: ReadCache) {
    this.names = [...new Set(config.networks.map(({ name }) => name))];
    this.#config = config;
    this.#env = env;
    this.#cache = cache;
  }

  /** A network whose objects all fail has an error in place of its report. */
  statuses(names = this.names): Promise<NetworkStatus[]> {
    return Promise.all(names.map((name) => this.#status(name)));
  }

  async status(name: string): Promise<{ name: string } & Status> {
    const status = await this.#status(name);
    if ("error" in status) throw new HTTPException(502, { message: status.error });
    return status;
  }

  /** The cache never refuses these reads and ignores the queries, so every caller must pass the same ones. */
  overviews(tasks: TaskQuery, history: HistoryQuery): Promise<NetworkStatus<Overview>[]> {
    const use: Use<Overview> = (object, position, signers) =>
      object.overview(taskQueryOfEach(tasks, signers), historyQueryOf(history, position, signers));
    return Promise.all(
      this.names.map(async (name) => {
        const answers = await this.#readVital(name, "overview", use);
        const status = mergeStatuses(answers);
        if ("error" in status) return { name, ...status };
        const answered = answers.filter((answer) => "report" in answer);
        const [pages, histories] = [answered.map((each) => each.tasks), answered.map((each) => each.history)];
        return {
          name,
          ...status,
          tasks: mergeTaskPages(pages, tasks),
          history: mergeHistories(histories, history),
        };
      }),
    );
  }

  tasks(name: string, query: TaskQuery): Promise<TaskPage> {
    const use: Use<TaskPage> = (object, _, signers) => object.tasks(taskQueryOfEach(query, signers));
    return this.#read(name, { tasks: query }, async () =>
      mergeTaskPages(await this.callEach(name, use), query),
    );
  }

  task(name: string, id: string): Promise<TaskView | undefined> {
    const use: Use<TaskView | undefined> = (object) => object.task(id);
    return this.#read(name, { task: id }, () => this.callOwner(name, id, use));
  }

  /** Every signer is asked even for one job's history, since the job may have moved between them. */
  history(name: string, query: HistoryQuery): Promise<NumberedEntry[]> {
    const use: Use<NumberedEntry[]> = (object, position, signers) =>
      object.history(historyQueryOf(query, position, signers));
    return this.#read(name, { history: query }, async () =>
      mergeHistories(await this.callEach(name, use), query),
    );
  }

  days(name: string, query: DaysQuery): Promise<DayTotals[]> {
    const use: Use<DayTotals[]> = (object) => object.days(query);
    return this.#read(name, { days: query }, async () => mergeDays(await this.callEach(name, use), query));
  }

  /** Calls every signer of a network. A signer's failure is thrown only once the others have answered. */
  async callEach<Result>(name: string, use: Use<Result>): Promise<Result[]> {
    const calls = this.#signersOf(name).map((signer) => this.callSigner(signer, use));
    await Promise.allSettled(calls);
    return Promise.all(calls);
  }

  /** Calls the signer that has the task. The first signer has the registry's tasks. */
  callOwner<Result>(name: string, task: string, use: Use<Result>): Promise<Result> {
    const signers = this.#signersOf(name);
    return this.callSigner(
      signers.find(({ jobs }) => jobs.some((job) => job.name === task)) ?? signers[0],
      use,
    );
  }

  /** Calls the object without the cache. An error from the object becomes a 502, with secrets redacted. */
  async callSigner<Result>(signer: NetworkConfig, use: Use<Result>): Promise<Result> {
    const signers = this.#signersOf(signer.name);
    try {
      const name = await objectName(this.#config, (object) => this.#object(object), fullName(signer));
      return await use(this.#object(name), signers.indexOf(signer), signers.length);
    } catch (error) {
      const reason = redactor(this.#config.secrets)(messageOf(error));
      throw new HTTPException(502, {
        message: `The Durable Object of ${fullName(signer)} failed: ${reason}`,
      });
    }
  }

  #object(name: string): DurableObjectStub<NetworkObject> {
    const object = this.#env.KEEPER.getByName(name);
    const damage = damageOf(this.#env, object.id);
    if (damage) throw new Error(damage);
    return object;
  }

  async #status(name: string): Promise<NetworkStatus> {
    return {
      name,
      ...mergeStatuses(await this.#readVital<Status>(name, "status", (object) => object.status())),
    };
  }

  // A failure is cached like an answer, so that a flood cannot hammer an object that is down.
  #readVital<Answer>(name: string, question: string, use: Use<Answer>): Promise<SignerAnswer<Answer>[]> {
    const signers = this.#signersOf(name);
    const askOne = (settings: NetworkConfig): Promise<SignerAnswer<Answer>> =>
      this.callSigner(settings, use).then(
        (answer) => ({ signer: settings.signer, ...answer }),
        (error) => ({ signer: settings.signer, error: messageOf(error) }),
      );
    const ask = () => Promise.all(signers.map(askOne));
    return this.#cache ? this.#cache.read(JSON.stringify([name, question]), ask, { vital: true }) : ask();
  }

  #read<Value>(name: string, question: object, ask: () => Promise<Value>): Promise<Value> {
    this.#signersOf(name);
    return this.#cache ? this.#cache.read(JSON.stringify([name, question]), ask) : ask();
  }

  /** Throws a 404 for a network that the config does not have. */
  #signersOf(name: string): [NetworkConfig, ...NetworkConfig[]] {
    const [first, ...others] = this.#config.networks.filter((network) => network.name === name);
    if (first) return [first, ...others];
    throw new HTTPException(404, { message: `No such network. There is: ${this.names.join(", ")}.` });
  }
}
