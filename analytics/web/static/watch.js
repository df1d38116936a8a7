// The recording with its overlay, in step with the floor plan, the timeline and the side panel.

import { call } from "./calls.js";
import { draw, drawPlan } from "./charts.js";
import { listenForKeys, makeHelp } from "./keys.js";
import { button, capitalise, choice, fill, make } from "./dom.js";
import { makeInspector } from "./inspector.js";
import { Lanes } from "./lanes.js";
import { makeCorrections, makeQueue } from "./review.js";
import { Player, SPEEDS } from "./player.js";
import { drawOnPlan, drawOverlay } from "./scene.js";
import { edit, findSource, readAddress, remember, session } from "./session.js";
import { formatPrecisely } from "./table.js";

const REMEMBER_EVERY_MS = 500; // browsers refuse an address that changes much more often

export async function showWatch(root, signal) {
  const source = findSource();
  const overview = await call("overview", { source: source.name });
  if (signal.aborted) return;
  if (overview.is_empty) {
    fill(root, make("p.empty", source.finished ? "This source has no frames." : "This source has no frames yet. They show here as they come."));
    return session.addEventListener("rows", () => showWatch(root, signal), { signal, once: true });
  }
  await new Watch(source, overview, signal).open(root);
}

// It sends "choice" when the chosen people or the marked range change, and "editing" before an edit.
class Watch extends EventTarget {
  chosen = new Map(); // each person as last seen, by id
  range = { from: null, to: null };
  #floors = new Map(); // by calibration
  #plan = null;

  constructor(source, overview, signal) {
    super();
    Object.assign(this, { source, overview, signal, player: new Player(source.name, signal) });
    this.lanes = new Lanes(this);
  }

