// Turns numbers and times into words.

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [minutes, hours, days] = [whole / 60, whole / 3600, whole / 86400].map(Math.floor);
  if (days) return hours % 24 ? `${days}d ${hours % 24}h` : `${days}d`;
  if (hours) return minutes % 60 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
  return minutes ? `${minutes}m` : `${whole}s`;
}

/** @param {string} time */
export function age(time) {
  return duration((Date.now() - Date.parse(time)) / 1000);
}

const exactFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @param {string | number} time */
export const exact = (time) => exactFormat.format(new Date(time));

/** @param {string | number} time */
export const clock = (time) => clockFormat.format(new Date(time));

/** @param {string | number} time */
export const day = (time) => dayFormat.format(new Date(time));

/** The time of day, with the day unless that is today. @param {string | number} time */
export function moment(time) {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return today ? clock(time) : `${day(time)}, ${clock(time)}`;
}

/** @param {number} value */
export const number = (value) => value.toLocaleString();

/** @param {number} count @param {string} one @param {string} [many] */
export function plural(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

/** Rounds down, so that only a clean record reads 100%. @param {number} share */
export function percent(share) {
  return share >= 1 ? "100%" : `${(Math.floor(share * 1000) / 10).toFixed(1)}%`;
}

/** @param {number} count */
export function bytes(count) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${(count / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}
