// Failures over time, and a server's strip of history.

import { changed } from "./address.js";
import { h } from "./dom.js";
import { clock, day, moment, number, percent, plural } from "./format.js";

const namedSeries = 5;

/** @typedef {{code: string, total: number, counts: number[]}} Series */

/**
 * The most frequent codes, and the rest as one series with no code.
 * @param {TrendPoint[]} points
 * @param {Stretch} stretch
 * @returns {Series[]}
 */
function seriesOf(points, { start, step, steps }) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { code, count } of points) totals.set(code, (totals.get(code) ?? 0) + count);
  const top = [...totals].sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0])).slice(0, namedSeries).map(([code]) => code);
  const series = [...top, ""].map((code) => ({ code, total: 0, counts: Array(steps).fill(0) }));
  for (const { time, code, count } of points) {
    const own = series[top.includes(code) ? top.indexOf(code) : top.length];
    own.counts[Math.max(0, Math.min(steps - 1, Math.floor((Date.parse(time) - start) / step)))] += count;
    own.total += count;
  }
  return series.filter(({ total }) => total > 0);
}

/** The next round number whose half is whole. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([2, 4, 6, 8].find((factor) => factor * unit >= value) ?? 10);
}

/** @param {Series} series */
const labelOf = ({ code }) => code.replace(/^MCPX_/, "") || "other codes";

/** @param {TrendPoint[]} points @param {Stretch} stretch */
export function trendChart(points, stretch) {
  const series = seriesOf(points, stretch);
  if (!series.length) return h("div.chart.quiet", {}, h("p.soft", {}, `No failures in the last ${stretch.name}.`));
  const sums = series[0].counts.map((_, step) => series.reduce((sum, { counts }) => sum + counts[step], 0));
  const top = ceiling(Math.max(...sums));
  const bars = sums.map((_, step) => {
    const lines = series.filter(({ counts }) => counts[step]).map((one) => `${number(one.counts[step])}  ${labelOf(one)}`);
    return h("div.bar", { title: [moment(stretch.start + step * stretch.step), ...lines].join("\n") },
      series.map(({ counts }, index) => counts[step] > 0 && h(`i.series${index}`, { style: `height:${(100 * counts[step]) / top}%` })));
  });
  const summary = `${plural(sums.reduce((a, b) => a + b), "failure")} in the last ${stretch.name}`;
  return h("div.chart", {},
    h("div.plot", { role: "img", "aria-label": summary },
      h("div.scale", {}, [top, top / 2, 0].map((value) => h("span", {}, number(value)))),
      h("div.bars", {}, bars),
      timeAxis(stretch)),
    h("ul.legend", {}, series.map((one, index) => h("li", {},
      h(`i.series${index}`),
      one.code ? h("a", { href: changed({ code: one.code }), title: one.code }, labelOf(one)) : h("span", {}, labelOf(one)),
      h("b", {}, number(one.total))))));
}

/** @param {Stretch} stretch */
export function timeAxis({ start, step, steps }) {
  const label = step * steps > 86_400_000 ? day : clock;
  return h("div.axis", {}, [0, 1, 2, 3].map((quarter) => h("span", {}, label(start + (quarter * steps * step) / 4))), h("span", {}, "now"));
}

/** @param {Reliability | undefined} record @param {Stretch} stretch */
export function strip(record, stretch) {
  if (!record?.strip?.length) return null;
  const part = (Date.now() - stretch.start) / record.strip.length;
  const cells = record.strip.map((share, index) => {
    const [tone, text] = share < 0 ? ["unseen", "not seen yet"]
      : share === 0 ? ["up", "no incident"]
      : [share < 0.5 ? "partly" : "down", `in an incident for ${Math.ceil(share * 100)}% of the time`];
    return h(`i.${tone}`, { title: `${moment(stretch.start + index * part)}: ${text}` });
  });
  const summary = `${percent(record.availability)} available, ${plural(record.incidents, "incident")} in the last ${stretch.name}`;
  return h("div.strip", { role: "img", "aria-label": summary }, cells);
}
