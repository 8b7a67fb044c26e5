// The address holds all of the page's state, so every view can be linked to.

import { encode } from "./api.js";

/** @param {Query} query */
export function address(query) {
  const text = encode(query);
  return text ? `?${text}` : "./";
}

/** The present address with some parameters changed, on its first page. @param {Query} changes */
export function changed(changes) {
  return address({ ...Object.fromEntries(new URLSearchParams(location.search)), offset: undefined, ...changes });
}

/** @param {ServerName} name */
export function serverAddress({ proxy, server }) {
  return address({ view: "server", proxy, server });
}

/** Has the view loaded again. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

/** @param {URLSearchParams} params @param {string[]} names @returns {Query} */
export function pick(params, names) {
  return Object.fromEntries(names.map((name) => [name, params.get(name) ?? undefined]));
}

export const pageSize = 50;

/** @param {URLSearchParams} params */
export function paging(params) {
  return { limit: pageSize, offset: Math.max(0, Math.floor(Number(params.get("offset"))) || 0) };
}

const minute = 60_000;
const hour = 60 * minute;

/** Each range's step and number of steps. */
export const ranges = new Map([
  ["1h", [minute, 60]],
  ["6h", [5 * minute, 72]],
  ["24h", [hour, 24]],
  ["7d", [3 * hour, 56]],
  ["30d", [12 * hour, 60]],
]);

/**
 * Steps start on round times, so that bars keep their place between refreshes.
 * @param {URLSearchParams} params
 * @returns {Stretch}
 */
export function stretchOf(params) {
  const asked = params.get("range") ?? "";
  const name = ranges.has(asked) ? asked : "24h";
  const [step, steps] = /** @type {number[]} */ (ranges.get(name));
  return { name, step, steps, start: (Math.floor(Date.now() / step) + 1 - steps) * step };
}

/** @param {Stretch} stretch */
export function since(stretch) {
  return new Date(stretch.start).toISOString();
}
