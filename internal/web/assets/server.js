// One server: its cause, the evidence, what to do, and what has happened.

import { address, pick, refresh, since, stretchOf } from "./address.js";
import { catalog, explain, get, post } from "./api.js";
import { strip, timeAxis } from "./charts.js";
import { h, toast } from "./dom.js";
import { fixSteps, mayFix } from "./fix.js";
import { duration, moment, number, percent } from "./format.js";
import { incidentTable } from "./incidents.js";
import { ago, badge, banner, card, codeLink, empty, facts, flags, heading, prose, rangePicker, staleNotice, statusPill } from "./parts.js";
import { timeline } from "./timeline.js";

const eventsShown = 100;

/** @type {View} */
export async function serverPage(params, session) {
  const stretch = stretchOf(params);
  const name = pick(params, ["proxy", "server"]);
  const [[server], [record], events, fixes, incidents, entries] = await Promise.all([
    get("servers", { ...name, limit: 1 }),
    get("reliability", { ...name, limit: 1, since: since(stretch) }),
    get("events", { ...name, limit: eventsShown }),
    get("fixes", { ...name, limit: 20 }),
    get("incidents", { ...name, limit: 10 }),
    catalog(),
  ]);
  if (!server) return { title: "No such server", content: empty("No such server", h("a", { href: "./" }, "Back to the fleet")) };

  const entry = entries.find(({ code }) => code === server.code);
  const steps = server.fix_steps ?? entry?.fix_steps ?? [];
  const path = [h("a", { href: "./" }, "Fleet"), " / ", h("a", { href: address({ proxy: server.proxy }) }, server.proxy)];
  return {
    title: server.server,
    content: [
      heading([h("span.name", {}, server.server), statusPill(server.status), flags(server)], path,
        h("div.controls", {}, mayFix(session) && muteButtons(server), rangePicker(stretch))),
      server.stale && banner("warn", "stale", staleNotice),
      h("div.columns", { "data-key": "columns" },
        h("div", {},
          server.code && diagnosis(server, entry),
          server.code && steps.length > 0 && card("What to do", null, h("div.body", {}, fixSteps(steps, server, session))),
          card("Timeline", events.length === eventsShown && h("small", {}, `The latest ${eventsShown} events`), timeline(events, fixes, session))),
        h("div", {},
          record && reliability(record, stretch),
          details(server),
          incidents.length > 0 && card("Incidents", null, incidentTable(incidents, false)))),
    ],
  };
}

/** @param {Server} server @param {CatalogEntry | undefined} entry */
function diagnosis({ code, cause, confidence, evidence, last_error, since }, entry) {
  return card("Why", since && h("small", {}, `Since ${moment(since)}, `, ago(since)), h("div.body", {},
    h("p.lead", {}, prose(cause || entry?.user_message)),
    h("div.tags", {}, codeLink(code), confidence === "low" && badge("warn", "low confidence", "The evidence fits other causes too.")),
    cause && entry && entry.user_message !== cause && h("p.soft", {}, prose(entry.user_message)),
    evidence && evidence !== cause && [h("h3", {}, "Evidence"), h("pre.evidence", {}, evidence)],
    last_error && last_error !== evidence && [h("h3", {}, "Last error"), h("pre", { tabindex: 0 }, last_error)]));
}

/** @param {Reliability} record @param {Stretch} stretch */
function reliability(record, stretch) {
  /** @type {[string, string][]} */
  const figures = [
    [percent(record.availability), "available"],
    [number(record.incidents), record.incidents === 1 ? "incident" : "incidents"],
    [record.mean_recovery_seconds ? duration(record.mean_recovery_seconds) : "–", "mean recovery"],
  ];
  return card(`Last ${stretch.name}`, null, h("div.body.record", {},
    h("div.figures", {}, figures.map(([value, label]) => h("div", {}, h("b", {}, value), h("small", {}, label)))),
    h("div", {}, strip(record, stretch), timeAxis(stretch))));
}

/** @param {Server} server */
function details({ client, transport, connection, last_success, failures, healing }) {
  return card("Details", null, h("div.body", {}, facts([
    ["Client", client],
    ["Transport", transport],
    ["Description", connection?.description],
    ["Operations", connection?.operation_count],
    ["Last success", last_success ? ago(last_success) : "never"],
    ["Failures, all time", number(failures)],
    ["Healing attempts", healing?.attempts],
    ["Healing's last error", healing?.last_error],
  ])));
}

/** @param {Server} server */
function muteButtons({ proxy, server, mute, code }) {
  /** @param {string} label @param {object} how @param {string} done */
  function button(label, how, done) {
    const onclick = () => post("mutes", { proxy, server, ...how }).then(() => done, explain).then(toast).then(refresh);
    return h("button.small", { onclick }, label);
  }
  if (mute) return button("Unmute", { off: true }, "Unmuted");
  return [
    button("Mute for 1h", { for: "1h" }, "Muted for an hour"),
    code && button("Mute until it recovers", { until_recovered: true }, "Muted until it recovers"),
  ];
}
