import { pausedFor } from "../pass/eligible.ts";
import { SOURCE_NAMES, type Source, type TaskDetails, type TaskSummary } from "../ports/source.ts";
import { feeNeededOf } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";
import { MINUTE_MS, type Moment } from "../time.ts";
import { fixOfJob } from "./fixes.ts";
import { TASK_STATES, type TaskPage, type TaskQuery, type TaskState, type TaskView } from "./types.ts";

/** A flight that is unmined for this long is stuck, and its overdue task then counts as stalled. */
export const STUCK_AFTER_MS = 2 * MINUTE_MS;

const NOTHING_PLANNED = { dueHeight: undefined, dueAtMs: undefined, retryAtMs: undefined };

export interface StatedTask extends TaskSummary {
  source: Source;
  state: TaskState;
}

/** What the source knows of each task, with what the pass knows of its flights and failures. */
export function* statedTasks(network: PassContext, sources = network.sources): Iterable<StatedTask> {
  for (const source of sources) {
    for (const summary of source.tasks()) {
      const { id, standing, ranBefore, runwayMs, feeRunwayMs, missed } = summary;
      yield {
        id,
        standing,
        ranBefore,
        runwayMs,
        feeRunwayMs,
        missed,
        source,
        state: stateOf(network, source, summary),
      };
    }
  }
}

export function listTasks(network: PassContext, query: TaskQuery): TaskPage {
  const search = query.search?.toLowerCase();
  const counts = Object.fromEntries(TASK_STATES.map((state) => [state, 0])) as TaskPage["counts"];
  const matches: StatedTask[] = [];
  for (const task of statedTasks(network)) {
    if (search && !mentions(task, search)) continue;
    counts[task.state] += 1;
    if (task.state === (query.state ?? task.state)) matches.push(task);
  }
  const compare = compareTasks(query);
  const named = ({ id, state, source }: StatedTask) => ({ id, state, source: source.name });
  matches.sort((a, b) => compare(named(a), named(b)));
  const page = matches.slice(query.offset, query.offset + query.limit);
  return { tasks: page.flatMap((task) => viewOf(network, task) ?? []), total: matches.length, counts };
}

type Sortable = Pick<TaskView, "id" | "source" | "state">;

/** Tasks that compare as equal stay in their source's own order. */
export function compareTasks({ worstFirst, search }: TaskQuery): (a: Sortable, b: Sortable) => number {
  const sought = search?.toLowerCase().replace(/^#/, "");
  const isSought = ({ id }: Sortable) => Number(sought !== undefined && id.toLowerCase() === sought);
  return (a, b) =>
    isSought(b) - isSought(a) ||
    (worstFirst ? TASK_STATES.indexOf(a.state) - TASK_STATES.indexOf(b.state) : 0) ||
    SOURCE_NAMES.indexOf(a.source) - SOURCE_NAMES.indexOf(b.source);
}

export function findTask(network: PassContext, id: string): TaskView | undefined {
  for (const task of statedTasks(network)) if (task.id === id) return viewOf(network, task);
  return undefined;
}

export function viewOf(network: PassContext, task: StatedTask): TaskView | undefined {
  const { id, source, state, runwayMs, feeRunwayMs } = task;
  const details = source.describe(id);
  if (!details) return undefined;
  const { due, note, ...rest } = details;
  const records = network.records(source.scope);
  const backoff = records.backoff(id);
  const lastError = state === "starved" ? undefined : backoff?.last.reason;
  return {
    id,
    source: source.name,
    signer: network.settings.signer,
    state,
    failures: backoff?.failures ?? 0,
    reason: lastError ?? records.hold(id)?.reason ?? note,
    fix: source === network.jobs ? fixOfJob(network, id) : undefined,
    feeNeeded: backoff && feeNeededOf(backoff.last),
    dueHeight: due && "height" in due ? due.height : undefined,
    dueAtMs: due && network.expectedAtMs(due),
    retryAtMs: backoff && nextTryMs(network, backoff.retryAt, details),
    runwayMs: feeRunwayMs === undefined ? runwayMs : Math.min(feeRunwayMs, runwayMs ?? feeRunwayMs),
    ...rest,
    ...(state === "paused" && { reason: pausedFor(network, source, id), ...NOTHING_PLANNED }),
  };
}

/** The end of a backoff brings a try only if something is due by then, such as a run whose own wait is over. */
function nextTryMs(
  network: PassContext,
  retryAt: Moment,
  { due, queue = [], facts }: TaskDetails,
): number | undefined {
  const waitsMs = queue.filter(({ stage }) => stage !== "sending").map(({ retryAtMs = 0 }) => retryAtMs);
  const atMs = Math.max(
    network.expectedAtMs(retryAt),
    due ? network.expectedAtMs(due) : 0,
    waitsMs.length > 0 && queue.length === facts.queued ? Math.min(...waitsMs) : 0,
  );
  return atMs > network.clock.nowMs() ? atMs : undefined;
}

function stateOf(network: PassContext, source: Source, { id, standing }: TaskSummary): TaskState {
  const records = network.records(source.scope);
  if (records.pausedBy(id)) return "paused";
  if (standing === "starved" || standing === "failing" || standing === "unprofitable") return standing;
  const backoff = records.backoff(id);
  if (backoff) return backoff.last.kind === "unprofitable" ? "unprofitable" : "failing";

  const inFlight = records.inFlight(id);
  const stuckBeforeMs = network.clock.nowMs() - STUCK_AFTER_MS;
  const isStuck = inFlight.some(({ mined, signedAtMs }) => !mined && signedAtMs < stuckBeforeMs);
  if (standing === "overdue" && (inFlight.length === 0 || isStuck)) return "stalled";
  return inFlight.length > 0 ? "sending" : standing === "waiting" ? "waiting" : "due";
}

function mentions({ id, source }: StatedTask, search: string): boolean {
  if (search.startsWith("#")) return id.toLowerCase().includes(search.slice(1));
  const details = source.describe(id);
  return [id, details?.target, details?.owner, details?.call].some((text) =>
    text?.toLowerCase().includes(search),
  );
}
