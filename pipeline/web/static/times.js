// Writing times. The server gives them as the site's, such as 2026-12-31T22:40:10+01:00, and
// they are shown like that wherever the browser is.

const DATE = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const DAY = new Intl.DateTimeFormat([], { day: "numeric", month: "short", timeZone: "UTC" });

/** What the site's clock showed, in milliseconds, as if the site were in UTC. */
export const onSiteClock = (time) => Date.parse(`${time.slice(0, 19)}Z`);
export const timeOfDay = (time) => time.slice(11, 19);
export const shortDate = (time) => DAY.format(onSiteClock(time));
export const dateAndTime = (time) => `${DATE.format(onSiteClock(time))}, ${timeOfDay(time)}`;
export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

/** The two largest units, as in "2 d 3 h" or "4 min 10 s". */
export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const parts = [[whole / 86400, "d"], [whole / 3600 % 24, "h"], [whole / 60 % 60, "min"], [whole % 60, "s"]]
    .map(([amount, unit]) => [Math.floor(amount), unit]);
  const first = parts.findIndex(([amount]) => amount);
  return first < 0 ? "0 s" : parts.slice(first, first + 2).filter(([amount]) => amount).flat().join(" ");
}
