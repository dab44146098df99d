import { register as build } from "./commands/build.ts";
import { register as check } from "./commands/check.ts";
import { register as clearBackoff } from "./commands/clear-backoff.ts";
import { register as cron } from "./commands/cron.ts";
import { register as demo } from "./commands/demo.ts";
import { register as devnet } from "./commands/devnet.ts";
import { register as doctor } from "./commands/doctor.ts";
import { register as history } from "./commands/history.ts";
import { register as init } from "./commands/init.ts";
import { register as pause } from "./commands/pause.ts";
import { register as registry } from "./commands/registry.ts";
import { register as relay } from "./commands/relay.ts";
import { register as retryNow } from "./commands/retry-now.ts";
import { register as run } from "./commands/run.ts";
import { register as simulate } from "./commands/simulate.ts";
import { register as status } from "./commands/status.ts";
import { register as task } from "./commands/task.ts";
import { register as trigger } from "./commands/trigger.ts";
import { register as upkeep } from "./commands/upkeep.ts";
import { runProgram } from "./support/program.ts";

await runProgram([
  // In the order that --help lists them.
  demo,
  init,
  devnet,
  doctor,
  simulate,
  run,
  build,
  check,
  status,
  history,
  pause,
  trigger,
  retryNow,
  clearBackoff,
  cron,
  registry,
  upkeep,
  task,
  relay,
]);
