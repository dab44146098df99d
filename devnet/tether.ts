// Runs `node tether.ts PROGRAM ARGS…` and ends the program when stdin closes. The system closes
// that pipe however the parent dies, SIGKILL included, which no exit hook in the parent can promise.
import { spawn } from "node:child_process";

const [program = "", ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ["ignore", "inherit", "inherit"] });
const endChild = () => child.kill("SIGKILL");

child.on("exit", (code) => process.exit(code ?? 1));
process.stdin.on("close", endChild).resume();
process.on("SIGTERM", endChild);
// Ctrl-C reaches the whole process group. The parent may still be draining, so the program waits for the parent.
process.on("SIGINT", () => {});
