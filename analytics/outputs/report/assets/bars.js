// Bar charts of group sizes and durations.

const DURATION_LABELS = ["<5 s", "5–10 s", "10–30 s", "30–60 s", "1–2 min", "2–5 min", "5–10 min", "10–30 min", "30+ min"];

function drawSizes(holder, seconds) {
  const total = seconds.reduce((a, b) => a + b) || 1;
  const bars = seconds.map((value, place) => ({
    value,
    label: `${place + 2}${place === seconds.length - 1 ? "+" : ""}`,
    text: value / total < 0.005 ? "<1%" : `${Math.round((100 * value) / total)}%`,
    fill: sizeColour(place + 2),
  }));
  drawBars(holder, bars, "Group sizes");
}

function drawDurations(holder, counts) {
  const bars = counts.map((value, place) => ({
    value,
    label: DURATION_LABELS[place],
    text: value.toLocaleString("en"),
    fill: IN_GROUP,
  }));
  drawBars(holder, bars, "Group durations");
}

function drawBars(holder, bars, label) {
  const [base, slot] = [130, holder.clientWidth / bars.length];
  const svg = startDrawing(holder, base + 34, label);
  const most = Math.max(...bars.map((bar) => bar.value)) || 1;
  draw(svg, "line", { x2: holder.clientWidth, y1: base, y2: base, stroke: "#c5ced7" });
  bars.forEach(({ value, label, text, fill }, place) => {
    const height = value ? Math.max(1, ((base - 20) * value) / most) : 0;
    const centred = { x: (place + 0.5) * slot, "text-anchor": "middle" };
    draw(svg, "rect", { x: (place + 0.15) * slot, y: base - height, width: 0.7 * slot, height, fill });
    if (value) draw(svg, "text", { ...centred, y: base - height - 5, class: "name" }, text);
    label.split(" ").forEach((word, line) => draw(svg, "text", { ...centred, y: base + 16 + 13 * line }, word));
  });
}
