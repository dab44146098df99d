import { BudgetSpent } from "../../keeper/core/errors.ts";
import { fakeClock } from "../support/fake-clock.ts";

/** As much of a pass as a node needs, on a fake clock. Each `newPass()` has a new budget and the same stored state. */
export function passes(fetch, { requestBudget = 45 } = {}) {
  const clock = fakeClock();
  const stored = new Map();
  const logs = [];
  function newPass() {
    const deadlineMs = clock.nowMs() + 60_000;
    let requestsLeft = requestBudget;
    return {
      clock,
      budget: { requestsLeft: () => requestsLeft, timeLeftMs: () => deadlineMs - clock.nowMs() },
      state: (name, initial) => stored.get(name) ?? stored.set(name, initial()).get(name),
      log: (event, fields) => logs.push({ event, ...fields }),
      clean: (text) => text,
      async fetch(url, init) {
        if (requestsLeft === 0) throw new BudgetSpent();
        requestsLeft -= 1;
        return fetch(url, init, clock);
      },
    };
  }
  return { clock, logs, newPass };
}
