// Job code shares its isolate with the keeper and with other jobs. The globals below are therefore accessors, which
// give each run a value of its own, and leave the keeper's value alone.
import { AsyncLocalStorage } from "node:async_hooks";

const OWNERS = {
  fetch: globalThis,
  console: globalThis,
  setTimeout: globalThis,
  setInterval: globalThis,
  // Code often adds this so that it can print amounts. It would turn the amounts in the keeper's log into strings.
  toJSON: BigInt.prototype,
};

type Name = keyof typeof OWNERS;
export type RunGlobals = Partial<Record<Name, unknown>>;

const currentRun = new AsyncLocalStorage<RunGlobals | undefined>();
const accessors = new Map<Name, PropertyDescriptor>();
const ownGetters = new WeakSet<object>();

/** Runs `work`, and everything that it starts, with these globals. Call `installAccessors` first. */
export function withGlobals<Result>(globals: RunGlobals, work: () => Result): Result {
  return currentRun.run(globals, work);
}

/** For what the keeper does on a run's behalf. */
export function withKeeperGlobals<Result>(work: () => Result): Result {
  return currentRun.run(undefined, work);
}

/**
 * Also puts back an accessor that `Object.defineProperty` has replaced, as job code or a test's mock may do. The value
 * that replaced it becomes the current run's, or the keeper's outside a run.
 */
export function installAccessors(): void {
  for (const [name, owner] of Object.entries(OWNERS) as [Name, object][]) {
    const { get } = Object.getOwnPropertyDescriptor(owner, name) ?? {};
    if (get && ownGetters.has(get)) continue;
    const value = Reflect.get(owner, name);
    const accessor = (currentRun.getStore() && accessors.get(name)) ?? newAccessor(name);
    if (Reflect.defineProperty(owner, name, accessor)) accessor.set?.(value);
  }
}

function newAccessor(name: Name): PropertyDescriptor {
  const keeperGlobals: RunGlobals = {};
  const accessor = {
    configurable: true,
    get: () => (currentRun.getStore() ?? keeperGlobals)[name],
    set(value: unknown) {
      (currentRun.getStore() ?? keeperGlobals)[name] = value;
    },
  };
  ownGetters.add(accessor.get);
  accessors.set(name, accessor);
  return accessor;
}
