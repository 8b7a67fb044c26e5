// The first page: what is broken, why, and since when.

import { address, changed, paging, pick, since, stretchOf } from "./address.js";
import { get, page } from "./api.js";
import { strip, trendChart } from "./charts.js";
import { h } from "./dom.js";
import { quickFix } from "./fix.js";
import { age, moment, number, percent, plural } from "./format.js";
import { membersShown, outageCards } from "./outages.js";
import {
  ago, banner, card, chips, codeLink, command, empty, flags, heading, keyOf, pager, prose, rangePicker,
  searchBox, serverLink, statusLabels, statusPill,
} from "./parts.js";

/** @type {Status[]} */
const statuses = ["failing", "needs_user", "degraded", "healthy", "unknown"];
const namesShown = 5;
/** More would push the servers themselves off the first screen. */
const outagesShown = 3;

/** @type {View} */
export async function fleet(params, session) {
  const stretch = stretchOf(params);
  const scope = pick(params, ["proxy", "code", "search"]);
  const filter = { ...scope, ...pick(params, ["status"]), ...paging(params) };
  const [totals, servers, records, trend, outages, proxies] = await Promise.all([
    get("totals"),
    page("servers", filter),
    get("reliability", { ...filter, since: since(stretch) }),
    // Not the search: its first letter can match thousands of servers, and their counts would be read at each key.
    get("trend", { ...pick(params, ["proxy", "code"]), since: since(stretch), step: `${stretch.step}ms` }),
    page("outages", { ...scope, limit: outagesShown, members: membersShown }),
    get("proxies"),
  ]);
  const counts = totals.servers ?? {};
  if (!Object.values(counts).some(Boolean)) return { title: "Fleet", content: welcome() };

  const [failing, needsUser, degraded, healthy, unknown] = statuses.map((status) => counts[status] ?? 0);
  const broken = failing + needsUser + degraded;
  const stale = proxies.filter(({ state }) => state === "stale");
  const recordOf = new Map(records.map((record) => [keyOf(record), record]));
  // A flapping server is worth a look also while it is up.
  const calm = (/** @type {Server} */ { code, flapping }) => Number(!code && !flapping);
  const rows = servers.rows.sort((a, b) => calm(a) - calm(b)).map((server) => serverRow(server, recordOf.get(keyOf(server)), stretch, session));
  return {
    title: broken ? `(${number(broken)}) Fleet` : "Fleet",
    content: [
      heading(headline(broken, healthy, unknown, stale.length), null, rangePicker(stretch)),
      stale.length > 0 && staleBanner(stale),
      h("div.overview", { "data-key": "overview" }, statusCard(counts, params), card("Failures by code", null, trendChart(trend, stretch))),
      outages.rows.length > 0 && !params.get("status") && outageCards(outages.rows,
        outages.more && h("a.all", { href: address({ view: "incidents", ...scope }) }, "More causes that servers share")),
      card("Servers",
        h("div.filters", {}, chips(params, ["status", "proxy", "code"]), searchBox(params, "Search name, proxy, code or cause")),
        rows.length ? serverTable(rows, stretch) : empty("No server matches", h("a", { href: "./" }, "Clear the filters")),
        pager(filter.offset, rows.length, servers.more)),
    ],
  };
}

/** @param {number} broken @param {number} healthy @param {number} unknown @param {number} staleProxies */
function headline(broken, healthy, unknown, staleProxies) {
  const all = plural(broken + healthy + unknown, "server");
  if (broken) return `${number(broken)} of ${all} ${broken === 1 ? "needs" : "need"} attention`;
  if (unknown || staleProxies || !healthy) return `No known failure among ${all}`;
  return healthy === 1 ? "Your server is healthy" : `All ${all} are healthy`;
}

/** @param {ProxyBeat[]} stale */
function staleBanner(stale) {
  const names = stale.slice(0, namesShown).map(({ proxy, last_beat }, index) => [
    index > 0 && ", ", h("a", { href: changed({ proxy }) }, proxy), ` for ${age(last_beat)}`,
  ]);
  return banner("warn", "stale", h("strong", {}, `${plural(stale.length, "proxy is", "proxies are")} silent: `), names,
    stale.length > namesShown && " and more", `. The state of ${stale.length === 1 ? "its" : "their"} servers may be out of date.`);
}

/** @param {Partial<Record<Status, number>>} counts @param {URLSearchParams} params */
function statusCard(counts, params) {
  const tiles = statuses.filter((status) => status !== "unknown" || counts.unknown).map((status) => {
    const chosen = params.get("status") === status;
    return h(`a.tile.${status}.${counts[status] ? "" : "zero"}`,
      { href: changed({ status: chosen ? undefined : status }), "aria-current": chosen && "true", "data-key": status },
      h("b", {}, number(counts[status] ?? 0)), h("span", {}, h("i.mark"), statusLabels[status]));
  });
  const shares = statuses.filter((status) => counts[status]).map((status) => h(`i.${status}`, { style: `flex-grow:${counts[status]}` }));
  return card("Status", null, h("div.tiles", {}, tiles), h("div.shares", {}, shares));
}

/** @param {Child[]} rows @param {Stretch} stretch */
function serverTable(rows, stretch) {
  const columns = ["Status", "Server", "Why", "Since", `Last ${stretch.name}`];
  return h("table.servers", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)), h("th", { scope: "col" }, h("span.hidden", {}, "Fix")))),
    h("tbody", {}, rows));
}

/** @param {Server} server @param {Reliability | undefined} record @param {Stretch} stretch @param {Session} session */
function serverRow(server, record, stretch, session) {
  const { proxy, status, code, cause, last_error, since } = server;
  // Where no rule knows the cause, the server's own words say more than ours.
  const quoted = code === "MCPX_UNKNOWN_UNCLASSIFIED" && last_error !== cause && last_error?.slice(0, 300);
  return h(`tr.${server.stale ? "stale" : ""}`, { "data-key": keyOf(server), "data-status": status },
    h("td.state", {}, statusPill(status)),
    h("td.who", {}, serverLink(server), h("a.proxy", { href: changed({ proxy }), title: `List the servers of ${proxy}` }, proxy)),
    h("td.why", {}, code && h("div.cause", { title: quoted || cause }, quoted ? h("code", {}, quoted) : prose(cause)), h("div.tags", {}, codeLink(code), flags(server))),
    h("td.since", {}, since && [ago(since, ""), h("small", {}, moment(since))]),
    h("td.history", {}, record && h("div", {}, strip(record, stretch), h("small", {}, status !== "unknown" && percent(record.availability)))),
    h("td.action", {}, quickFix(server, session)));
}

function welcome() {
  const example = `echo '{"server":"github","message":"spawn npx ENOENT"}' | mcpx emit`;
  /** @type {[string, string, string][]} */
  const ways = [
    ["Check this machine", "Starts each server that your MCP clients are set up with, and says why any of them fails.", "mcpx doctor"],
    ["Watch a server at work", "Put this in front of a server's command in your client's config.", "mcpx wrap --server NAME -- COMMAND"],
    ["Send an event", "Any proxy can report a failure, over HTTP or NATS too. Try one.", example],
  ];
  return [
    heading("No servers yet", "They appear here as soon as something reports on them. There is no need to reload."),
    h("div.welcome", { "data-key": "welcome" }, ways.map(([title, text, line]) => card(title, null, h("div.body", {}, h("p.soft", {}, text), command(line))))),
  ];
}
