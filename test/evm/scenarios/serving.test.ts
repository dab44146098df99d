import { describe } from "vitest";
import { jobSuite } from "./job-suite.ts";
import { registrySuite } from "./registry-suite.ts";
import { ON_GETH, useWorld } from "./world.ts";

const NODES = ON_GETH ? { geth: {}, "geth with Amsterdam": { amsterdam: true } } : { anvil: {} };

describe.each(Object.entries(NODES))("on %s", (_, options) => {
  const getWorld = useWorld(options);
  jobSuite(getWorld);
  registrySuite(getWorld);
});
