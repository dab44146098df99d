import { type Command, Option } from "commander";
import { reading, SIGNS_WITH, signing } from "../creators/options.ts";
import { examples, wholeNumber } from "../support/options.ts";

const ending = () => import("../creators/evm/end-tasks.ts");
const changing = () => import("../creators/evm/change-task.ts");
const funds = () => import("../creators/evm/funds.ts");
const views = () => import("../creators/evm/show-tasks.ts");

export function register(program: Command): void {
  const task = program
    .command("task")
    .description("register and manage tasks on an EVM registry")
    .addHelpText("after", examples('task register --to 0x… --call "tick()" --cron @hourly', "task show 7"))
    .addHelpText("after", SIGNS_WITH);

  addRegister(task);
  addUpdate(task);
  signing(task, "start <id>", "start a new task now, without waiting for the next cycle", "7").action(
    async (id, options) => (await changing()).start(id, options),
  );
  signing(task, "cancel <id...>", "end tasks when this cycle ends", "7 8").action(async (ids, options) =>
    (await ending()).end("cancel", ids, options),
  );
  signing(task, "stop <id...>", "end tasks at once", "7").action(async (ids, options) =>
    (await ending()).end("stop", ids, options),
  );
  signing(task, "deposit [amount]", "prepay gas for all your tasks", '"0.05 ETH"', "--cycles 1000")
    .option("--cycles <n>", "also wrap and approve this many cycles' fees", wholeNumber(1, 10_000_000))
    .action(async (amount, options) => (await funds()).deposit(amount, options));
  signing(
    task,
    "withdraw [amount]",
    "take prepaid gas back (default: all), and any refund that waits",
    "",
    '"0.01 ETH"',
  )
    .option("--no-wait", "only start the delay; run it again afterwards")
    .option("--unwrap", "also turn your wrapped coin back, except what your tasks need")
    .action(async (amount, options) => (await funds()).withdraw(amount, options));
  signing(
    task,
    "call",
    "act as your executor, to approve a token or take out what tasks earned",
    '--to 0x… --call "transfer(address,uint256)" --args 0x… 1000000',
    '--to 0x… --value "0.5 ETH"',
  )
    .requiredOption("--to <address>", "the contract to call, or the account to pay")
    .option("--call <signature>", 'its function, such as "transfer(address,uint256)"')
    .option("--args <value...>", 'its arguments; a list or tuple as "[1, 2]"')
    .option("--value <amount>", "coin to send, from the executor's own balance")
    .action(async (options) => (await import("../creators/evm/executor.ts")).callAsExecutor(options));
  reading(task, "list", "list tasks, with no key", "", "--owner 0x… --json")
    .option("--owner <address>", "only this account's")
    .action(async (options) => (await views()).list(options));
  reading(task, "show <id>", "say why a task is or is not running, with no key", "7").action(
    async (id, options) => (await views()).show(id, options),
  );
}

function addUpdate(task: Command): void {
  signing(task, "update <id>", "change a task, which keeps its id", '7 --cron "0 10 * * *"', "7 --gas 400000")
    .option("--cron <expression>", "its new schedule, in UTC")
    .option("--deadline <duration>", 'skip a tick that is this late, or "none"')
    .option("--gas <n>", "the most gas for one run", wholeNumber(1, 2 ** 32 - 1))
    .option("--gas-price-cap <amount>", "wait while the base fee is higher")
    .option("--fee-cap <amount>", "the most for one cycle, and the deposit (default: it grows with --gas)")
    .action(async (id, options) => (await changing()).update(id, options));
}

function addRegister(task: Command): void {
  signing(
    task,
    "register",
    "register a task; wraps, approves and deposits as needed",
    '--to 0x… --call "harvest(uint256)" --args 7 --cron "0 9 * * mon-fri"',
    '--to 0x… --call "liquidate()" --when "isUnsafe()" --expires 3d --dry-run',
  )
    .requiredOption("--to <address>", "the contract to call")
    .requiredOption("--call <signature>", 'its function, such as "harvest(uint256)"')
    .option("--args <value...>", 'its arguments; a list or tuple as "[1, 2]"')
    .option("--value <amount>", "coin to send with each call, from your prepaid gas")
    .option("--cron <expression>", "run on this schedule, in UTC")
    .option("--deadline <duration>", "skip a tick that is this late (default: it waits)")
    .option("--start-now", "pay for the rest of this cycle, and start at once")
    .option("--when <signature>", "run while this view returns true; with --cron, a tick waits for it")
    .option("--when-to <address>", "the view's contract (default: --to)")
    .option("--when-args <value...>", "the view's arguments")
    .option(
      "--expires <when>",
      "a duration or an ISO time (default: never with --cron, else the longest allowed)",
    )
    .option("--gas <n>", "the most gas for one run (default: from simulation)", wholeNumber(1, 2 ** 32 - 1))
    .option(
      "--gas-price-cap <amount>",
      "wait while the base fee is higher (default: ten times today's price)",
    )
    .option("--fee-cap <amount>", "the most for one cycle, and the deposit (default: a full registry's fee)")
    .option(
      "--runs <n>",
      "have gas prepaid for this many runs (default: up to 100)",
      wholeNumber(0, 10_000_000),
    )
    .option(
      "--cycles <n>",
      "have fees approved for this many (default: its life, or 30 days)",
      wholeNumber(1, 10_000_000),
    )
    .addOption(
      new Option("--system", "a system task, for an authorized account").conflicts([
        "cron",
        "feeCap",
        "gasPriceCap",
        "cycles",
        "deadline",
        "startNow",
      ]),
    )
    .option(
      "--priority <n>",
      "a system task's place in a block; lower runs first",
      wholeNumber(1, Number.MAX_SAFE_INTEGER),
    )
    .option("--force", "register although the call fails now")
    .action(async (options) => (await import("../creators/evm/register.ts")).registerTask(options));
}
