// Calls the HTTP API. The session cookie signs each request.

export class Refusal extends Error {
  /** @param {Response} response @param {string} message */
  constructor(response, message) {
    super(message);
    this.status = response.status;
    this.retryAfterSeconds = Number(response.headers.get("Retry-After"));
  }
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  return error instanceof TypeError ? "The service does not answer." : String(error);
}

/** Leaves out what is empty. @param {Query} query */
export function encode(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/** @param {string} route @param {RequestInit} [options] */
export async function call(route, options) {
  const response = await fetch(`api/v1/${route}`, options);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response, body.error ?? `The service answered ${response.status}.`);
}

/**
 * @typedef {{
 *   servers: Server[], events: ServerEvent[], incidents: Incident[], fixes: Fix[], fixers: FixerRate[],
 *   outages: Outage[], reliability: Reliability[], trend: TrendPoint[], codes: CodeCount[], rejected: Rejected[],
 *   proxies: ProxyBeat[], catalog: CatalogEntry[], totals: Totals, status: Health, session: Session,
 * }} Answers
 */

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Query} [query]
 * @returns {Promise<Answers[Route]>}
 */
export async function get(route, query = {}) {
  return (await page(route, query)).rows;
}

/**
 * Gets rows, and tells whether more follow.
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Query} query
 * @returns {Promise<{rows: Answers[Route], more: boolean}>}
 */
export async function page(route, query) {
  const response = await call(`${route}?${encode(query)}`, { signal: AbortSignal.timeout(30_000) });
  return { rows: await response.json(), more: response.headers.has("Link") };
}

/** @param {string} route @param {object} body */
export async function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  return (await call(route, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** @type {CatalogEntry[] | undefined} */
let entries;

/** The catalog changes only with the binary, so it is read once. */
export async function catalog() {
  return (entries ??= await get("catalog"));
}
