import { arbitrum } from "./arbitrum.ts";
import { besu } from "./besu.ts";
import { frontier } from "./frontier.ts";
import { meter } from "./metered.ts";
import { monad } from "./monad.ts";
import { polygon } from "./polygon.ts";
import type { Profile } from "./profile.ts";

const metered: Profile = { apply: (proxy, { clock }) => meter(proxy, { callsPerSecond: 25, clock }) };

export const PROFILES = { arbitrum, monad, polygon, frontier, besu, metered };
