// The contact network, with each connected part in a square of its own.

const COMMUNITY_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b5a800"];

function drawNetwork(holder, { parts, edges, hidden, alone }) {
  if (!parts.length) {
    holder.replaceChildren();
    write(holder, "p", "Nobody met.", "empty");
    return;
  }
  const { places, height } = packParts(parts, holder.clientWidth);
  const svg = startDrawing(holder, height, "The contact network");
  const nodes = parts.flat();
  const names = new Map(nodes.map((node) => [node.id, node.name]));
  const longest = Math.max(...edges.map((edge) => edge[2]));
  for (const [a, b, seconds] of edges) {
    const [[x1, y1], [x2, y2]] = [places.get(a), places.get(b)];
    const share = seconds / longest;
    const look = { stroke: "#5b6876", "stroke-width": 0.8 + 5 * share, "stroke-opacity": (edges.length > 40 ? 0.1 : 0.3) + 0.5 * share };
    const line = draw(svg, "line", { x1, y1, x2, y2, ...look });
    draw(line, "title", {}, `${names.get(a)} + ${names.get(b)}: ${formatDuration(seconds)}`);
  }
  const strongest = Math.max(...nodes.map((node) => node.strength_s));
  const radius = (node) => (nodes.length > 30 ? 8 : 10) + 6 * Math.sqrt(node.strength_s / strongest);
  for (const node of nodes) {
    const [cx, cy] = places.get(node.id);
    const fill = COMMUNITY_COLOURS[node.community - 1] ?? "#76838f";
    const dot = draw(svg, "circle", { cx, cy, r: radius(node), fill, stroke: "white", "stroke-width": 1.5 });
    draw(dot, "title", {}, `${node.name}: ${node.degree} partners, ${formatDuration(node.strength_s)} of ties`);
  }
  const marks = nodes.map((node) => {
    const [[x, y], label] = [places.get(node.id), shortName(node.name)];
    const fits = /^\d{1,3}$/.test(label);
    if (fits) draw(svg, "text", { x, y: y + 4, "text-anchor": "middle", class: "on-colour" }, label);
    // Away from the middle of its part, where the ties are.
    return { x, y, radius: radius(node), label: fits ? "" : label, bearing: Math.atan2(node.y + 0.01, node.x) };
  });
  drawLabels(svg, marks, { width: holder.clientWidth, height });
  const notes = [
    hidden && `Only those with the longest ties are drawn; ${hidden.toLocaleString("en")} more had company.`,
    alone && `${alone.toLocaleString("en")} seen without company ${alone === 1 ? "is" : "are"} not drawn.`,
  ];
  write(holder, "p", notes.filter(Boolean).join(" "), "legend");
}

// Fills rows with boxes whose areas follow the parts' sizes. Returns each node's place in pixels.
function packParts(parts, width) {
  const count = parts.flat().length;
  const unit = Math.min(130, Math.sqrt((width * 400) / count));
  const rows = [];
  for (const part of parts) {
    const side = Math.min(width, unit * Math.sqrt(part.length));
    if (!rows.length || rows.at(-1).used + side > width) rows.push({ boxes: [], used: 0, height: 0 });
    const row = rows.at(-1);
    row.boxes.push([part, side]);
    row.used += side;
    row.height = Math.max(row.height, part.length === 2 ? 64 : Math.min(side, 440));
  }
  const places = new Map();
  let top = 0;
  for (const { boxes, used, height } of rows) {
    let left = 0;
    for (const [part, side] of boxes) {
      const room = (side * width) / used;
      const reach = [Math.min(room, 1.3 * side) / 2 - 30, Math.min(height, side) / 2 - 28];
      for (const { id, x, y } of part) places.set(id, [left + room / 2 + x * reach[0], top + height / 2 - 4 + y * reach[1]]);
      left += room;
    }
    top += height;
  }
  return { places, height: top };
}
