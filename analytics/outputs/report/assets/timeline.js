// People present over time, with a bar for each group below, and the strip of coverage.

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

// `visit` takes a time and an episode. Returns a function that moves the cursor and marks one.
function drawTimeline(section, data, visit) {
  const holder = section.querySelector(".timeline");
  const [left, right, top, peopleHeight] = [58, holder.clientWidth - 14, 10, 90];
  const x = (time) => left + ((time - data.start) / (data.end - data.start || 1)) * (right - left);
  const lanes = assignLanes(data.episodes, data.episodes.length < 300 ? (data.end - data.start) / 400 : 0);
  const laneCount = lanes.reduce((most, lane) => Math.max(most, lane + 1), 1);
  const laneHeight = Math.max(3, Math.min(24, 220 / laneCount));
  const groupsTop = top + peopleHeight + 14;
  const bottom = groupsTop + laneCount * laneHeight + 4;
  const svg = startDrawing(holder, bottom + 22, "People and groups over time");

  drawTimeAxis(svg, data, x, top, bottom);
  drawOccupancy(svg, data, x, top, peopleHeight);
  drawGaps(svg, data, x, top, bottom);
  draw(svg, "text", { x: 0, y: top + peopleHeight / 2 + 4 }, "People");
  draw(svg, "text", { x: 0, y: (groupsTop + bottom) / 2 + 1 }, "Groups");
  data.episodes.forEach(([number, start, end, size, members, shape, zone, changes], place) => {
    const [y, width] = [groupsTop + lanes[place] * laneHeight, Math.max(1, x(end) - x(start))];
    const box = { x: x(start), y, width, height: laneHeight * 0.86 };
    const bar = draw(svg, "g", { class: "episode", "data-episode": number });
    draw(bar, "rect", { ...box, fill: sizeColour(size) });
    for (const [from, to, count] of changes) {
      draw(bar, "rect", { ...box, x: x(from), width: x(to) - x(from), fill: sizeColour(count) });
    }
    const facts = [formatTime(data, start), formatDuration(end - start), shape, zone];
    draw(bar, "title", {}, `Episode ${number}: ${members}\n${facts.filter(Boolean).join(", ")}`);
    const label = members.replace(/^tracks /, "");
    if (laneHeight >= 17 && changes.length < 6 && width > measureText(label) + 12) {
      draw(svg, "text", { x: x(start) + 6, y: y + box.height / 2 + 4, class: "on-colour" }, label);
    }
  });
  svg.addEventListener("click", (event) => {
    const across = new DOMPoint(event.clientX, 0).matrixTransform(svg.getScreenCTM().inverse()).x;
    const time = data.start + ((across - left) / (right - left)) * (data.end - data.start);
    const number = Number(event.target.closest(".episode")?.dataset.episode);
    const [, start, end] = data.episodes.find((episode) => episode[0] === number) ?? [];
    // The replay is sampled, so an episode is sure to show only from one step after its start.
    visit(number ? Math.min(Math.max(time, start + data.replay.step), end - 0.01) : time, number);
  });
  writeTimelineLegend(section.querySelector(".timeline-legend"), data);
  const cursor = draw(svg, "line", { y1: top - 6, y2: bottom, stroke: "#1c2733", "pointer-events": "none" });
  let shown = null;
  return (time, marked) => {
    cursor.setAttribute("transform", `translate(${x(time)})`);
    if (marked === shown) return;
    shown = marked;
    svg.querySelector(".marked")?.classList.remove("marked");
    svg.querySelector(`[data-episode="${marked}"]`)?.classList.add("marked");
  };
}

// Bars in one lane stay `gap` seconds apart, so that they read as two.
function assignLanes(episodes, gap) {
  const ends = [];
  return episodes.map(([, start, end]) => {
    const free = ends.findIndex((ended) => ended + gap <= start);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = end;
    return lane;
  });
}

