// Small helpers for drawing. Users' text only ever becomes a text node.

const SIZE_COLOURS = ["#1f3a7a", "#2a7fae", "#2fa38c", "#d98f1f", "#c2432b"]; // from size 2
const ALONE = "#9aa7b4";
const IN_GROUP = "#44596d";
const UNOBSERVED = "#efe4dd";

const sizeColour = (size) => SIZE_COLOURS[Math.max(0, Math.min(size - 2, SIZE_COLOURS.length - 1))];
const shortName = (name) => [...name.replace(/^track (-?\d+).*/, "$1")].slice(0, 24).join("");

function draw(parent, tag, attributes = {}, text = null) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== null) element.textContent = text;
  return parent.appendChild(element);
}

function write(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// Replaces the holder's contents with a drawing whose units are pixels.
function startDrawing(holder, height, label) {
  holder.replaceChildren();
  const viewBox = `0 0 ${holder.clientWidth} ${height}`;
  return draw(holder, "svg", { viewBox, role: "img", "aria-label": label });
}

function addKey(legend, colour, text) {
  const key = write(legend, "span");
  write(key, "i").style.background = colour;
  key.append(text);
}

// The first of 1, 2, 5, 10, 20... times a power of ten that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

// The place of the last of the rising values that is at most `limit`, or -1.
function findLast(count, valueAt, limit) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function formatDuration(seconds) {
  if (seconds < 10) return `${+seconds.toPrecision(2)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

function formatOffset(seconds) {
  const pad = (value) => String(Math.floor(value)).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds % 60)}`;
}

// The stretch of observation that holds this time, or else the one before it.
function findStretch({ stretches }, time) {
  return stretches[Math.max(0, findLast(stretches.length, (i) => stretches[i].start, time))];
}

// On the clock where that is known. `parts` are those of Intl.DateTimeFormat.
function formatTime(data, time, parts = { dateStyle: "medium", timeStyle: "medium" }) {
  const { epoch } = findStretch(data, time);
  if (epoch === null) return formatOffset(time);
  const date = new Date(Math.round((epoch + time) * 1000));
  return date.toLocaleString("en-GB", { ...parts, timeZone: data.timeZone });
}
