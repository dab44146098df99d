import { parse } from "smol-toml";
import { BadInput, within } from "../core/bad-input.ts";
import { isTable } from "./document.ts";
import { MAX_NESTING } from "./limits.ts";

/** Reads one value for each parameter, and names the argument that is wrong. */
export function readArguments<Parameter, Value>(
  parameters: readonly Parameter[],
  values: readonly unknown[],
  label: (parameter: Parameter) => string,
  read: (parameter: Parameter, value: unknown) => Value,
): Value[] {
  if (values.length !== parameters.length) {
    const wanted = `${parameters.length} argument${parameters.length === 1 ? "" : "s"}`;
    throw new BadInput(
      `the call takes ${wanted} (${parameters.map(label).join(", ") || "none"}), and was given ${values.length}`,
    );
  }
  return parameters.map((parameter, index) =>
    within(`argument ${index + 1} (${label(parameter)})`, () => read(parameter, values[index])),
  );
}

/** Reads an array or a tuple. `length` is undefined for an array of any length. */
export function readItems<Value>(
  value: unknown,
  length: number | undefined,
  read: (item: unknown, index: number) => Value,
): Value[] {
  const items = structured(value);
  if (!Array.isArray(items)) throw new BadInput('write a list in brackets, such as [1, 2] or ["a", "b"]');
  if (length !== undefined && items.length !== length)
    throw new BadInput(`write ${length} items, not ${items.length}`);
  return items.map((item, index) => within(`item ${index + 1}`, () => read(item, index)));
}

/** Turns a tuple that is written as a table into a list. Any other value is returned as it is. */
export function inFieldOrder(value: unknown, names: readonly (string | undefined)[]): unknown {
  const fields = structured(value);
  if (!isTable(fields)) return fields;
  if (
    Object.keys(fields).length === names.length &&
    names.every((name) => name && Object.hasOwn(fields, name))
  ) {
    return names.map((name = "") => fields[name]);
  }
  throw new BadInput(
    names.every(Boolean)
      ? `write exactly these fields: ${names.join(", ")}`
      : "its fields have no names, so write a list in brackets",
  );
}

/** A command line or a variable gives a list as text, such as "[1, 2]". The TOML parser keeps every digit of it. */
function structured(value: unknown): unknown {
  if (typeof value !== "string") return value;
  try {
    return parse(`value = ${value}`, { integersAsBigInt: true, maxDepth: MAX_NESTING }).value;
  } catch {
    return value;
  }
}
