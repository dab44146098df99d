import { formatDuration } from "../duration.ts";
import { PROBLEM_KINDS, type Problem, type ProblemKind } from "../notices.ts";
import type { Source } from "../ports/source.ts";
import type { PassContext } from "../state/pass-context.ts";
import { DAY_MS } from "../time.ts";
import { fixOfJob } from "./fixes.ts";
import { type StatedTask, statedTasks, viewOf } from "./tasks.ts";

const SHORT_RUNWAY_MS = 7 * DAY_MS;
/** Anyone can register tasks that are in trouble. At most this many problems of one kind are open at once. */
const MAX_PER_KIND = 1_000;

/** What is wrong with a source's tasks, as things to announce. */
export function taskProblems(network: PassContext, source: Source): Problem[] {
  const open: [ProblemKind, StatedTask][] = [];
  const fresh: [ProblemKind, StatedTask][] = [];
  for (const task of statedTasks(network, [source])) {
    const isOpen = (kind: ProblemKind) => network.alerts.isOpen(source, { kind, task: task.id });
    const troubles = source.policy.untrusted ? registryTroubles(task, isOpen) : jobTroubles(task);
    // A pause neither causes a problem nor ends one.
    for (const kind of task.state === "paused" ? PROBLEM_KINDS.filter(isOpen) : troubles) {
      (isOpen(kind) ? open : fresh).push([kind, task]);
    }
  }
  return [...Map.groupBy([...open, ...fresh], ([kind]) => kind).values()]
    .flatMap((ofKind) => ofKind.slice(0, MAX_PER_KIND))
    .map(([kind, task]) => describe(network, kind, task));
}

function* jobTroubles({ state, missed }: StatedTask): Iterable<ProblemKind> {
  if (state === "failing" || state === "unprofitable") yield "job_failing";
  if (missed) yield "missed_tick";
}

function* registryTroubles(task: StatedTask, isOpen: (kind: ProblemKind) => boolean): Iterable<ProblemKind> {
  const {
    state,
    standing,
    runwayMs = Number.POSITIVE_INFINITY,
    feeRunwayMs = Number.POSITIVE_INFINITY,
  } = task;
  if (state === "starved") yield "run_dry";
  // A short runway stays open when the task runs dry, and an overdue task stays open until its flight lands.
  if (state === "starved" ? isOpen("short_runway") : runwayMs < SHORT_RUNWAY_MS) yield "short_runway";
  if (feeRunwayMs < SHORT_RUNWAY_MS) yield "short_fee_runway";
  if (standing === "overdue" && (state !== "sending" || isOpen("unserviced"))) yield "unserviced";
}

function describe(network: PassContext, kind: ProblemKind, task: StatedTask): Problem {
  const { id, state, runwayMs = 0, feeRunwayMs = 0 } = task;
  const reason = viewOf(network, task)?.reason;
  const because = reason ? `: ${reason}` : ".";
  const problem = (text: string, fix: string): Problem => ({ kind, task: id, text, fix });
  const retry = `POST /networks/${network.settings.name}/retry-now/${id}`;
  switch (kind) {
    case "run_dry":
      return problem(`Task ${id} has run dry: it cannot pay for one run.`, "Its creator should top it up.");
    case "short_runway":
      return problem(
        `Task ${id} has a short runway: about ${formatDuration(runwayMs)} of funds.`,
        "Its creator should top it up.",
      );
    case "short_fee_runway":
      return problem(
        `Task ${id} will be dropped in about ${formatDuration(feeRunwayMs)}, and lose its deposit: its owner's wallet or allowance is short of the cycle fees.`,
        "Its creator should run edgekeeper task deposit --cycles N.",
      );
    case "job_failing":
      return problem(
        `Job ${id} is failing${because}`,
        `${fixOfJob(network, id) ?? ""} Then ${retry}.`.trim(),
      );
    case "missed_tick":
      return problem(`Job ${id} missed a tick: ${task.missed}`, `To run it anyway, ${retry}.`);
    default:
      return problem(
        `Task ${id} is funded, overdue and unserviced${because}`,
        state === "stalled"
          ? "Check /health: no keeper is serving it."
          : "Its creator should mend or cancel it.",
      );
  }
}
