import project from "#project";
import toml from "../../keeper.toml";
import { createKeeper } from "./create-keeper.ts";

const keeper = createKeeper(toml, project);

export default keeper;
export const { KeeperObject } = keeper;
