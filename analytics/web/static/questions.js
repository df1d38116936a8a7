// The questions: their filters, a chart, a sortable table, and the downloads.

import { call, download, inTurn, Problem } from "./calls.js";
import { button, capitalise, choice, count, field, fill, make, say } from "./dom.js";
import { drawFigure } from "./figures.js";
import { findSource, readAddress, remember, session, toAddress } from "./session.js";
import { makeList, makeTable } from "./table.js";

const PAGE_ROWS = 100;
const QUESTIONS = {
  totals: ["Totals", "Figures about nobody in particular."],
  episodes: ["Episodes", "Each group's life, while members come and go."],
  pairs: ["Pairs", "Who met whom, and for how long."],
  people: ["People", "How each person spent their time."],
  network: ["Network", "Each person's place among the others. Degree counts their partners, strength adds up the time with them, and betweenness is high for those who link others. Colours are communities."],
  timeline: ["Timeline", "People and groups over time."],
  zones: ["Zones", "Time spent in each named area of the floor."],
  memberships: ["Memberships", "Who joined and left which group, and when."],
  stops: ["Stops", "Who stayed where, and for how long."],
  paths: ["Paths", "Each person's stops and straight walks."],
  coverage: ["Coverage", "When each source was really observed."],
  compare: ["Compare", "Periods side by side, as rates per person-hour."],
};
const RANGED = ["totals", "people", "pairs", "compare"];
const TEXT_FILTERS = [
  ["start", "From", "15m or a date"], ["end", "To", "1:30:00"], ["person", "People", "ids or names"], ["size", "Group size", "2, 3-5 or 4+"],
  ["min_duration", "Lasting at least", "10s"], ["bridge", "Bridge breaks of", "5s"], ["tz", "Time zone", "Europe/Paris"],
  ["hours", "Hours", "9-12,14-17"], ["weekdays", "Weekdays", "mon-fri"], ["calibration", "Calibration", "its number"],
];
const EXPORTS = [
  ["answer", "This table (CSV)"], ["report", "Report (HTML)"], ["csv", "All tables (CSV)"], ["totals", "Totals only, with no ids (CSV)"],
  ["gexf", "Network over time, for Gephi"], ["graphml", "Network (GraphML)"], ["sociopatterns", "Contacts (SocioPatterns)"],
  ["elan", "Annotations, for ELAN"], ["mot", "Tracks (MOTChallenge)"], ["methods", "Methods paragraph (text)"],
];

// The address holds the whole question, so that it can be reloaded and passed on.
function readQuestion() {
  const { values } = readAddress();
  const name = Object.hasOwn(QUESTIONS, values.ask) ? values.ask : "totals";
  const list = (text) => text?.split(",").map((part) => part.trim()).filter(Boolean) ?? [];
  const filters = Object.fromEntries([...TEXT_FILTERS.map(([key]) => key), "kind", "posture"].map((key) => [key, values[key]]));
  Object.assign(filters, {
    source: values.sources ? session.state.sources.map((source) => source.name) : [findSource().name], sum_sources: values.sources === "sum",
    person: list(values.person), zone: values.zone ? [values.zone] : [], corrections: !values.uncorrected,
  });
  return { name, filters, every: values.every, periods: list(values.periods), ranges: RANGED.includes(name) && Boolean(values.ranges) };
}

function makeFilters(name, onchange) {
  const { values } = readAddress();
  const text = ([key, label, placeholder]) => field(label, make("input", { type: "text", name: key, placeholder, value: values[key] ?? "" }));
  const select = (key, label, ...options) => field(label, choice(options, values[key] ?? "", { name: key }));
  const tick = (key, label) => make("label", make("input", { type: "checkbox", name: key, checked: Boolean(values[key]) }), ` ${label}`);
  const form = make("form", { onchange: ({ target }) => onchange({ [target.name]: target.type === "checkbox" ? (target.checked ? 1 : null) : target.value.trim() }) });
  form.onsubmit = (event) => event.preventDefault();
  const { zones } = findSource();
  const filters = [
    session.state.sources.length > 1 && select("sources", "Sources", ["", "This one"], ["each", "Each"], ["sum", "All, added up"]),
    TEXT_FILTERS.map(text),
    select("zone", "Zone", ["", zones.length ? "Anywhere" : "None drawn"], ...zones.map((zone) => [zone, zone])),
    select("kind", "Groups", ["", "Formations"], ["walking", "Walking"], ["all", "Both"]),
    select("posture", "Posture", ["", "Any"], ["seated", "Seated"], ["standing", "Standing"]),
    tick("uncorrected", "Uncorrected"),
    make("div", button("Clear filters", () => {
      const controls = [...form.querySelectorAll(".filters [name]")];
      for (const control of controls) Object.assign(control, control.type === "checkbox" ? { checked: false } : { value: "" });
      return onchange(Object.fromEntries(controls.map(({ name }) => [name, null])));
    })),
  ];
  const isFiltered = filters.flat().some((filter) => filter && values[filter.querySelector("[name]")?.name]);
  const own = [
    name === "timeline" && text(["every", "Interval", "such as 15m"]),
    name === "compare" && make("div.grow", text(["periods", "Periods to compare", "0..30m, 30m..1h"])),
    RANGED.includes(name) && tick("ranges", "Show how much doubtful cases matter"),
  ];
  return fill(form, make("details", { open: innerWidth > 900 || isFiltered }, make("summary", "Filters"), make("div.filters", filters)), make("div.row", own));
}

