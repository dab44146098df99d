// The process that holds workerd and the state folder. It is apart from the command's process, and in a
// process group of its own, so that Ctrl-C does not end workerd before the drain, and kill -9 does end it.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { convertV4MiniflareOptions, type Json, Miniflare } from "miniflare";
import { messageOf } from "../../keeper/core/errors.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import type { Operation } from "../../worker/src/operation.ts";
import { COMPATIBILITY_DATE } from "./compatibility.ts";
import { CONTROLLER_SCRIPT } from "./controller.ts";
import type { FromRuntime, Setup, ToRuntime } from "./messages.ts";
import { relay } from "./relay.ts";
import { findDamage } from "./state-faults.ts";
import { StateFolder } from "./state-folder.ts";

/** This name is part of every object's id, so changing it would lose the stored state. */
const WORKER_NAME = "edgekeeper";
/** Nobody can steer the keeper through the controller without knowing this. */
const CONTROLLER_PATH = `/${randomUUID()}`;

/** workerd answers at once unless its one thread is busy. Cloudflare would end a request after this much CPU time. */
const STALLED_AFTER_MS = 30 * SECOND_MS;
/** workerd says this at each start once V8 has any flag, and then compiles a few small scripts of its own. */
const FLAGS_NOTICE = "bootstrap compile cache failed its compatibility check";

let state: Awaited<ReturnType<typeof openState>> | undefined;
let miniflare: Miniflare | undefined;
let controllerUrl: string;
/** The operations that are waiting for their last log line, by that line. */
const awaitingFlush = new Map<string, () => void>();

/** Damage is looked for only now, because workerd keeps the files locked once it has started. */
async function openState(stateDir: string) {
  const folder = new StateFolder(stateDir);
  await folder.evictOrphan();
  return { folder, damage: findDamage(stateDir) };
}

/** Starts workerd, in place of any that is running. Resolves to the keeper's address. */
async function start(setup: Setup): Promise<string> {
  state ??= await openState(setup.stateDir);
  const { folder, damage } = state;
  const options = convertV4MiniflareOptions({
    host: "127.0.0.1",
    port: 0,
    cf: false,
    resourcePersistencePath: setup.stateDir,
    handleStructuredLogs: passOn,
    // Miniflare would carry on with a new workerd. Exiting is simpler, and a supervisor can restart the command.
    unsafeHandleRuntimeRestart: () => process.exit(1),
    workers: [keeperWorker(setup, damage), controllerWorker()],
  });
  if (miniflare) await miniflare.setOptions(options);
  else {
    miniflare = new Miniflare(options);
    // Miniflare's own exit hook, which ends workerd, was added first and so runs first.
    process.on("exit", () => folder.release());
    setInterval(reportStall, STALLED_AFTER_MS);
  }
  const { origin } = await miniflare.ready;
  controllerUrl = origin + CONTROLLER_PATH;
  folder.occupy({ processGroup: process.pid, controllerUrl });
  return (await miniflare.unsafeGetDirectURL(WORKER_NAME)).origin;
}

/** A keeper whose thread is held by a job's busy loop cannot log or answer /health, so this process says so. */
async function reportStall(): Promise<void> {
  const signal = AbortSignal.timeout(STALLED_AFTER_MS);
  await fetch(controllerUrl, { signal })
    .then((reply) => reply.text())
    .catch(() => {});
  if (!signal.aborted) return;
  const message = "the keeper has stopped answering. A job's code may be in a busy loop: mend it, or restart";
  send({ line: JSON.stringify({ time: new Date().toISOString(), event: "runtime_stalled", message }) });
}

function keeperWorker({ bundlePath, variables, project }: Setup, damage: Record<string, string>) {
  return {
    name: WORKER_NAME,
    compatibilityDate: COMPATIBILITY_DATE,
    modules: true,
    script: readFileSync(bundlePath, "utf8"),
    bindings: {
      ...variables,
      EDGEKEEPER_PROJECT: project as unknown as Json,
      EDGEKEEPER_DAMAGE: damage,
    },
    // Miniflare's router would otherwise see each request first, and leave garbage of its own.
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    durableObjects: { KEEPER: { className: "KeeperObject", useSQLite: true } },
    // Every request leaves through this process, so a workerd that outlives it reaches nothing.
    outboundService: (request: { url: string }) => relay(request.url, request as Request),
  };
}

function controllerWorker() {
  return {
    name: "controller",
    compatibilityDate: COMPATIBILITY_DATE,
    // Lets a service binding fire `scheduled`.
    compatibilityFlags: ["service_binding_extra_handlers"],
    modules: true,
    script: CONTROLLER_SCRIPT,
    routes: [`127.0.0.1${CONTROLLER_PATH}`],
    serviceBindings: { KEEPER_WORKER: WORKER_NAME },
  };
}

/** Logs leave workerd by a pipe of their own, so the answer waits for a line that follows them. */
async function operate(operation: Operation): Promise<boolean> {
  const lastLine = randomUUID();
  const flushed = new Promise<void>((resolve) => awaitingFlush.set(lastLine, resolve));
  const reply = await fetch(controllerUrl, { method: "POST", body: JSON.stringify({ operation, lastLine }) });
  if (!reply.ok) throw new Error(await reply.text());
  await flushed;
  return (await reply.json()) === true;
}

function passOn({ message }: { message: string }): void {
  if (message.includes(FLAGS_NOTICE)) return;
  awaitingFlush.get(message)?.();
  if (!awaitingFlush.delete(message)) send({ line: message });
}

function send(message: FromRuntime): void {
  if (process.connected) process.send?.(message, () => {});
}

process.on("message", async ({ id, ...request }: ToRuntime) => {
  try {
    send({ id, result: await ("setup" in request ? start(request.setup) : operate(request.operation)) });
  } catch (error) {
    send({ id, error: messageOf(error) });
  }
});
// The system closes the channel however the command ends.
process.on("disconnect", () => process.exit());
