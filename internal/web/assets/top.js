// The bar at the top: views, the stream's state, the theme and the session.

import { address } from "./address.js";
import { call, explain } from "./api.js";
import { byId, h, patch, toast } from "./dom.js";

const tabs = [["", "Fleet"], ["incidents", "Incidents"], ["fixes", "Fixes"], ["codes", "Codes"], ["pipeline", "Pipeline"]];
const themeKey = "mcpx-theme";

export function restoreTheme() {
  const theme = localStorage.getItem(themeKey);
  if (theme) document.documentElement.dataset.theme = theme;
  else delete document.documentElement.dataset.theme;
}

/** Choosing the system's own theme goes back to following the system. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(themeKey);
  else localStorage.setItem(themeKey, next);
  restoreTheme();
}

function signOut() {
  call("session", { method: "DELETE" }).then(() => location.replace("./"), (error) => toast(explain(error)));
}

/** @param {Session | undefined} session @param {boolean} live */
export function drawTop(session, live) {
  const view = new URLSearchParams(location.search).get("view") ?? "";
  const current = view === "server" ? "" : view;
  patch(byId("top"), h("div", {},
    h("a.brand", { href: "./" }, h("img", { src: "assets/icon.svg", alt: "" }), "mcpx"),
    h("nav.tabs", { "aria-label": "Views" }, tabs.map(([name, label]) =>
      h("a", { href: address({ view: name }), "aria-current": name === current && "page" }, label))),
    h(`span.live.${live ? "on" : ""}`, { role: "status" }, h("i"), live ? "Live" : "Connecting"),
    h("button.theme", { onclick: switchTheme, title: "Light or dark", "aria-label": "Switch between light and dark" }, h("i")),
    session && h("button.small.leave", { onclick: signOut, title: `Signed in as ${session.name} (${session.role})` }, "Sign out")));
}
