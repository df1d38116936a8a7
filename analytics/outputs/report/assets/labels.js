// Names beside their marks, placed so that none covers another.

const LABEL_HEIGHT = 14;
const ruler = document.createElement("canvas").getContext("2d");

function measureText(text) {
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

const overlap = (a, b) => Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;

// The room that a text already drawn takes up.
function findRoom(text) {
  const { x, y, width, height } = text.getBBox();
  return { x: x + width / 2, y: y + height / 2, width, height };
}

// Each mark has x, y, radius, label, and the `bearing` on which its name lies best. A name that
// finds no room is left to the mark's tooltip.
function drawLabels(parent, marks, { width, height }, fixed = []) {
  const taken = [...fixed];
  const dots = marks.map(({ x, y, radius }) => ({ x, y, width: 1.6 * radius, height: 1.6 * radius }));
  for (const { x, y, radius, label, bearing } of marks.filter((mark) => mark.label)) {
    const size = { width: measureText(label) + 3, height: LABEL_HEIGHT };
    const tries = [2, 17, 32, 47].flatMap((gap) => [0, 1, -1, 2, -2, 3, -3, 4].map((turn) => {
      const angle = bearing + (turn * Math.PI) / 4;
      const [across, down] = [Math.cos(angle), Math.sin(angle)];
      const reach = Math.min((size.width / 2 + radius + gap) / Math.abs(across), (size.height / 2 + radius + gap) / Math.abs(down));
      return { x: x + across * reach, y: y + down * reach, gap, across, down, ...size };
    }));
    const fits = (box) => Math.abs(box.x - width / 2) < (width - box.width) / 2 && Math.abs(box.y - height / 2) < (height - box.height) / 2;
    const free = tries.filter((box) => fits(box) && !taken.some((other) => overlap(box, other)));
    const box = free.find((each) => !dots.some((dot) => overlap(each, dot))) ?? free[0];
    if (!box) continue;
    taken.push(box);
    if (box.gap > 2) {
      const [from, to] = [radius, radius + box.gap].map((reach) => `${x + box.across * reach} ${y + box.down * reach}`);
      draw(parent, "path", { d: `M${from}L${to}`, stroke: "#5b6876", "stroke-width": 0.7 });
    }
    draw(parent, "text", { x: box.x, y: box.y + 4, "text-anchor": "middle", class: "name" }, label);
  }
}
