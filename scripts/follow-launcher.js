// launch.js preloads this file, because it cannot pass on a kill -9. When its pipe closes, the script kills itself.
import { Socket } from "node:net";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  // The script's own forks have no such pipe, and must not inherit this preload.
  process.execArgv.shift();
  new Socket({ fd: 3 })
    .on("close", () => process.kill(process.pid, "SIGKILL"))
    .resume()
    .unref();
}
