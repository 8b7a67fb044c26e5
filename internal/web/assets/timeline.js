// A server's events and fixes in one list, newest first.

import { h } from "./dom.js";
import { canUndo, diff, mayFix, openUndo } from "./fix.js";
import { exact, moment, number } from "./format.js";
import { badge, codeLink, empty, facts, prose } from "./parts.js";

/** @typedef {{time: string, event: ServerEvent, repeats: number, first: string} | {time: string, fix: Fix}} Entry */

/** @type {Record<string, [string, string]>} */
const quietKinds = {
  ok: ["healthy", "Answered"],
  registered: ["unknown", "Registered"],
  removed: ["unknown", "Removed"],
  noise: ["unknown", "Output that is no failure"],
};

/** @param {ServerEvent[]} events @param {Fix[]} fixes @param {Session} session */
export function timeline(events, fixes, session) {
  /** @type {Entry[]} */
  const entries = [
    ...events.map((event) => ({ time: event.time, event, repeats: 1, first: event.time })),
    ...fixes.filter(({ mode }) => mode === "execute").map((fix) => ({ time: fix.time, fix })),
  ];
  if (!entries.length) return empty("No events are kept for this server");
  entries.sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  return h("ol.timeline", {}, foldRepeats(entries).map((entry) =>
    "fix" in entry ? fixItem(entry.fix, session) : eventItem(entry.event, entry.repeats, entry.first)));
}

/** A crash loop is one line, not a hundred. @param {Entry[]} entries */
function foldRepeats(entries) {
  /** @param {ServerEvent} event */
  const gist = ({ kind, code, cause }) => JSON.stringify([kind, code, cause]);
  /** @type {Entry[]} */
  const folded = [];
  for (const entry of entries) {
    const last = folded.at(-1);
    if (last && "event" in last && "event" in entry && gist(last.event) === gist(entry.event)) {
      last.repeats++;
      last.first = entry.time;
    } else {
      folded.push(entry);
    }
  }
  return folded;
}

/** @param {string} key @param {string} tone @param {string} time @param {Child} summary @param {Child} body */
function item(key, tone, time, summary, body) {
  const line = [h("i.mark"), h("time", { datetime: time, title: exact(time) }, moment(time)), h("span", {}, summary)];
  return h(`li.${tone}`, { "data-key": key },
    body ? h("details", {}, h("summary.line", {}, line), h("div.body", {}, body)) : h("div.line", {}, line));
}

/** @param {ServerEvent} event @param {number} repeats @param {string} first when the run began */
function eventItem(event, repeats, first) {
  const [tone, text] = quietKinds[event.kind ?? ""] ?? ["failing", event.cause || event.message || "Failed"];
  const body = (event.code || event.message || event.stderr) && [
    facts([
      ["Code", codeLink(event.code)], ["Phase", event.phase], ["Exit code", event.exit_code], ["Signal", event.signal],
      ["Errno", event.errno], ["HTTP status", event.http_status], ["Rule", event.rule],
    ]),
    event.message && [h("h3", {}, "Message"), h("pre", { tabindex: 0 }, event.message)],
    event.stderr && [h("h3", {}, "The server's last output"), h("pre", { tabindex: 0 }, event.stderr)],
  ];
  const run = repeats > 1 && badge("plain", `×${number(repeats)} since ${moment(first)}`);
  // Keyed by its latest id, an open entry would close with every new repeat.
  return item(repeats > 1 ? `${event.kind} ${event.code}` : event.id, tone, event.time, [prose(text), " ", run], body);
}

/** @param {Fix} fix */
export function outcomeBadge({ outcome, held }) {
  if (!outcome) return badge("info", "running");
  if (outcome !== "success") return badge(outcome === "blocked" ? "warn" : "bad", outcome);
  return held === false ? badge("warn", "did not hold", "Its code came back, or it was undone.") : badge("good", "success");
}

/** @param {Fix} fix @param {Session} session */
function fixItem(fix, session) {
  const summary = [fix.undo_of ? "Undo of " : "Fix ", h("code", {}, fix.fixer_key), fix.asker && ` by ${fix.asker}`, " ", outcomeBadge(fix)];
  return item(`fix ${fix.id}`, "repair", fix.time, summary, [
    facts([["Id", h("code", {}, fix.id)], ["Changed", fix.changed?.join("\n")], ["Why not", fix.failure_msg], ["Next", fix.next]]),
    diff(fix.preview),
    canUndo(fix) && mayFix(session) && h("div", {}, h("button.small", { onclick: () => openUndo(fix) }, "Undo")),
  ]);
}