  async open(root) {
    const [{ player, lanes, signal, source }, { values }] = [this, readAddress()];
    player.camera = source.cameras.includes(values.camera) ? values.camera : source.cameras[0] ?? null;
    player.follows = !source.finished;
    this.#build(root, values.panel);
    player.addEventListener("moment", () => this.#showMoment());
    session.addEventListener("edits", () => player.seek(player.time).finally(lanes.reload), { signal });
    session.addEventListener("rows", () => this.#grow(), { signal });
    addEventListener("resize", () => this.#drawAgain(), { signal });
    listenForKeys(this);
    lanes.drawStrip();
    const isAtLiveEnd = values.t === undefined && source.is_live;
    await player.seek(isAtLiveEnd ? this.overview.end : Number(values.t) || 0);
    if (isAtLiveEnd && player.follows) player.play();
    const named = [values.a, values.b].filter(Boolean);
    const ids = values.chosen?.split(",").map(Number) ?? [];
    this.chooseWhere((p) => ids.includes(p.id) || named.includes(p.name || `track ${p.id}`) || p.group_id === Number(values.group));
    await lanes.loaded;
    if (!signal.aborted) call("prepare_edits", { source: source.name });
  }

  #build(root, panel) {
    const { player, source } = this;
    const point = (event) => {
      const id = event.target.closest("[data-id]")?.dataset.id;
      if (id === undefined) this.chooseWhere(() => false);
      else this.toggle(player.moment.people.find((person) => person.id === Number(id)), event.shiftKey || event.ctrlKey || event.metaKey);
    };
    this.canvas = make("canvas", { role: "img", ariaLabel: "The recording" });
    // While it plays, a mark is replaced between the press and the release, so there is no click.
    this.screen = make("div.screen", { onpointerdown: point }, this.canvas);
    if (!source.has_pictures && !source.cameras.length) this.screen.append(make("p.hint", "No pictures are kept of this source."));
    this.overlay = draw(this.screen, "svg", { "aria-hidden": true });
    [this.planHolder, this.notices] = [make("div.plan", { onpointerdown: point }), make("div.stack")];
    [this.clock, this.where, this.help] = [make("output", { ariaLive: "off" }), make("span.hint.grow"), makeHelp()];
    const play = button("Play", () => this.togglePlaying(), { className: "primary" });
    player.addEventListener("play", () => (play.textContent = player.isPlaying ? "Pause" : "Play"));
    this.speeds = choice(SPEEDS.map((speed) => [speed, `${speed}×`]), 1, { ariaLabel: "Speed", onchange: () => (player.speed = Number(this.speeds.value)) });
    const cameras = source.cameras.length > 0 && choice(source.cameras.map((name) => [name, name]), player.camera, { ariaLabel: "Camera" });
    if (cameras) {
      cameras.onchange = () => {
        remember({ camera: (player.camera = cameras.value) });
        player.seek(player.time);
      };
    }
    const steps = [["‹", "Previous frame", -1], ["›", "Next frame", 1]].map(([text, title, by]) => button(text, () => player.step(by), { title, ariaLabel: title }));
    const hasPictures = source.has_pictures || Boolean(cameras);
    this.marks = button("Hide marks", () => (this.marks.textContent = this.screen.classList.toggle("bare") ? "Show marks" : "Hide marks"));
    const controls = make("div.row.controls", play, steps, this.speeds, cameras, this.clock, this.where,
      hasPictures && this.marks, button("Keys", () => this.help.showModal(), { className: "keys" }));
    // Without pictures the plan says more than the boxes do, and takes their place.
    const plan = make(hasPictures ? "div.card.aside" : "div.card.stage", this.planHolder, make("p.hint", "Figures point where the body faces, lines where the head does. Squares are seated."));
    const [stage, aside] = hasPictures ? [this.screen, plan] : [plan, source.picture_size && make("div.aside", this.screen)];
    const left = make("div.stack", this.notices, stage, make("div.card.stack", this.lanes.overview, controls), this.lanes.element);
    const right = make("div.stack", aside, this.#buildPanel(panel));
    fill(root, make("div.columns.watch", left, right), this.help);
  }

  #buildPanel(opened) {
    const inspector = makeInspector(this);
    const panels = { correct: ["Correct", inspector], queue: ["Review", makeQueue(this)], list: ["History", makeCorrections(this)] };
    const [tabs, body] = [make("div.tabs"), make("div.stack")];
    this.openPanel = (name) => {
      fill(tabs, Object.entries(panels).map(([own, [title]]) => button(title, () => this.openPanel(own), { ariaPressed: own === name })));
      fill(body, panels[name][1], name === "queue" && inspector);
      panels[name][1].dispatchEvent(new Event("open"));
      remember({ panel: name === "correct" ? null : name });
    };
    this.openPanel(Object.hasOwn(panels, opened) ? opened : "correct");
    return make("section.card.stack", tabs, body);
  }

  edit(name, values) {
    this.dispatchEvent(new Event("editing"));
    return edit(name, values);
  }

  togglePlaying() {
    return this.player.isPlaying ? this.player.pause() : this.player.play();
  }

  toggle(person, adds) {
    const wasChosen = this.chosen.has(person.id) && (adds || this.chosen.size === 1);
    if (!adds) this.chosen.clear();
    if (wasChosen) this.chosen.delete(person.id);
    else this.chosen.set(person.id, person);
    this.#showChoice();
  }

  // Among those in view.
  chooseWhere(isChosen, adds = false) {
    if (!adds) this.chosen.clear();
    for (const person of this.player.moment?.people.filter(isChosen) ?? []) this.chosen.set(person.id, person);
    this.#showChoice();
  }

  // Marks "from" or "to" at this frame, or with neither clears both.
  mark(end) {
    const { time } = this.player;
    const { from, to } = end ? { ...this.range, [end]: time } : {};
    const isReversed = (from ?? -Infinity) >= (to ?? Infinity);
    this.range = { from: null, to: null, ...(end && (isReversed ? { [end]: time } : { from, to })) };
    this.#showChoice();
  }

  formatTime(time) {
    return this.overview.is_timed ? formatPrecisely(time, 2) : `frame ${Math.round(time)}`;
  }

  #showChoice() {
    if (this.signal.aborted) return;
    remember({ chosen: [...this.chosen.keys()].join(","), a: null, b: null, group: null });
    this.#drawPeople();
    this.lanes.draw();
    this.dispatchEvent(new Event("choice"));
  }

  #showMoment() {
    const { moment, picture } = this.player;
    for (const person of moment.people) if (this.chosen.has(person.id)) this.chosen.set(person.id, person);
    if (picture && this.canvas.width !== picture.width) Object.assign(this.canvas, { width: picture.width, height: picture.height });
    if (picture) this.canvas.getContext("2d").drawImage(picture, 0, 0);
    this.canvas.hidden = !picture;
    if (moment.size) this.screen.style.setProperty("--aspect", moment.size.join("/"));
    this.#drawPeople();
    const zone = this.source.time_zone ?? undefined;
    const clock = moment.clock_s !== null && new Date(1000 * moment.clock_s).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long", timeZone: zone });
    this.clock.value = this.formatTime(moment.time_s);
    this.where.textContent = [clock, `frame ${moment.frame}`, moment.file].filter(Boolean).join(" · ");
    this.screen.dataset.frame = this.planHolder.dataset.frame = moment.frame;
    const notes = [...findSource().notes, moment.problem, moment.is_dropped && "This time is left out by a correction."].filter(Boolean).map(capitalise);
    if (this.notices.textContent !== notes.join("")) fill(this.notices, notes.map((note) => make("p.notice", note)));
    this.notices.hidden = !notes.length;
    this.lanes.follow();
    this.#rememberTime();
  }

  #rememberTime() {
    const save = () => this.signal.aborted || remember({ t: +this.player.time.toFixed(4) });
    if (this.remembering) return;
    save();
    this.remembering = setTimeout(() => {
      this.remembering = null;
      save();
    }, REMEMBER_EVERY_MS);
  }

  #drawPeople() {
    const { moment } = this.player;
    if (!moment || !this.planHolder.clientWidth) return;
    if (moment.size && this.screen.isConnected) drawOverlay(this.overlay, moment, this.chosen);
    else this.overlay.replaceChildren();
    const id = moment.calibration_id;
    if (!this.#floors.has(id)) {
      this.#floors.set(id, null);
      this.#loadFloor(id);
    }
    const floor = this.#floors.get(id);
    if (floor && this.#plan?.floor !== floor) this.#plan = { ...drawPlan(this.planHolder, floor, "The floor from above"), floor };
    if (this.#plan) drawOnPlan(this.#plan, floor ? moment.people : [], this.chosen);
  }

  async #loadFloor(id) {
    this.#floors.set(id, await call("floor", { source: this.source.name, calibration_id: id }));
    this.#drawPeople();
  }

  #drawAgain() {
    this.#plan = null;
    this.#drawPeople();
    this.lanes.draw();
  }

  async #grow() {
    const [{ player }, oldEnd] = [this, this.overview.end];
    this.overview = await call("overview", { source: this.source.name });
    player.follows = !findSource().finished;
    this.lanes.grow(oldEnd);
    if (!player.isPlaying) await player.seek(player.time);
    await this.#loadFloor(player.moment.calibration_id);
  }
}
