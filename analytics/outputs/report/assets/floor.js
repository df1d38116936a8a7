// The floor from above: the plan that both the map and the replay draw on, and the map.

// Draws the grid, tables, zones and camera. Returns the drawing and its scales from metres to pixels.
function drawPlan(holder, floor, label) {
  const [x0, y0, x1, y1] = floor.extent;
  const width = holder.clientWidth;
  const height = width * Math.min(0.9, Math.max(0.6, (y1 - y0) / (x1 - x0)));
  const scale = Math.min(width / (x1 - x0), height / (y1 - y0));
  const x = (metres) => width / 2 + (metres - (x0 + x1) / 2) * scale;
  const y = (metres) => height / 2 - (metres - (y0 + y1) / 2) * scale;
  const svg = startDrawing(holder, height, label);
  draw(svg, "rect", { width, height, rx: 6, fill: "#f8fafb", stroke: "#dde3e9" });
  const area = { x: x(x0), y: y(y1), width: (x1 - x0) * scale, height: (y1 - y0) * scale, preserveAspectRatio: "none" };
  if (floor.picture) draw(svg, "image", { ...area, href: floor.picture, opacity: 0.6, class: "backdrop" });
  const step = roundStep(40 / scale);
  for (let across = x(0) % (step * scale); across < width; across += step * scale) {
    draw(svg, "line", { x1: across, x2: across, y2: height, class: "grid" });
  }
  for (let down = y(0) % (step * scale); down < height; down += step * scale) {
    draw(svg, "line", { y1: down, y2: down, x2: width, class: "grid" });
  }
  const outline = (corners) => corners.map(([a, b]) => `${x(a)},${y(b)}`).join(" ");
  for (const corners of floor.tables) {
    draw(draw(svg, "polygon", { points: outline(corners), fill: "#e2d3b8", class: "table" }), "title", {}, "table");
  }
  for (const [, corners] of floor.zones) {
    draw(svg, "polygon", { points: outline(corners), fill: "#1f6f8b0d", stroke: "#7d98a6", "stroke-dasharray": "5 4" });
  }
  const contents = draw(svg, "g");
  for (const [name, corners] of floor.zones) {
    const [a, b] = corners.reduce((best, c) => (c[1] - c[0] / 1e3 > best[1] - best[0] / 1e3 ? c : best));
    draw(svg, "text", { x: Math.min(Math.max(x(a), 0) + 6, width - measureText(name) - 4), y: Math.max(y(b), 0) + 15, class: "name" }, name);
  }
  draw(svg, "path", { d: `M12 ${height - 16}v5h${step * scale}v-5`, fill: "none", stroke: "#1c2733" });
  draw(svg, "text", { x: 18 + step * scale, y: height - 10, class: "name" }, `${step} m`);
  if (floor.camera) drawCamera(svg, x(floor.camera[0]), y(floor.camera[1]), width, height);
  const fixed = [...svg.querySelectorAll("text")].map(findRoom);
  return { contents, x, y, scale, area, size: { width, height }, fixed };
}

// Where the camera is, or at the edge on the way to it.
function drawCamera(svg, x, y, width, height) {
  const [dx, dy] = [x - width / 2, y - height / 2];
  const pull = Math.min(1, (width / 2 - 14) / Math.abs(dx), (height / 2 - 14) / Math.abs(dy));
  const [across, down] = [width / 2 + dx * pull, height / 2 + dy * pull];
  const transform = `translate(${across} ${down}) rotate(${(Math.atan2(-dy, -dx) * 180) / Math.PI})`;
  draw(svg, "path", { d: "M-8 -4h9v3l6 -4v10l-6 -4v3h-9z", transform, fill: "#5b6876" });
  const isNearScale = down > height - 30 && across < 240 && across < width - 110;
  const [side, anchor] = dx > 1 && !isNearScale ? [-13, "end"] : [13, "start"];
  draw(svg, "text", { x: across + side, y: down + 4, "text-anchor": anchor }, pull < 1 ? "to the camera" : "camera");
}

function drawMap(card, data, floor) {
  const { contents, x, y, area } = drawPlan(card.querySelector(".plan"), floor, "Where groups form");
  const opacity = Math.max(0.1, Math.min(0.55, 7 / Math.sqrt(floor.walks.length || 1)));
  const walks = draw(contents, "g", { stroke: "#6d7f90", "stroke-opacity": opacity, "stroke-linecap": "round" });
  for (const [a, b, c, d] of floor.walks) draw(walks, "line", { x1: x(a), y1: y(b), x2: x(c), y2: y(d) });
  const legend = card.querySelector(".legend");
  legend.replaceChildren();
  if (floor.heat) {
    draw(contents, "image", { ...area, href: floor.heat });
    const key = write(legend, "span", "0");
    write(key, "i", "", "ramp");
    key.append(`${formatDuration(floor.peak)} of group time per m²`);
  } else {
    write(legend, "span", "No group formed.");
  }
  if (floor.walkedUntil !== null) write(legend, "span", `Paths until ${formatTime(data, floor.walkedUntil)}.`);
  if (data.floors.length > 1) write(legend, "span", `Calibration ${floor.id}.`);
}
