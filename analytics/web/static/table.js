// An answer as a table, sorted by its headings, whose rows lead to their moment.

import { formatOffset } from "./charts.js";
import { button, make } from "./dom.js";

const UNITS = [[/_m_s$/, " (m/s)"], [/_per_s$/, " per second"], [/_([ab])$/, (_, letter) => ` ${letter.toUpperCase()}`], [/_s$/, " (s)"], [/_m$/, " (m)"]];
const OFFSETS = ["start_s", "end_s", "joined_s", "left_s"];

// An offset such as 1:02:03.4, with so many decimals.
export function formatPrecisely(seconds, digits) {
  const [whole, fraction] = seconds.toFixed(digits).split(".");
  return `${formatOffset(Number(whole))}.${fraction}`;
}

export function toHeading(column) {
  const named = OFFSETS.includes(column) ? column.slice(0, -2) : UNITS.reduce((text, [ending, unit]) => text.replace(ending, unit), column);
  return (named[0].toUpperCase() + named.slice(1)).replaceAll("_", " ");
}

// `isWhole` says that the column holds only whole numbers, so that its decimal points line up.
export function toText(column, value, isWhole = Number.isInteger(value)) {
  if (value === null) return "";
  if (Array.isArray(value)) return value.join(", ").replace(/, track /g, value.every((item) => /^track /.test(item)) ? ", " : "$&").replace(/^track (?=\d+, \d)/, "tracks ");
  if (column.endsWith("_time")) return value.slice(0, 19).replace("T", " ");
  if (typeof value !== "number") return String(value);
  if (OFFSETS.includes(column)) return formatPrecisely(value, 1);
  if (/_share/.test(column)) return `${Math.round(100 * value)}%`;
  if (/(_id|_frame|^episode)$/.test(column)) return String(value);
  const digits = /_(s|minutes)(_low|_high)?$/.test(column) && !/_(m|per)_s$/.test(column) ? 1 : isWhole ? 0 : 2;
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const hasMoment = (row) => [row.start_s, row.joined_s, row.first_frame, row.person, row.person_a].some((value) => (value ?? null) !== null);

// A single row reads better downwards.
export function makeList({ columns, rows: [row] }) {
  return make("dl.facts", columns.map((column) => make("div", make("dt", toHeading(column)), make("dd", toText(column, row[column])))));
}

export function makeTable({ columns, rows }, { sort, descending, onSort, visit }) {
  const isNumber = (column) => rows.some((row) => typeof row[column] === "number");
  const kindOf = (column) => (isNumber(column) ? ".number" : "");
  const whole = new Set(columns.filter((column) => rows.every((row) => Number.isInteger(row[column] ?? 0))));
  const leads = rows.some(hasMoment);
  const headings = columns.map((column) => make(`th${kindOf(column)}`,
    { scope: "col", ariaSort: column === sort ? (descending ? "descending" : "ascending") : null },
    button(toHeading(column), () => onSort(column, isNumber(column)))));
  const lines = rows.map((row) => make("tr",
    leads && make("td", button("Watch", () => visit(row), { className: "link" })),
    columns.map((column) => make(`td${kindOf(column)}`, toText(column, row[column], whole.has(column))))));
  const table = make("table", make("thead", make("tr", leads && make("td"), headings)), make("tbody", lines));
  return make("div.scrolls", { tabIndex: 0, role: "region", ariaLabel: "The answer" }, table);
}
