import { format } from "node:util";
import { CodeError, KEPT_LOG_LINES, MAX_LOG_LINES } from "./limits.ts";

const PRINTING_METHODS = ["log", "info", "debug", "warn", "error", "trace", "dir", "table"];

/** What one run writes to `console`. */
export class Output {
  readonly #kept: string[] = [];
  readonly #clean: (text: string) => string;
  #count = 0;

  /** `clean` redacts a line and shortens it. */
  constructor(clean: (text: string) => string) {
    this.#clean = clean;
  }

  /** Stands in for the global `console`. Methods that only count, time or indent do nothing. */
  console(): object {
    const print = (...values: unknown[]) => this.#add(values);
    const methods = Object.keys(console).map((name) => [
      name,
      PRINTING_METHODS.includes(name) ? print : () => {},
    ]);
    return Object.fromEntries(methods);
  }

  lines(): string[] {
    const dropped = this.#count - this.#kept.length;
    return dropped > 0 ? [...this.#kept, `… and ${dropped} more lines`] : [...this.#kept];
  }

  #add(values: unknown[]): void {
    if (this.#count >= MAX_LOG_LINES)
      throw new CodeError(`it logged ${MAX_LOG_LINES} lines, which is the limit`);
    if (this.#count++ < KEPT_LOG_LINES) this.#kept.push(this.#clean(format(...values)));
  }
}
