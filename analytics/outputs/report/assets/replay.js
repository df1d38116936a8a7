// The floor-plan replay and its controls.

const UNKNOWN_ANGLE = 255;
const COLUMN_TYPES = {
  times: Float64Array, counts: Uint16Array, who: Uint32Array, group: Int32Array,
  x: Float32Array, y: Float32Array, body: Uint8Array, head: Uint8Array, seated: Uint8Array,
};

function unpackReplay(replay) {
  for (const [name, Type] of Object.entries(COLUMN_TYPES)) {
    const text = atob(replay[name]);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    replay[name] = new Type(bytes.buffer);
  }
  let rows = 0;
  replay.firstRows = Uint32Array.from(replay.counts, (count) => (rows += count) - count);
}

function listPeople(replay, moment) {
  const angle = (code) => (code === UNKNOWN_ANGLE ? null : 2 * code + 1);
  return Array.from({ length: replay.counts[moment] }, (_, place) => {
    const row = replay.firstRows[moment] + place;
    const [x, y] = [replay.x[row] + replay.origin[0], replay.y[row] + replay.origin[1]];
    return { who: replay.who[row], group: replay.group[row], seated: replay.seated[row], x, y, body: angle(replay.body[row]), head: angle(replay.head[row]) };
  });
}

// Everyone at a time within a stretch, moved part of the way to where they are next.
function findPeople(replay, stretch, time) {
  const { times } = replay;
  const moment = findLast(times.length, (i) => times[i], time);
  const people = listPeople(replay, moment);
  if (!(times[moment + 1] < stretch.end)) return people;
  const share = (time - times[moment]) / (times[moment + 1] - times[moment]);
  const later = new Map(listPeople(replay, moment + 1).map((person) => [person.who, person]));
  return people.map((person) => {
    const next = later.get(person.who) ?? person;
    return { ...person, x: person.x + share * (next.x - person.x), y: person.y + share * (next.y - person.y) };
  });
}

function drawPeople({ contents, x, y, scale, size, fixed }, people, names, marked) {
  contents.replaceChildren();
  const radius = Math.max(4.5, Math.min(13, 0.19 * scale));
  const groups = new Map();
  for (const person of people) {
    if (person.group) groups.set(person.group, [...(groups.get(person.group) ?? []), person]);
  }
  const colour = (group) => (group > 0 ? sizeColour(groups.get(group).length) : ALONE);
  for (const [group, members] of groups) {
    const mean = (axis) => members.reduce((sum, member) => sum + member[axis], 0) / members.length;
    const bearing = (member) => Math.atan2(member.y - mean("y"), member.x - mean("x"));
    const points = members.sort((a, b) => bearing(a) - bearing(b)).map((m) => `${x(m.x)},${y(m.y)}`).join(" ");
    const look = { fill: colour(group), stroke: colour(group), "stroke-width": 3.8 * radius, "stroke-linejoin": "round" };
    if (group === marked) {
      const edge = { points, ...look, class: "marked", fill: "white" };
      draw(contents, "polygon", { ...edge, stroke: "#1c2733", "stroke-width": 3.8 * radius + 5 });
      draw(contents, "polygon", { ...edge, stroke: "white" });
    }
    draw(contents, "polygon", { points, ...look, opacity: 0.22, class: "group" });
  }
  for (const person of people) {
    const transform = `translate(${x(person.x)} ${y(person.y)}) scale(${radius})`;
    const figure = draw(contents, "g", { transform, fill: colour(person.group), class: "person" });
    const turned = (degrees) => ({ transform: `rotate(${-degrees})` });
    if (person.body !== null) draw(figure, "path", { d: "M.5 -.86L1.9 0L.5 .86z", ...turned(person.body) });
    if (person.seated) draw(figure, "rect", { x: -0.9, y: -0.9, width: 1.8, height: 1.8, rx: 0.2 });
    else draw(figure, "circle", { r: 1 });
    draw(figure, "title", {}, names[person.who]);
    if (person.head !== null) {
      draw(figure, "path", { d: "M0 0H2.3", stroke: "#1c2733", "stroke-width": 1.4 / radius, ...turned(person.head) });
    }
  }
  // Behind the person, where a group's other members are not.
  const behind = (person) => ((180 - (person.body ?? person.head ?? 270)) * Math.PI) / 180;
  const marks = people.map((p) => ({ x: x(p.x), y: y(p.y), radius, label: shortName(names[p.who]), bearing: behind(p) }));
  drawLabels(contents, marks, size, fixed);
  return [...groups.keys()].filter((group) => group > 0).length;
}

// Returns a function that shows a time and marks an episode, drawing the floor again when the calibration changes.
function startReplay(section, data) {
  const [card, map] = [section.querySelector(".replay"), section.querySelector(".map")];
  if (!data.floors.length) {
    for (const holder of section.querySelectorAll(".plan")) {
      holder.replaceChildren();
      write(holder, "p", "Nobody was placed on the floor.", "empty");
    }
    card.querySelector(".controls").style.display = "none";
    return () => {};
  }
  let [shown, plan] = [null, null];
  return (time, marked) => {
    const stretch = findStretch(data, time);
    const floor = data.floors.find(({ id }) => id === stretch.floor);
    if (!shown || (floor && floor !== shown)) {
      shown = floor ?? data.floors[0];
      plan = drawPlan(card.querySelector(".plan"), shown, "Replay");
      drawMap(map, data, shown);
    }
    const observed = stretch.start <= time && time <= stretch.end;
    const people = observed && floor ? findPeople(data.replay, stretch, time) : [];
    const groups = drawPeople(plan, people, data.replay.names, marked);
    const seen = floor ? `${people.length} in view, ${groups} group${groups === 1 ? "" : "s"}` : "no positions";
    const sampling = data.replay.step > 1 ? ` (sampled every ${formatDuration(data.replay.step)})` : "";
    card.querySelector("output").textContent = `${formatTime(data, time)} · ${observed ? seen : "not observed"}${sampling}`;
  };
}

// Calls `show` whenever the time changes. Returns a function that sets the time.
function connectControls(card, data, show) {
  const [button, slider, speeds] = ["button", "input", "select"].map((tag) => card.querySelector(tag));
  Object.assign(slider, { min: data.start, max: data.end });
  const span = data.end - data.start;
  const offered = [1, 4, 15, 60, 240, 900].filter((speed) => speed <= Math.max(4, span / 10));
  const usual = offered.findLast((speed) => speed <= Math.max(1, span / 240));
  for (const speed of offered) speeds.add(new Option(`${speed}×`, speed, false, speed === usual));
  let [time, request] = [data.start, null];
  const seek = (wanted) => {
    slider.value = time = Math.min(Math.max(wanted, data.start), data.end);
    show(time);
  };
  const pause = () => {
    cancelAnimationFrame(request);
    [request, button.textContent] = [null, "Play"];
  };
  const advance = (before) => (now) => {
    seek(time + (Math.min(now - (before ?? now), 200) / 1000) * speeds.value);
    if (time < data.end) request = requestAnimationFrame(advance(now));
    else pause();
  };
  slider.addEventListener("input", () => seek(slider.valueAsNumber));
  button.addEventListener("click", () => {
    if (request !== null) return pause();
    if (time >= data.end) seek(data.start);
    [request, button.textContent] = [requestAnimationFrame(advance(null)), "Pause"];
  });
  return seek;
}
