// Draws each source's section, and again whenever the page's width changes.

function showSource(section, data) {
  unpackReplay(data.replay);
  const find = (selector) => section.querySelector(selector);
  // It opens on the moment with most people in groups.
  const busiest = data.occupancy.rows.reduce((best, row) => (row[3] + row[2] / 100 > best[3] + best[2] / 100 ? row : best), [data.start, 0, 0, 0]);
  let [time, width, views, marked] = [busiest[0] + busiest[1] / 2, null, [], null];
  const seek = connectControls(find(".replay"), data, (now) => {
    time = now;
    for (const show of views) show(time, marked);
  });
  const visit = (when, episode) => {
    marked = episode || null;
    seek(when);
    find(".replay").scrollIntoView({ behavior: "smooth", block: "nearest" });
  };
  const drawAll = () => {
    // A hidden page has no room to draw in.
    if (section.clientWidth === width || section.clientWidth < 200) return;
    width = section.clientWidth;
    views = [drawTimeline(section, data, visit), startReplay(section, data)];
    drawNetwork(find(".network"), data.network);
    drawCoverage(find(".strip"), data);
    if (find(".sizes")) {
      drawSizes(find(".sizes"), data.sizes);
      drawDurations(find(".durations"), data.durations);
    }
    seek(time);
  };
  drawAll();
  addEventListener("resize", drawAll);
  for (const link of section.querySelectorAll("[data-time]")) {
    // The first sample that is sure to lie within the episode.
    link.addEventListener("click", () => visit(Number(link.dataset.time) + data.replay.step, Number(link.dataset.episode)));
  }
}

for (const stored of document.querySelectorAll(".source > script")) {
  showSource(stored.parentElement, JSON.parse(stored.textContent));
}
