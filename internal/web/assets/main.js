// Draws the view that the address names, and keeps it up to date.

import { call, explain, get, Refusal } from "./api.js";
import { codes } from "./codes.js";
import { byId, h, patch, toast } from "./dom.js";
import { fixes } from "./fixes.js";
import { fleet } from "./fleet.js";
import { incidents } from "./incidents.js";
import { follow } from "./live.js";
import { pipeline } from "./pipeline.js";
import { serverPage } from "./server.js";
import { drawTop, restoreTheme } from "./top.js";

/** @type {Map<string | null, View>} */
const views = new Map(Object.entries({ server: serverPage, incidents, fixes, codes, pipeline }));

/** In a storm of changes, the page loads no more often than this. */
const restMilliseconds = 1000;

/** @type {Session | undefined} */
let session;
let live = false;
let loading = false;
let outdated = false;
let resting = 0;

async function draw() {
  const search = location.search;
  const params = new URLSearchParams(search);
  try {
    session ??= await get("session");
    const { title, content } = await (views.get(params.get("view")) ?? fleet)(params, session);
    if (search !== location.search) return;
    document.title = `${title} · mcpx`;
    patch(byId("main"), content);
    patch(byId("alert"), null);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) return location.reload();
    const advice = error instanceof Refusal && error.status === 400
      ? h("a", { href: "./" }, "Back to the fleet") : "What you see may be out of date. Trying again…";
    patch(byId("alert"), h("p.banner.bad", {}, h("strong", {}, explain(error)), " ", advice));
  }
  drawTop(session, live);
}

/** Loads now, or as soon as the load under way has ended. */
async function load() {
  outdated = true;
  if (loading) return;
  clearTimeout(resting);
  const search = location.search;
  [loading, outdated, resting] = [true, false, 0];
  await draw();
  loading = false;
  resting = setTimeout(() => {
    resting = 0;
    if (outdated) load();
  }, search === location.search ? restMilliseconds : 0);
}

function loadAfterRest() {
  if (resting) outdated = true;
  else load();
}

/** Follows a link within the page without loading the page anew. @param {MouseEvent} event */
function navigate(event) {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || link.target || link.hash || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const [from, to] = [location.search, link.search].map((search) => new URLSearchParams(search));
  history.pushState(null, "", link.href);
  /** @type {HTMLDialogElement} */ (byId("dialog")).close();
  if (["view", "server", "offset"].some((name) => from.get(name) !== to.get(name))) {
    scrollTo(0, 0);
    byId("main").focus({ preventScroll: true });
  }
  load();
}

/** "/" searches; j and k move between servers. @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll("main tbody tr")];
    const place = rows.findIndex((row) => row.contains(document.activeElement));
    rows[Math.max(0, place + (event.key === "j" ? 1 : -1))]?.querySelector("a")?.focus();
  }
}

/** A sign-in link may be opened by a browser that is signed in already. */
async function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  await call("session", { method: "POST", headers: { Authorization: `Bearer ${token}` } }).catch((error) => toast(explain(error)));
  session = undefined;
}

restoreTheme();
drawTop(session, live);
await takeToken();
addEventListener("click", navigate);
addEventListener("keydown", shortcut);
addEventListener("hashchange", () => takeToken().then(load));
addEventListener("popstate", load);
addEventListener("refresh", load);
follow(loadAfterRest, (connected) => drawTop(session, (live = connected)));
load();
