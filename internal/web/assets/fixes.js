// Every attempt at a fix, and how often each fixer works.

import { paging } from "./address.js";
import { get, page } from "./api.js";
import { h } from "./dom.js";
import { number, percent } from "./format.js";
import { ago, badge, card, empty, heading, pager, row, serverLink, staleBadge, table } from "./parts.js";
import { outcomeBadge } from "./timeline.js";

/** @type {View} */
export async function fixes(params) {
  const filter = paging(params);
  const [{ rows, more }, rates] = await Promise.all([page("fixes", filter), get("fixers")]);
  const attempts = rows.map((fix) => row(
    ago(fix.time),
    [serverLink(fix), " ", fix.stale && staleBadge(), h("small.block", {}, fix.proxy)],
    [h("code", {}, fix.fixer_key), " ", fix.undo_of && badge("plain", "undo"), fix.mode !== "execute" && badge("plain", "preview")],
    fix.asker,
    [outcomeBadge(fix), h("small.block", {}, fix.failure_msg)]));
  return {
    title: "Fixes",
    content: [
      heading("Fixes", "Every attempt, with who asked for it."),
      rates.length > 0 && card("Fixers", null, table(["Fixer", "Executed", "Worked", "Rate"], rates.map((rate) =>
        row(h("code", {}, rate.fixer_key), number(rate.executed), number(rate.succeeded), percent(rate.success_rate))))),
      card("Attempts", null,
        rows.length ? table(["When", "Server", "Fixer", "Asked by", "Outcome"], attempts)
          : empty("No fixes yet", "A failing server that mcpx can repair has a Fix button. It shows its plan before it changes anything."),
        pager(filter.offset, rows.length, more)),
    ],
  };
}
