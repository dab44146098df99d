// Writes the type of `defineConfig`'s argument from keeper.schema.json, which comes from the tables that load a config.
// The package's build imports this, so it is plain JavaScript that runs on Node 20.

const SCALARS = { string: "string", boolean: "boolean", integer: "number | bigint", number: "number" };

export function renderConfigTypes(schema) {
  return `/** The keys of keeper.toml. */\nexport type Config = ${typeOf(schema, "")};\n`;
}

function typeOf(schema, indent) {
  if (schema.enum) return schema.enum.map((word) => JSON.stringify(word)).join(" | ");
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map((choice) => typeOf(choice, indent)).join(" | ");
  return [schema.type]
    .flat()
    .map((type) => {
      if (type === "array") return `readonly (${typeOf(schema.items ?? {}, indent)})[]`;
      return type === "object" ? tableOf(schema, indent) : (SCALARS[type] ?? "unknown");
    })
    .join(" | ");
}

function tableOf({ properties, required = [], additionalProperties }, indent) {
  if (!properties) return `Record<string, ${typeOf(additionalProperties || {}, indent)}>`;
  const inner = `${indent}  `;
  const lines = Object.entries(properties).flatMap(([key, value]) => [
    ...(value.description ? [`/** ${value.description.replaceAll("*/", "*\\/")} */`] : []),
    `${key}${required.includes(key) ? "" : "?"}: ${typeOf(value, inner)};`,
  ]);
  return `{\n${lines.map((line) => `${inner}${line}\n`).join("")}${indent}}`;
}
