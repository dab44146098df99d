/** Variables and secrets, as a Worker or a process has them. */
export type Variables = Readonly<Record<string, unknown>>;

/** `${NAME}`, unless it is written `$${NAME}`. */
const REFERENCE = /\$(\$?)\{\s*([A-Za-z_]\w*)\s*\}/g;

/** Reads a variable without stray spaces or quotes. A blank variable gives "", and an unset one undefined. */
export function readVariable(variables: Variables, name: string): string | undefined {
  const value = variables[name];
  if (!["string", "number", "bigint", "boolean"].includes(typeof value)) return undefined;
  return String(value)
    .trim()
    .replace(/^(?:"(.*)"|'(.*)'|“(.*)”)$/s, "$1$2$3")
    .trim();
}

export function referenceTo(name: string): string {
  return `\${${name}}`;
}

export function namesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, escaped, name]) => (escaped || !name ? [] : [name]));
}

/** The variable's name, if the text is one reference and nothing else. */
export function soleNameIn(text: string): string | undefined {
  const [name, ...others] = namesIn(text);
  return others.length === 0 && text.replace(REFERENCE, "").trim() === "" ? name : undefined;
}

/** The text is scanned only once, so a value that looks like a reference stays as it is. */
export function fillIn(text: string, variables: Variables): string {
  return text.replace(REFERENCE, (whole, escaped, name) =>
    escaped ? whole.slice(1) : (readVariable(variables, name) ?? ""),
  );
}
