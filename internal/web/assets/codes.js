// The catalog: what each code means, and what to do about it.

import { address } from "./address.js";
import { catalog, get } from "./api.js";
import { h } from "./dom.js";
import { fixSteps } from "./fix.js";
import { plural } from "./format.js";
import { ago, badge, card, chips, codeLink, empty, facts, heading, outsideLink, prose, searchBox, statusPill } from "./parts.js";

/** @type {View} */
export async function codes(params) {
  const [entries, counts] = await Promise.all([catalog(), get("codes")]);
  const countOf = new Map(counts.map((count) => [count.code, count]));
  const chosen = params.get("code");
  const words = (params.get("search") ?? "").toLowerCase().split(/\s+/);
  const shown = entries.filter(({ code, user_message }) =>
    (!chosen || code === chosen) && words.every((word) => `${code} ${user_message}`.toLowerCase().includes(word)));
  const domains = [...new Set(shown.map(domainOf))].map((domain) => card(domain, null,
    shown.filter((entry) => domainOf(entry) === domain).map((entry) => entryItem(entry, countOf.get(entry.code), Boolean(chosen)))));
  return {
    title: chosen ?? "Codes",
    content: [
      heading("Codes", `${plural(entries.length, "kind")} of failure. A code is never renamed or removed.`,
        h("div.filters", {}, chips(params, ["code"]), searchBox(params, "Search the catalog"))),
      domains.length ? domains : empty("No code matches", h("a", { href: address({ view: "codes" }) }, "Show all codes")),
    ],
  };
}

/** @param {CatalogEntry} entry */
function domainOf({ code }) {
  return code.split("_")[1];
}

/** @param {CatalogEntry} entry @param {CodeCount | undefined} count @param {boolean} open */
function entryItem(entry, count, open) {
  const seen = count && [`${plural(count.count, "time")} on ${plural(count.servers, "server")}, last `, ago(count.last_seen), " · ",
    h("a", { href: address({ view: "incidents", code: entry.code }) }, "Incidents")];
  return h("details.entry", { open, "data-key": `${entry.code} ${open}` },
    h("summary", {}, h("code", {}, entry.code), h("span", {}, prose(entry.user_message)),
      h("span.tags", {}, entry.deprecated && badge("plain", "deprecated"), count && badge("warn", `seen ${plural(count.count, "time")}`))),
    h("div.body", {},
      fixSteps(entry.fix_steps),
      facts([
        ["Makes a server", statusPill(entry.status)],
        ["Severity", entry.severity],
        ["Can pass by itself", entry.retryable ? "yes, or with a restart" : "no"],
        ["Replaced by", codeLink(entry.replaced_by)],
        ["Seen", seen],
        ["More", entry.docs_url && outsideLink(entry.docs_url, "Documentation")],
      ])));
}
