// What it takes to get a registry from one cycle into the next. `npm run bench -- registry-profit` measures it.

/** For the two transactions, whatever is in them. */
export const FIXED_GAS = 240_000n;
const TASK_GAS = 42_000n;

/** What the registry pays a keeper for a transition beyond the gas, as `CycleModule.sol` says. */
export const MARGIN_GAS = 120_000n;

export function transitionGas(tasks: number): bigint {
  return FIXED_GAS + BigInt(tasks) * TASK_GAS;
}
