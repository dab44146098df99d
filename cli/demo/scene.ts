/** A local chain with work on it, and the keeper's config for it. */
export interface Scene {
  /** The network's name in the config. */
  name: string;
  /** What the chain really is. */
  node: string;
  /** Its table in keeper.toml. */
  network: Record<string, unknown>;
  variables: Record<string, string>;
  /** What each task is there to show, by its id. */
  cast: Map<string, string>;
  /** Starts whatever the scene does to the running Worker. */
  begin?(workerUrl: string): Promise<void>;
  /** What the target contracts have counted, read from the chain and not from the keeper. */
  counters(): Promise<Record<string, number>>;
}
