// The pieces that several views share.

import { address, changed, pageSize, ranges, refresh, serverAddress } from "./address.js";
import { h, toast, visible } from "./dom.js";
import { age, exact, moment, number, plural } from "./format.js";

/** @type {Record<Status, string>} */
export const statusLabels = {
  failing: "Failing",
  needs_user: "Needs you",
  degraded: "Degraded",
  healthy: "Healthy",
  unknown: "Not seen yet",
  removed: "Removed",
};

/** @param {Status} status */
export function statusPill(status) {
  return h(`span.status.${status}`, {}, h("i.mark"), statusLabels[status] ?? status);
}

/** @param {"bad" | "warn" | "good" | "info" | "plain"} tone @param {string} text @param {string} [title] */
export function badge(tone, text, title) {
  return h(`span.badge.${tone}`, { title }, text);
}

export const staleNotice = "Its proxy has stopped sending heartbeats, so this may be out of date.";

export function staleBadge(text = "stale") {
  return badge("warn", text, staleNotice);
}

/** What qualifies a server's status. @param {Server} server */
export function flags({ stale, flapping, mute, healing }) {
  return [
    stale && staleBadge(),
    flapping && badge("warn", "flapping", "It keeps failing and recovering."),
    mute && badge("plain", "muted", `No notifications ${muteEnd(mute)}.`),
    healing && healingBadge(healing),
  ];
}

/** @param {NonNullable<Server["mute"]>} mute */
function muteEnd(mute) {
  if (mute.until) return `until ${moment(mute.until)}`;
  return mute.until_recovered ? "until it recovers" : "until it is unmuted";
}

/** @param {NonNullable<Server["healing"]>} healing */
function healingBadge({ phase, attempts, last_error, safe_profile }) {
  const title = [plural(attempts, "attempt"), safe_profile && "safe profile", last_error].filter(Boolean).join(" · ");
  if (phase === "gave_up") return badge("bad", "healing gave up", title);
  if (phase === "repaired") return badge("good", "healed", title);
  return badge("info", phase === "waiting" ? "healing soon" : "healing", title);
}

/** A sentence, with what it quotes in backticks set as code. @param {string | undefined} text */
export function prose(text = "") {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code.quoted", {}, part) : part));
}

/** @param {string | undefined} code */
export function codeLink(code) {
  return code && h("a.code", { href: address({ view: "codes", code }) }, code);
}

/** @param {ServerName} name */
export function serverLink(name) {
  return h("a.name", { href: serverAddress(name) }, name.server);
}

/** @param {ServerName} name */
export function keyOf({ proxy, server }) {
  return JSON.stringify([proxy, server]);
}

/** @param {string} time @param {string} [suffix] */
export function ago(time, suffix = " ago") {
  return h("time", { datetime: time, title: exact(time) }, age(time) + suffix);
}

/** Anything but an http(s) address is shown, and not linked. @param {string} url @param {string} label */
export function outsideLink(url, label) {
  if (!/^https?:\/\//i.test(url)) return h("span", {}, `${label}: `, h("code", {}, url));
  return h("a.outside", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, label);
}

/** A command with a button that copies just what is shown. @param {string} text */
export function command(text) {
  /** @param {MouseEvent & {currentTarget: HTMLElement}} event */
  async function copy({ currentTarget: button }) {
    try {
      await navigator.clipboard.writeText(visible(text));
      toast("Copied");
    } catch {
      // Pages on plain HTTP have no clipboard, except on loopback.
      getSelection()?.selectAllChildren(/** @type {Element} */ (button.previousElementSibling));
      toast("Selected: press Ctrl+C to copy");
    }
  }
  return h("div.command", {}, h("code", {}, text), h("button.small", { onclick: copy, "aria-label": `Copy ${text}` }, "Copy"));
}

/** @param {string} title @param {Child} aside @param {Child[]} content */
export function card(title, aside, ...content) {
  return h("section.card", { "data-key": title }, h("header", {}, h("h2", {}, title), aside), content);
}

/** @param {Child} title @param {Child} subtitle @param {Child} [controls] */
export function heading(title, subtitle, controls) {
  return h("div.heading", { "data-key": "heading" }, h("div", {}, h("h1", {}, title), h("p.soft", {}, subtitle)), controls);
}

/** @param {string} title @param {Child} [advice] */
export function empty(title, advice) {
  return h("div.empty", {}, h("strong", {}, title), advice && h("p", {}, advice));
}

/** @param {"bad" | "warn"} tone @param {string} key @param {Child[]} content */
export function banner(tone, key, ...content) {
  return h(`p.banner.${tone}`, { "data-key": key }, content);
}

/** @param {string[]} columns @param {Child[]} rows */
export function table(columns, rows) {
  const head = h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name))));
  return h("div.scroll", {}, h("table", {}, head, h("tbody", {}, rows)));
}

/** @param {Child[]} cells */
export function row(...cells) {
  return h("tr", {}, cells.map((cell) => h("td", {}, cell)));
}

/** Leaves out the facts that have no value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h("dl.facts", {}, known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** @param {Stretch} stretch */
export function rangePicker(stretch) {
  const links = [...ranges.keys()].map((range) =>
    h("a", { href: changed({ range }), "aria-current": range === stretch.name && "true" }, range));
  return h("nav.segments", { "aria-label": "Time range" }, links);
}

/** @param {URLSearchParams} params @param {string} label */
export function searchBox(params, label) {
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    history.replaceState(null, "", changed({ search: target.value }));
    refresh();
  }
  const value = params.get("search") ?? "";
  return h("label.search", { "data-key": "search" },
    h("input", { id: "search", type: "search", value, oninput, placeholder: label, "aria-label": label, autocomplete: "off" }),
    h("kbd", { "aria-hidden": "true" }, "/"));
}

/** The filters in force, each a link that lifts it. @param {URLSearchParams} params @param {string[]} names */
export function chips(params, names) {
  return names.filter((name) => params.get(name)).map((name) =>
    h("a.chip", { href: changed({ [name]: undefined }), title: "Remove this filter", "data-key": name },
      h("span.soft", {}, name), params.get(name), h("span", { "aria-hidden": "true" }, "×")));
}

/** @param {number} offset @param {number} shown @param {boolean} more */
export function pager(offset, shown, more) {
  return (offset > 0 || more) && h("nav.pager", { "aria-label": "Pages" },
    h("span.soft", {}, shown > 0 && `${number(offset + 1)}–${number(offset + shown)}`),
    offset > 0 && h("a.button.small", { rel: "prev", href: changed({ offset: Math.max(offset - pageSize, 0) || undefined }) }, "Previous"),
    more && h("a.button.small", { rel: "next", href: changed({ offset: offset + pageSize }) }, "Next"));
}