// Goes to the moment that a row is about.
async function visit(row) {
  let [source, at] = [row.source ?? findSource().name, row.start_s ?? row.joined_s ?? row.first_frame ?? null];
  const people = [row.person, row.person_a, row.person_b].filter(Boolean);
  if (at === null) ({ source, at } = await call("find_moment", { question: readQuestion(), source: row.source, people }));
  const chosen = people.length ? { a: people[0], b: people[1] } : { group: row.group_id };
  location.hash = toAddress("watch", { source, t: at, ...chosen });
}

export function showQuestions(root, signal) {
  const [tabs, filters, result, heading] = [make("div.row"), make("div"), make("section.card.stack.answer", make("p.empty", "Working it out…")), make("div.grow")];
  const chart = make("div.chart");
  let [answer, offset] = [null, 0];
  const change = (values, newOffset = 0) => {
    remember(values);
    offset = newOffset;
    return ask();
  };
  const drawChart = () => answer && drawFigure(chart, readQuestion().name, answer, visit);
  const ask = inTurn(async () => {
    const [question, { sort, descending }] = [readQuestion(), readAddress().values];
    result.classList.add("busy");
    try {
      if (question.name === "compare" && question.periods.length < 2) throw new Problem("Give two or more periods above, such as 0..30m, 30m..1h.");
      if (question.name === "zones" && !session.state.sources.some(({ zones }) => zones.length)) throw new Problem("No zones are drawn yet: draw them on the Calibrate page.");
      answer = await call("ask", { question, sort, descending: Boolean(descending), offset });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      answer = null;
      return fill(result, make("p.notice", { role: "alert" }, capitalise(error.message)));
    } finally {
      result.classList.remove("busy");
    }
    if (signal.aborted || question.name !== readQuestion().name) return;
    const onSort = (column, isNumber) => change({ sort: column, descending: (column === sort ? !descending : isNumber) ? 1 : null });
    const pages = answer.count > PAGE_ROWS && [
      button("Earlier rows", () => change({}, offset - PAGE_ROWS), { disabled: !offset }),
      button("Later rows", () => change({}, offset + PAGE_ROWS), { disabled: offset + PAGE_ROWS >= answer.count }),
    ];
    const shown = pages ? `Rows ${offset + 1} to ${offset + answer.rows.length} of ${answer.count.toLocaleString("en")}` : count(answer.count, "row");
    const table = question.name === "totals" && answer.count === 1 ? makeList(answer)
      : [makeTable(answer, { sort, descending, onSort, visit }), make("div.row", make("span.hint.grow", shown), pages)];
    fill(result, answer.warnings.map((note) => make("p.notice", note)), chart,
      answer.count ? table : make("p.empty", "Nothing passes these filters."), answer.notes.map((note) => make("p.hint", note)));
    drawChart();
  });
  const open = (name) => {
    fill(tabs, Object.entries(QUESTIONS).map(([own, [title]]) => button(title, () => {
      remember({ ask: own, sort: null, descending: null });
      open(own);
    }, { ariaPressed: own === name })));
    fill(heading, make("h2", QUESTIONS[name][0]), make("p.hint", QUESTIONS[name][1]));
    fill(filters, makeFilters(name, change));
    return change({});
  };
  const forms = choice(EXPORTS, "answer", { ariaLabel: "What to download" });
  const save = button("Download", async () => {
    say("Preparing the download…");
    await download("export", { question: readQuestion(), form: forms.value });
    say("Downloaded.");
  }, { className: "primary" });
  fill(root, make("div.stack", tabs, make("section.card.stack", make("div.row.heading", heading, make("div.row", forms, save)), filters), result));
  session.addEventListener("edits", ask, { signal });
  addEventListener("resize", drawChart, { signal });
  return open(readQuestion().name);
}
