// The condition of mcpx itself.

import { address } from "./address.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, number } from "./format.js";
import { ago, badge, banner, card, empty, facts, heading, row, table } from "./parts.js";

const proxiesShown = 200;

/** @type {View} */
export async function pipeline(_params, session) {
  const [health, rejected] = await Promise.all([get("status"), get("rejected", { limit: 20 })]);
  const problems = health.problems ?? [];
  const lag = Object.entries(health.lag ?? {}).map(([stage, count]) => row(stage, number(count)));
  /** @type {[string, Child][]} */
  const streams = (health.streams ?? []).map(({ name, messages, bytes: size }) => [name, `${bytes(size)}, ${number(messages)} messages`]);
  return {
    title: "Pipeline",
    content: [
      heading(problems.length ? "The pipeline needs attention" : "The pipeline is working",
        `mcpx ${session.version}, with automatic healing ${health.healing ? "on" : "off"}.`),
      problems.map((problem) => banner("bad", problem, problem)),
      h("div.columns", { "data-key": "columns" },
        h("div", {}, card("Proxies", null, proxyTable(health.proxies ?? [])), card("Rejected input", null, rejectedTable(rejected))),
        h("div", {},
          card("Stages", null, table(["Stage", "Messages waiting"], lag)),
          card("Storage", null, h("div.body", {}, facts([...streams, ["Database", bytes(health.database_bytes)], ["Spools", bytes(health.spool_bytes)]]))))),
    ],
  };
}

/** @param {ProxyBeat[]} proxies */
function proxyTable(proxies) {
  if (!proxies.length) return empty("No heartbeats", "Long-running emitters send them, such as mcpx wrap or a proxy with the Go emitter.");
  const staleFirst = [...proxies].sort((a, b) => Number(b.state === "stale") - Number(a.state === "stale"));
  return [
    table(["Proxy", "State", "Last heartbeat", "Spooled", "Dropped"], staleFirst.slice(0, proxiesShown).map((beat) => row(
      h("a.name", { href: address({ proxy: beat.proxy }) }, beat.proxy),
      badge(beat.state === "stale" ? "warn" : beat.state === "connected" ? "good" : "plain", beat.state),
      ago(beat.last_beat), bytes(beat.spool_bytes), number(beat.dropped)))),
    proxies.length > proxiesShown && h("p.pager.soft", {}, `and ${number(proxies.length - proxiesShown)} more`),
  ];
}

/** @param {Rejected[]} rejected */
function rejectedTable(rejected) {
  if (!rejected.length) return empty("Nothing was rejected");
  return table(["When", "Proxy", "Reason"], rejected.map(({ time, proxy, reason, start }) =>
    row(ago(time), proxy, [reason, start && h("pre", {}, start)])));
}
