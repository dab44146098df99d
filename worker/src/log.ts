import { platform } from "../../durable-objects/open.ts";
import type { KeeperConfig } from "../../keeper/config/types.ts";
import { jsonLog } from "../../keeper/core/log.ts";
import type { Log } from "../../keeper/core/ports/context.ts";
import { redactor } from "../../keeper/core/redact.ts";

/** The Worker's own log. A line has a `network` field only if its caller passes one. */
export function workerLog(config?: KeeperConfig): Log {
  const log = jsonLog("", platform.clock, redactor(config?.secrets ?? []), platform.write);
  return (event, fields) => log(event, { network: undefined, ...fields });
}
