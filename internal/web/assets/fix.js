// Fix steps, and the dialog that previews a fix and then executes that very plan.

import { refresh, serverAddress } from "./address.js";
import { explain, post, Refusal } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { badge, codeLink, command, outsideLink, prose } from "./parts.js";

/** Its preview is all that it does. */
const showLogs = "stdio_show_last_logs";
const restart = "session_restart";
/** What a row's button says where "Fix" would promise too much. */
const verbs = new Map([[restart, "Restart"], ["oauth_reauth", "Sign in"]]);
const longestWaitSeconds = 3;

/** @param {Session} session */
export const mayFix = (session) => session.role !== "reader";

/** The way from a row to its best remedy. @param {Server} server @param {Session} session */
export function quickFix(server, session) {
  if (!server.code) return null;
  const steps = server.fix_steps ?? [];
  const step = steps.find(({ type, fixer_key }) => type === "button" && fixer_key !== showLogs);
  // A restart that comes after other steps mends nothing until those are done.
  const tooEarly = step?.fixer_key === restart && step !== steps[0];
  if (!step || tooEarly || !mayFix(session)) {
    return h("a.button.small", { href: serverAddress(server), "aria-label": `Steps for ${server.server}` }, "Steps");
  }
  const verb = verbs.get(step.fixer_key ?? "") ?? "Fix";
  return h("button.small.primary", { onclick: () => openFix(server, step), title: step.label, "aria-label": `${verb}: ${server.server}` }, verb);
}

/**
 * @param {FixStep[]} steps
 * @param {Server} [server] what the buttons act on; the catalog has none
 * @param {Session} [session]
 */
export function fixSteps(steps, server, session) {
  return h("ol.steps", {}, steps.map((step) => {
    if (step.type === "link") return h("li", {}, outsideLink(step.url ?? "", step.label));
    if (step.type === "command") return h("li", {}, h("span", {}, prose(step.label)), command(step.command ?? ""));
    const label = h("span", {}, prose(step.label), " ", step.destructive && badge("bad", "cannot be undone"));
    if (!server || !session) return h("li", {}, h("div.step", {}, label, badge("info", step.fixer_key ?? "", "The key of the fixer that does this")));
    const readsOnly = step.fixer_key === showLogs;
    const attributes = { onclick: () => openFix(server, step), disabled: !mayFix(session), title: mayFix(session) ? undefined : "Only an operator can ask for fixes." };
    return h("li", {}, h("div.step", {}, label, h(`button.small.${readsOnly ? "" : "primary"}`, attributes, readsOnly ? "Show" : "Preview")));
  }));
}

/** Whether a fix changed something that is still in place. @param {Fix} fix */
export function canUndo(fix) {
  return fix.mode === "execute" && fix.outcome === "success" && !fix.undo_of && Boolean(fix.changed?.length);
}

/** @param {Fix} fix */
export function openUndo({ id, proxy, server, fixer_key }) {
  openDialog(`Undo ${fixer_key}`, { proxy, server, undo_of: id }, false);
}

/** @param {Server} server @param {FixStep} step */
function openFix({ proxy, server, code }, { label, fixer_key, destructive }) {
  openDialog(label, { proxy, server, code, fixer_key }, Boolean(destructive));
}

/** @param {FixRequest & {mode: string, plan?: string}} request @returns {Promise<Fix>} */
async function ask(request) {
  for (let tries = 1; ; tries++) {
    try {
      return (await post("diagnostics/fix", request)).data;
    } catch (error) {
      // Another fix of this server came just before, and nothing ran.
      if (!(error instanceof Refusal) || error.status !== 429 || error.retryAfterSeconds > longestWaitSeconds || tries === 3) throw error;
      const pause = error.retryAfterSeconds * 1000;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}

/** The dialog's present use. An answer for an earlier one is not drawn. */
let turn = 0;

/** @param {string} title @param {FixRequest} request @param {boolean} destructive */
function openDialog(title, request, destructive) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const own = ++turn;

  /** @param {string} phase @param {Child} body @param {Child} [action] */
  function draw(phase, body, action) {
    if (own !== turn) return;
    dialog.dataset.phase = phase;
    patch(dialog, [
      h("header", {}, h("h2", { id: "dialog-title" }, prose(title)), h("p.soft", {}, `${request.server} on ${request.proxy}`)),
      h("div.body", { "aria-live": "polite" }, body),
      h("footer", {}, h("button", { onclick: () => dialog.close(), "data-key": "close" }, "Close"), action),
    ]);
    if (!dialog.contains(document.activeElement)) dialog.querySelector("button")?.focus();
  }

  /** @param {string} phase @param {string} waiting @param {{mode: string, plan?: string}} how @param {(fix: Fix) => void} show */
  async function run(phase, waiting, how, show) {
    draw(phase, h("p.waiting", {}, waiting));
    const again = h("button", { onclick: preview, "data-key": "again" }, "Preview again");
    try {
      const fix = await ask({ ...request, ...how });
      if (fix.outcome === "success") show(fix);
      else draw(fix.outcome, outcome(fix), again);
    } catch (error) {
      draw("refused", h("p.banner.bad", {}, explain(error)), again);
    }
    refresh();
  }

  function preview() {
    return run("previewing", "Working out the plan…", { mode: "dry_run" }, (fix) => {
      if (request.fixer_key === showLogs) return draw("shown", diff(fix.preview));
      const note = destructive ? h("p.banner.warn", {}, "This cannot be undone.") : h("p.soft", {}, "Nothing has changed yet. This is the plan:");
      const apply = h(`button.${destructive ? "danger" : "primary"}`, { id: "execute", onclick: () => execute(fix.plan), "data-key": "execute" }, request.undo_of ? "Undo it" : "Apply fix");
      draw("previewed", [note, diff(fix.preview)], apply);
    });
  }

  /** @param {string | undefined} plan */
  function execute(plan) {
    return run("executing", "Applying it, and checking the server again…", { mode: "execute", plan }, (fix) =>
      draw("done", outcome(fix), canUndo(fix) && !destructive && h("button", { id: "undo", onclick: () => openUndo(fix), "data-key": "undo" }, "Undo")));
  }

  preview();
  if (!dialog.open) dialog.showModal();
}

/** @param {Fix} fix */
function outcome(fix) {
  const [tone, verdict] = fix.outcome === "success" ? ["good", fix.undo_of ? "Undone." : fix.next_code ? "This fault is gone, and another shows:" : "Fixed."]
    : fix.outcome === "blocked" ? ["warn", "Not run."] : ["bad", "It did not work."];
  return [
    h(`p.banner.${tone}`, {}, h("strong", {}, verdict), " ", prose(fix.failure_msg), " ", codeLink(fix.next_code)),
    fix.changed && h("ul.changes", {}, fix.changed.map((line) => h("li", {}, line))),
    fix.next && h("p", {}, h("strong", {}, "Next: "), prose(fix.next)),
  ];
}

/** Colours the lines of a unified diff, and leaves other text as it is. @param {string | undefined} text */
export function diff(text) {
  if (!text) return null;
  let inHunk = false;
  const lines = text.trimEnd().split("\n").map((line) => {
    const header = /^(@@ |--- |\+\+\+ )/.test(line);
    inHunk = line.startsWith("@@ ") || (inHunk && /^[-+ \\]/.test(line));
    const kind = header ? "hunk" : !inHunk ? "" : line[0] === "+" ? "added" : line[0] === "-" ? "deleted" : "";
    return h(`span.${kind}`, {}, line + "\n");
  });
  return h("pre.diff", { tabindex: 0 }, lines);
}
