import type { TaskState } from "../../../keeper/core/views/types.ts";

export interface TaskFilter {
  state?: TaskState;
  search?: string;
  page?: number;
}

export function tasksPath(network: string, filter: TaskFilter = {}): string {
  const given = Object.entries(filter).filter(([, value]) => value);
  const query = new URLSearchParams(given).toString();
  return `/dashboard/${encodeURIComponent(network)}${query && `?${query}`}`;
}

export function taskPath(network: string, id: string, cursors: number[] = []): string {
  const query = cursors.map((cursor) => `before=${cursor}`).join("&");
  return `${tasksPath(network)}/${encodeURIComponent(id)}${query && `?${query}`}`;
}

/** One of the API's POST routes. */
export function commandPath(network: string, ...command: string[]): string {
  return `/networks/${[network, ...command].map(encodeURIComponent).join("/")}`;
}
