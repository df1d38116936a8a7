// The timeline: a strip of the whole source, and lanes of episodes and people for a part of it.

import { call, inTurn } from "./calls.js";
import { addKey, assignLanes, draw, drawGaps, drawTimeAxis, formatDuration, measureText, shortName, SIZE_COLOURS, sizeColour, startDrawing } from "./charts.js";
import { button, make } from "./dom.js";

const FIRST_SPAN_S = 600;
const SHORTEST_SPAN_FRAMES = 40;
const SEEN = "#c5ced7";
const WALKING = "#7d8b99";

export class Lanes {
  data = null;
  #spanS = FIRST_SPAN_S;
  #shown = null; // [from, to]
  #marks = {};

  // `watch` has the source, its overview, the player, the chosen people and the marked range.
  constructor(watch) {
    this.watch = watch;
    this.slider = make("input", { type: "range", step: "any", ariaLabel: "Time", oninput: () => watch.player.seek(this.slider.valueAsNumber) });
    [this.strip, this.holder] = [make("div"), make("div.lanes", { onclick: (event) => this.#point(event) })];
    const legend = make("div.legend.grow");
    SIZE_COLOURS.forEach((colour, i) => addKey(legend, colour, `${i ? "" : "group of "}${i + 2}${i === SIZE_COLOURS.length - 1 ? "+" : ""}`));
    addKey(legend, WALKING, "walking together");
    addKey(legend, SEEN, "alone");
    const zooms = [["−", "Zoom out", 3], ["+", "Zoom in", 1 / 3]].map(([text, ariaLabel, factor]) => button(text, () => this.zoom(factor), { ariaLabel, title: ariaLabel }));
    this.overview = make("div.overview", this.strip, this.slider);
    this.element = make("section.card.stack.times", { ariaLabel: "Timeline" }, this.holder, make("div.row", legend, zooms));
  }

  get near() {
    return this.data && [this.data.start, this.data.end];
  }

  zoom(factor) {
    const { start, end, frame_s: frameS, longest_s: longestS } = this.watch.overview;
    this.#spanS = Math.max(Math.min(Math.min(this.#spanS, end - start) * factor, longestS), SHORTEST_SPAN_FRAMES * frameS);
    this.follow(true);
  }

  // Moves the cursor, and turns the page when it leaves the lanes.
  follow(isForced = false) {
    const [{ start, end, frame_s: frameS, longest_s: longestS }, { time }] = [this.watch.overview, this.watch.player];
    if (isForced || !this.#shown || time < this.#shown[0] || time > this.#shown[1]) {
      const spanS = Math.min(this.#spanS, longestS);
      const from = Math.max(start, Math.min(time - spanS / 4, end + frameS - spanS));
      this.#shown = [from, Math.min(from + spanS, end + frameS)];
      this.loaded = this.reload();
    }
    this.slider.value = time;
    for (const [line, x] of Object.values(this.#marks)) line.setAttribute("transform", `translate(${x(time)})`);
  }

  // A growing run's lanes reach to its new end.
  grow(oldEnd) {
    if (this.#shown?.[1] >= oldEnd) this.follow(true);
    else this.draw();
  }

  reload = inTurn(async () => {
    if (!this.#shown || this.watch.signal.aborted) return;
    this.holder.classList.add("busy");
    this.data = await call("timeline", { source: this.watch.source.name, from_s: this.#shown[0], to_s: this.#shown[1] });
    this.holder.classList.remove("busy");
    this.draw();
  });

  draw() {
    if (!this.holder.clientWidth) return;
    this.drawStrip();
    if (this.data) this.#drawLanes();
    this.follow();
  }

  drawStrip() {
    const [{ start, end, people }, width] = [this.watch.overview, this.strip.clientWidth];
    Object.assign(this.slider, { min: start, max: end });
    const svg = startDrawing(this.strip, 24, "People over the whole time");
    const [x, most] = [(time) => ((time - start) / (end - start || 1)) * width, Math.max(1, ...people)];
    draw(svg, "rect", { width, height: 24, rx: 4, fill: "#eef1f4" });
    const bars = people.map((number, i) => (number === null ? "" : `M${(i * width) / people.length} 24v${-2 - (18 * number) / most}h${width / people.length}V24`));
    draw(svg, "path", { d: bars.join(""), fill: "#aab7c4" });
    const [from, to] = this.#shown ?? [start, end];
    if (from > start || to < end) draw(svg, "rect", { x: x(from), width: x(to) - x(from), height: 24, fill: "#1f6f8b", opacity: 0.3 });
    this.#marks.strip = [draw(svg, "rect", { x: -2, width: 4, height: 24, rx: 2, fill: "#1f6f8b" }), x];
  }

  #drawLanes() {
    const { source, chosen, range } = this.watch;
    const { start, end, episodes, people, stretches } = this.data;
    const [left, right] = [52, this.holder.clientWidth - 2];
    const x = (time) => left + ((Math.min(Math.max(time, start), end) - start) / (end - start)) * (right - left);
    const sections = [["Groups", episodes, 110], ["People", people, 260]].map(([title, rows, room]) => {
      const lanes = assignLanes(rows.map((row) => [0, row.start_s, row.end_s]), (end - start) / 300);
      const number = lanes.reduce((most, lane) => Math.max(most, lane + 1), 1);
      const height = Math.max(4, Math.min(19, room / number));
      return { title, rows, lanes, height, total: number * height + 9 };
    });
    const bottom = sections[0].total + sections[1].total - 6;
    const svg = startDrawing(this.holder, bottom + 20, "Episodes and people over time");
    const axis = { start, end, stretches: stretches.length ? stretches : [{ start, end, epoch: null }], timeZone: source.time_zone ?? undefined };
    if (this.watch.overview.is_timed) drawTimeAxis(svg, axis, x, 0, bottom);
    drawGaps(svg, axis, x, 0, bottom);
    const short = (name) => shortName(name.replace(/^track (\d+)$/, (_, id) => id - source.id_offset));
    sections.forEach(({ title, rows, lanes, height }, section) => {
      const top = 2 + section * sections[0].total;
      draw(svg, "text", { y: top + 12 }, title);
      rows.forEach((row, place) => {
        const y = top + lanes[place] * height;
        const box = (from, to) => ({ x: x(from), y, width: Math.max(1, x(to) - x(from)), height: 0.85 * height });
        const bar = draw(svg, "g", { class: section ? "track" : "episode", "data-section": section, "data-place": place });
        for (const span of row.seen ?? []) draw(bar, "rect", { ...box(...span), fill: SEEN, "shape-rendering": "crispEdges" });
        for (const [from, to, size, walks] of row.parts) draw(bar, "rect", { ...box(from, to), fill: walks ? WALKING : sizeColour(size), "shape-rendering": "crispEdges" });
        if (row.ids?.some((id) => chosen.has(id))) draw(bar, "rect", { ...box(row.start_s, row.end_s), fill: "none", class: "chosen" });
        const label = (row.members ?? [row.person]).map(short).join(", ");
        draw(bar, "title", {}, `${label}: ${formatDuration(row.end_s - row.start_s)}`);
        if (height >= 14 && measureText(label) + 8 < box(row.start_s, row.end_s).width) {
          const across = x(row.start_s) + 4;
          const isOnColour = row.parts.some(([from, to]) => x(from) <= across && across < x(to));
          draw(bar, "text", { x: across, y: y + 0.425 * height + 4, class: isOnColour ? "on-colour" : "name" }, label);
        }
      });
    });
    if (range.from !== null || range.to !== null) {
      const [from, to] = [x(range.from ?? start), x(range.to ?? end)];
      draw(svg, "rect", { x: from, width: Math.max(to - from, 1), height: bottom, fill: "#ffd84a", "fill-opacity": 0.25, stroke: "#b98a00", "pointer-events": "none" });
    }
    this.#marks.lanes = [draw(svg, "line", { y2: bottom + 4, stroke: "#1c2733", "stroke-width": 1.5, "pointer-events": "none" }), x];
    this.toTime = (across) => start + Math.max(0, (across - left) / (right - left)) * (end - start);
  }

  async #point(event) {
    if (!this.data) return;
    let time = this.toTime(event.clientX - this.holder.getBoundingClientRect().left);
    const { section, place } = event.target.closest("[data-place]")?.dataset ?? {};
    const row = [this.data.episodes, this.data.people][section]?.[place];
    if (row) time = Math.max(row.start_s, Math.min(time, row.end_s - 0.002));
    await this.watch.player.seek(time);
    const groups = row?.parts.map((part) => part[4]);
    if (row) this.watch.chooseWhere((person) => (row.ids ? row.ids.includes(person.id) : groups.includes(person.group_id)), event.shiftKey);
  }

  // The start of the next episode in the lanes, or of the one before.
  findEpisode(direction) {
    const { time } = this.watch.player;
    const starts = this.data?.episodes.map((episode) => episode.start_s) ?? [];
    return direction > 0 ? starts.find((start) => start > time + 0.001) : starts.findLast((start) => start < time - 0.001);
  }
}
