// Each alert must be true when it is raised, by the models' own record of what happened.
import { minBalanceOf, type Part } from "../plan.ts";
import type { Witness } from "../witness.ts";
import { spentOnDay } from "./chain.ts";
import { endsARun, isShortOfFunds } from "./ticks.ts";

/** A pass may commit what it learnt a lease ago, and the keeper may take a boundary to look again. */
const RECENT_MS = 150_000;
/** A cap that is raised and cleared more often than this under one config is flapping. */
const MAX_CAP_ALERTS = 3;
/** After this many losses, the keeper stops using the Arcron relay. */
const RELAY_LOSSES = 3;

type Rule = (alert, plan: Part, witness: Witness) => boolean;

const RULES: Record<string, Rule> = {
  executed: wasMined,
  swept: wasMined,
  stranger: (_alert, _plan, { facts }) => facts.ever("rival keeper"),
  registered: (_alert, _plan, witness) =>
    witness.facts.ever("new task") || wasTold(witness, "lists no box", "old head"),
  cancelled: (_alert, _plan, witness) =>
    witness.facts.ever("cancelled task") || wasTold(witness, "lists no box"),
  // No config is at fault, except that a low max_in_flight can cost a run when several jobs are due at once.
  misconfigured: ({ text }, _plan, witness) =>
    text.includes("max_in_flight") &&
    witness.facts.within(RECENT_MS, "full sender") &&
    witness.records.some(
      ({ event, job, run }) => event === "missed" && witness.txIdsOf(job, run).length === 0,
    ),
  run_dry: () => false,
  // The models' upkeeps hold funds for about a week, so either answer can be right.
  short_runway: (_alert, plan) => plan.hasRegistry,

  unserviced: (_alert, _plan, witness) => witness.firstFaultMs !== undefined || isShortOfFunds(witness),

  job_failing({ task }, _plan, { facts, records }) {
    if (task === "moody")
      return facts.ever(
        "refusing target",
        "target that reverts only when mined",
        "invents a pool error",
        "blames the target and passes it on",
      );
    // The witness has checked each of these failures as it was logged.
    return records.some(({ job, event }) => job === task && event === "execute_failed");
  },

  missed_tick({ task }, plan, witness) {
    const isRecorded = witness.records.some((record) => record.job === task && endsARun(record));
    const hasFault = witness.firstFaultMs !== undefined || witness.facts.ever("a limit was met");
    const isBehind = task === "backlog" || task === "listener";
    const isFlooded = isRecorded && plan.jobs[task]?.maxQueued !== undefined;
    return (
      task === "oversized" || isFlooded || ((hasFault || isShortOfFunds(witness)) && (isRecorded || isBehind))
    );
  },

  low_balance(_alert, plan, witness) {
    const { world, facts } = witness;
    const flights = witness.flightsOf(plan);
    const needed = minBalanceOf(world) + world.dearestCost(plan) * BigInt(1 + flights.length);
    const isLow = world.spendable(world.keys[plan.key].address) < needed;
    if (isLow || (world.float < world.reserve && facts.within(RECENT_MS, "top-up"))) return true;
    return wasTold(witness, "shows no balance");
  },

  spend_cap({ atMs }, plan, witness) {
    const { world } = witness;
    const [flights, alerts] = [
      witness.flightsOf(plan),
      witness.alerts.filter(({ signer }) => signer === plan.signer),
    ];
    const raised = alerts
      .filter(({ kind, status }) => kind === "spend_cap" && status === "problem")
      .filter((alert) => alert.atMs >= witness.startedAtMs.get(plan));
    const needed = spentOnDay(witness, plan, atMs) + world.dearestCost(plan) * BigInt(1 + flights.length);
    return plan.isCapped && needed > world.dailySpend && raised.length <= MAX_CAP_ALERTS;
  },

  nodes_down({ text }, _plan, { facts }) {
    const relayTroubles = text.startsWith("No node") ? [] : ["relay trouble", "relay that holds or drops"];
    return facts.within(
      RECENT_MS,
      "node trouble",
      "halted chain",
      "congestion",
      "expired lease",
      ...relayTroubles,
    );
  },

  // Every destination takes the coin.
  sweep_failing: (_alert, _plan, witness) =>
    wasTold(witness, "invents a pool error", "blames the target and passes it on", "inflates the balance"),

  signer_down: (_alert, _plan, { facts }) => facts.within(RECENT_MS, "KMS trouble"),

  relay_unused: (_alert, _plan, witness) =>
    witness.world.landings().filter(({ isIdle }) => isIdle).length >= RELAY_LOSSES ||
    wasTold(witness, "shows no balance", "invents a confirmation"),

  stuck_transaction({ txId, atMs }, _plan, { signings, facts, world, time }) {
    const minedAtMs = world.landings().find(({ id }) => id === txId)?.timeMs;
    const isUnmined = !(minedAtMs < time.nowMs() - 2 * world.blockMs);
    const isUnseen = facts.within(RECENT_MS, "node trouble", "expired lease", "spent quota");
    return atMs - signings.get(txId).signedAtMs >= 60_000 && (isUnmined || isUnseen);
  },

  paused({ text }, _plan, witness) {
    if (!text.startsWith("Jobs are paused")) return witness.facts.ever("pause");
    return witness.facts.ever("stranger with the key") || wasTold(witness, "inflates the nonce");
  },
};

export function checkAlert(alert, plan: Part, witness: Witness) {
  const { kind, status, text, txId } = alert;
  if (!(kind in RULES)) return witness.fail("the model holds", `no rule says when a ${kind} alert is true`);
  if (status === "recovered" || RULES[kind](alert, plan, witness)) return;
  witness.fail("true alerts", `${kind}: ${text}`, [txId]);
}

/** Whether the alert only repeats a lie that a node has just served. If so, the run counts as excused. */
function wasTold({ facts, excuses }: Witness, ...lies: string[]) {
  const isBelieved = facts.within(RECENT_MS, ...lies);
  if (isBelieved) excuses.believed("true alerts");
  return isBelieved;
}

/** A reorg may have undone the transaction between the receipt and the alert. */
function wasMined({ txId }, _plan: Part, { world, facts, signings }: Witness) {
  // A run that the keeper learnt of from the registry's state has no transaction id.
  if (!signings.has(txId)) {
    const undone = [...signings].flatMap(([id, { purpose }]) =>
      purpose === "registry" ? `undone ${id}` : [],
    );
    return (
      facts.ever("rival keeper", ...undone) || world.landings().some(({ purpose }) => purpose === "registry")
    );
  }
  return (
    world.landings().some(({ id, succeeded, isIdle }) => id === txId && succeeded && !isIdle) ||
    facts.ever(`undone ${txId}`)
  );
}
