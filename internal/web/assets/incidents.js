// The fleet's incidents, newest first.

import { paging, pick } from "./address.js";
import { page } from "./api.js";
import { h } from "./dom.js";
import { duration, exact, moment, number } from "./format.js";
import { membersShown, outageCards } from "./outages.js";
import { badge, card, chips, codeLink, empty, heading, pager, row, searchBox, serverLink, staleBadge, table } from "./parts.js";

const outagesShown = 12;

/** @type {View} */
export async function incidents(params) {
  const scope = pick(params, ["proxy", "code", "search"]);
  const filter = { ...scope, ...paging(params) };
  const [{ rows, more }, outages] = await Promise.all([
    page("incidents", filter),
    page("outages", { ...scope, limit: outagesShown, members: membersShown }),
  ]);
  return {
    title: "Incidents",
    content: [
      heading("Incidents", "An incident runs from a server's first failure to its next success."),
      outages.rows.length > 0 && !filter.offset && outageCards(outages.rows,
        outages.more && h("small.all", {}, `These are the ${outagesShown} widest. Search for others, or run `, h("code", {}, "mcpx-report incidents --groups"))),
      card("Newest first", h("div.filters", {}, chips(params, ["proxy", "code"]), searchBox(params, "Search name, proxy or code")),
        rows.length ? incidentTable(rows, true) : empty("No incidents"),
        pager(filter.offset, rows.length, more)),
    ],
  };
}

/** @param {Incident[]} rows @param {boolean} wide whether to name servers and codes */
export function incidentTable(rows, wide) {
  const columns = wide ? ["Server", "Began", "Lasted", "End", "Codes", "Failures"] : ["Began", "Lasted", "End"];
  return table(columns, rows.map((incident) => row(
    ...(wide ? [[serverLink(incident), h("small.block", {}, incident.proxy)]] : []),
    h("time", { datetime: incident.start, title: exact(incident.start) }, moment(incident.start)),
    h("time", {}, duration(incident.duration_seconds)),
    h("div.tags", {}, ending(incident),
      incident.regression && badge("warn", "regression", "A code that a fix had ended came back."),
      incident.stale && staleBadge()),
    ...(wide ? [h("div.tags", {}, incident.codes.map(codeLink)), number(incident.failures)] : []))));
}

/** @param {Incident} incident */
function ending({ end, fixer_key }) {
  if (!end) return badge("bad", "open");
  return fixer_key ? [badge("info", "fixed"), h("code.soft", {}, fixer_key)] : badge("good", "ended");
}
