/** `edgekeeper run` checks its state files at startup, and binds what it found to this name, by object id. */
const DAMAGE_BINDING = "EDGEKEEPER_DAMAGE";

/** Why an object's storage must not be used. Always undefined on Cloudflare. */
export function damageOf(env: Record<string, unknown>, id: DurableObjectId): string | undefined {
  return (env[DAMAGE_BINDING] as Record<string, string> | undefined)?.[String(id)];
}
