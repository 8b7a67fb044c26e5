// Causes that several servers have in common now.

import { changed } from "./address.js";
import { h } from "./dom.js";
import { moment, number } from "./format.js";
import { ago, codeLink, prose, serverLink, staleBadge } from "./parts.js";

export const membersShown = 3;

/** @param {Outage[]} outages @param {Child} [after] */
export function outageCards(outages, after) {
  return h("div.outages", { "data-key": "outages" }, outages.map(outageCard), after);
}

/** @param {Outage} outage */
function outageCard({ code, cause, since, count, proxies, stale = 0, servers }) {
  const all = changed({ view: undefined, code });
  const { proxy } = servers[0];
  const oneProxy = proxies === 1;
  const lead = oneProxy ? ["All on ", h("a", { href: changed({ proxy }) }, proxy), ", since "] : `On ${number(proxies)} proxies, since `;
  const names = servers.map((name) => h("span", {}, serverLink(name), !oneProxy && h("span.soft", {}, ` on ${name.proxy}`)));
  return h("section.outage", {},
    h("a.count", { href: all, title: "List the servers with this code" }, h("b", {}, number(count)), "servers"),
    h("div", {},
      h("h2", { title: cause }, prose(cause || code)),
      h("p.soft.tags", {}, h("span", {}, lead, moment(since), " (", ago(since, ""), ")"), codeLink(code),
        stale > 0 && staleBadge(stale === count ? "stale" : `${number(stale)} stale`)),
      h("p.members", {}, names, count > names.length && h("a", { href: all }, `+${number(count - names.length)} more`))));
}