function listGaps({ stretches }) {
  return stretches.slice(1).map((next, i) => [stretches[i].end, next.start]).filter(([a, b]) => b > a);
}

function drawGaps(svg, data, x, top, bottom) {
  for (const [start, end] of listGaps(data)) {
    const box = { x: x(start), y: top, width: Math.max(1, x(end) - x(start)), height: bottom - top };
    const gap = draw(svg, "rect", { ...box, class: "gap", fill: UNOBSERVED });
    draw(gap, "title", {}, `Not observed for ${formatDuration(end - start)}`);
  }
}

function drawTimeAxis(svg, data, x, top, bottom) {
  const span = data.end - data.start;
  const least = (span * (span > 86400 ? 130 : 80)) / (x(data.end) - x(data.start) || 1);
  const step = TIME_STEPS.find((s) => s >= least) ?? 86400 * Math.ceil(least / 86400);
  const parts = {
    ...(span > 86400 && { day: "numeric", month: "short" }),
    ...(step < 86400 && { hour: "2-digit", minute: "2-digit" }),
    ...(step < 60 && { second: "2-digit" }),
  };
  // Ticks fall on round times of day, or on round offsets.
  const shown = formatTime(data, Math.floor(data.start), { timeStyle: "medium" });
  const { epoch } = data.stretches[0];
  const ofDay = shown.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
  const shift = epoch === null ? 0 : ofDay - Math.floor(data.start) + (epoch % 1);
  for (let time = Math.ceil((data.start + shift) / step) * step - shift; time <= data.end; time += step) {
    draw(svg, "line", { x1: x(time), x2: x(time), y1: top, y2: bottom + 4, class: "grid" });
    const anchor = x(data.end) - x(time) < 30 ? "end" : "middle";
    draw(svg, "text", { x: x(time), y: bottom + 17, "text-anchor": anchor }, formatTime(data, time, parts));
  }
}

function drawOccupancy(svg, data, x, top, height) {
  const { rows } = data.occupancy;
  const most = Math.ceil(Math.max(1, ...rows.map((row) => row[2])));
  const y = (count) => top + height * (1 - count / most);
  const within = (time) => x(Math.min(Math.max(time, data.start), data.end));
  for (const [column, fill] of [[2, "#c5ced7"], [3, IN_GROUP]]) {
    const bars = rows.map((row) => `M${within(row[0])} ${y(0)}V${y(row[column])}H${within(row[0] + row[1])}V${y(0)}`);
    draw(svg, "path", { d: bars.join(""), fill });
  }
  for (const count of [0, most]) {
    draw(svg, "text", { x: x(data.start) - 6, y: y(count) + 4, "text-anchor": "end" }, count);
  }
}

function writeTimelineLegend(legend, data) {
  legend.replaceChildren();
  addKey(legend, IN_GROUP, "people in groups");
  addKey(legend, "#c5ced7", "other people");
  const last = SIZE_COLOURS.length + 1;
  const sizes = new Set(data.episodes.flatMap((e) => [e[3], ...e[7].map((c) => c[2])]).map((n) => Math.min(n, last)));
  for (const size of [...sizes].sort()) {
    addKey(legend, sizeColour(size), `group of ${size}${size === last ? " or more" : ""}`);
  }
  if (listGaps(data).length) addKey(legend, UNOBSERVED, "not observed");
}

function drawCoverage(holder, data) {
  const svg = startDrawing(holder, 42, "When the source was observed");
  const width = holder.clientWidth;
  const x = (time) => ((time - data.start) / (data.end - data.start || 1)) * width;
  draw(svg, "rect", { y: 4, width, height: 18, fill: IN_GROUP });
  drawGaps(svg, data, x, 4, 22);
  draw(svg, "text", { y: 38 }, formatTime(data, data.start));
  draw(svg, "text", { x: width, y: 38, "text-anchor": "end" }, formatTime(data, data.end));
}
