// The live wall: each camera's state and delay, its floor, and the latest events.

import { call, inTurn } from "./calls.js";
import { drawPlan, formatOffset } from "./charts.js";
import { capitalise, count, fill, make } from "./dom.js";
import { drawOnPlan } from "./scene.js";
import { findSource, session, toAddress } from "./session.js";

// The floor's extent and tables are asked for again as a run grows by a quarter, and at least this often.
const FLOOR_EVERY_S = 60;

export function showWall(root, signal) {
  const [grid, events, tiles] = [make("div.cameras"), make("ul.list.events"), new Map()];
  fill(root, make("div.columns", grid, make("section.card.stack", make("h2", "Latest events"), events)));
  let told = null;
  const update = inTurn(async () => {
    const wall = await call("wall");
    if (signal.aborted) return;
    if (told !== JSON.stringify(wall.events)) {
      told = JSON.stringify(wall.events);
      fill(events, wall.events.length ? wall.events.map(describeEvent) : make("li.hint", "None yet. A live camera tells of each group that forms, changes or ends."));
    }
    for (const status of wall.sources) {
      if (!tiles.has(keyOf(status))) tiles.set(keyOf(status), makeTile(grid, status));
    }
    await Promise.all(wall.sources.map((status) => tiles.get(keyOf(status))(status)));
  });
  session.addEventListener("state", update, { signal });
  addEventListener("resize", update, { signal });
  return update();
}

const keyOf = (status) => `${status.has_floor} ${status.source}`;
const tellTime = ({ timestamp, time_s: time }) => (timestamp ? new Date(timestamp).toLocaleTimeString("en-GB") : formatOffset(time ?? 0));

// Returns a function that shows a status.
function makeTile(grid, { source, has_floor: hasFloor }) {
  const [state, facts, problem, holder] = [make("span"), make("p.hint"), make("p.notice.bad"), make("div.plan")];
  const link = hasFloor ? make("a", { href: toAddress("watch", { source }) }, source) : source;
  grid.append(make("section.card.stack", make("div.row", make("h2.grow", link), state), problem, holder, facts));
  let [floor, floorOf, floorAt] = [null, null, -Infinity];
  return async (status) => {
    const isRunning = status.state === "running";
    const word = status.is_late && isRunning ? "late" : status.state;
    Object.assign(state, { className: `state ${word}`, textContent: word });
    Object.assign(problem, { hidden: !status.problem, textContent: capitalise(status.problem ?? "") });
    const { last } = status;
    if (last && (floorOf !== last.calibration_id || last.time_s - floorAt > Math.min(floorAt / 4, FLOOR_EVERY_S) || !floor.places.length)) {
      [floor, floorOf, floorAt] = [await call("floor", { source, calibration_id: last.calibration_id }), last.calibration_id, last.time_s];
    }
    if (!last && hasFloor) fill(holder, make("p.empty", "No frames yet."));
    const groups = last && holder.clientWidth && drawOnPlan(drawPlan(holder, floor, `The floor of ${source}`), last.people);
    holder.classList.toggle("busy", status.is_live && !isRunning); // what it last saw is no longer so
    facts.textContent = [
      last && `${count(last.people.length, "person", "people")} and ${count(groups, "group")} at ${tellTime(last)}`,
      isRunning && status.delay_s !== null && `delay ${status.delay_s.toFixed(1)} s`, isRunning && `${status.fps.toFixed(1)} frames a second`,
      status.reconnects > 0 && count(status.reconnects, "reconnection"),
    ].filter(Boolean).join(" · ");
  };
}

function describeEvent(event) {
  const offset = findSource(event.source).id_offset;
  const members = event.members?.map((id) => id - offset).join(", ");
  const isWalking = event.kind === "walking";
  const texts = {
    group_formed: `${members} ${isWalking ? "walk together" : "formed a group"}`,
    group_ended: isWalking ? `${members} no longer walk together` : `The group of ${members} ended`,
    group_joined: `${event.person_id - offset} joined; now ${members}`, group_left: `${event.person_id - offset} left; now ${members}`,
  };
  const text = texts[event.event] ?? capitalise([String(event.event).replaceAll("_", " "), event.problem ?? event.reason].filter(Boolean).join(": "));
  const time = (event.since_s ?? null) === null ? tellTime(event) : make("a", { href: toAddress("watch", { source: event.source, t: event.since_s }) }, tellTime(event));
  return make("li", make("span.hint", time), make("span.grow", text), session.state.sources.length > 1 && make("span.hint", event.source));
}
