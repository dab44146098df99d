import pLimit from "p-limit";

/** workerd queues connections beyond this number, and a queued request would spend its timeout waiting. */
export const CONNECTIONS = 6;

/** Asks about each item, starting in order. The results that came are kept even if other items failed. */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  ask: (item: Item) => Promise<Result>,
): Promise<{ results: Map<Item, Result>; errors: unknown[] }> {
  const results = new Map<Item, Result>();
  const errors: unknown[] = [];
  await pLimit(CONNECTIONS).map(items, async (item) => {
    try {
      results.set(item, await ask(item));
    } catch (error) {
      errors.push(error);
    }
  });
  return { results, errors };
}
