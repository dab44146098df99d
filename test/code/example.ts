import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderProject } from "../../cli/project/folder.ts";
import { openCode } from "../../cli/project/open-code.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { openKeeper } from "../support/harness.ts";

/** A keeper for one of examples/, as it is written, except that its job runs every second. */
export async function openExample(name, variables) {
  const folder = join("examples", name);
  const toml = readFileSync(join(folder, "keeper.toml"), "utf8").replace(/^every = .*$/m, 'every = "1s"');
  const project = folderProject(folder);
  const config = loadConfig(toml, variables, project);
  const code = await openCode({ config, bindings: variables, source: { toml, folder } });
  const answers = [];
  const runCode = async (request) => {
    answers.push(await code.forNetwork("chain")(request));
    return answers.at(-1);
  };
  const hasSkipped = (text) => answers.some(({ note }) => note?.includes(text));
  return { ...openKeeper({ toml, variables, project, runCode }), answers, hasSkipped };
}
