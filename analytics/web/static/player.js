// Plays by asking for the frame that is due. A slow computer then skips frames, and keeps time.

import { call, inTurn } from "./calls.js";

export const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16, 60];
const AHEAD_S = 1.5; // of playing, for which the server makes rows ready
const LONGEST_WAIT_S = 2; // for the next frame: time that was not observed is jumped

// It sends "moment" after each frame, and "play" when it starts or stops.
export class Player extends EventTarget {
  moment = null;
  picture = null;
  speed = 1;
  isPlaying = false;
  camera = null;
  follows = false; // a run that still grows is waited for at its end
  #wanted = 0;
  #steps = Promise.resolve(); // each starts from the frame that the last one gave
  #turn = 0; // rises when what was asked for before no longer counts

  constructor(source, signal) {
    super();
    this.source = source;
    this.signal = signal;
  }

  get time() {
    return this.#wanted;
  }

  // While a slider is dragged, each answer is shown although a later one is wanted.
  #catchUp = inTurn(async () => {
    const [turn, loaded] = [this.#turn, await this.#load(this.#wanted)];
    this.#show(loaded, turn === this.#turn);
  });

  async seek(time) {
    this.#wanted = time;
    const turn = ++this.#turn;
    await this.#catchUp();
    if (this.isPlaying && turn === this.#turn) this.#run();
  }

  step(direction) {
    this.pause();
    const next = () => this.moment?.[direction > 0 ? "next_s" : "previous_s"];
    const take = () => (next() ?? null) !== null && this.seek(next());
    return (this.#steps = this.#steps.then(take, take));
  }

  play() {
    this.#setPlaying(true);
    return this.seek(this.moment?.next_s === null && !this.follows ? 0 : this.#wanted);
  }

  pause() {
    if (this.isPlaying) this.#turn++;
    this.#setPlaying(false);
  }

  #setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    this.dispatchEvent(new Event("play"));
  }

  async #run() {
    const turn = this.#turn;
    const isCurrent = () => turn === this.#turn && !this.signal.aborted;
    const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    let [due, then] = [this.moment?.time_s ?? 0, performance.now()];
    const readClock = () => {
      const now = performance.now();
      [due, then] = [due + (Math.min(now - then, 1000 * LONGEST_WAIT_S) / 1000) * this.speed, now];
      return due;
    };
    try {
      while (isCurrent()) {
        const next = this.moment?.next_s ?? null;
        if (next === null && !this.follows) return this.pause();
        if (next === null) await sleep(1);
        const at = next === null ? this.#wanted : Math.max(next, readClock());
        const loaded = await this.#load(at, at + AHEAD_S * this.speed);
        const waitS = ((loaded.moment?.time_s ?? 0) - readClock()) / this.speed;
        if (waitS > LONGEST_WAIT_S || next === null) due = loaded.moment?.time_s ?? 0;
        else if (waitS > 0) await sleep(waitS);
        if (isCurrent()) this.#show(loaded, true);
      }
    } catch (error) {
      this.pause();
      throw error;
    }
  }

  async #load(at, ahead = null) {
    const moment = await call("moment", { source: this.source, at, ahead, camera: this.camera });
    const picture = moment?.picture ? Object.assign(new Image(), { src: moment.picture }) : null;
    await picture?.decode();
    return { moment, picture };
  }

  #show({ moment, picture }, isWanted) {
    if (!moment || this.signal.aborted) return;
    Object.assign(this, { moment, picture });
    if (isWanted) this.#wanted = moment.time_s;
    this.dispatchEvent(new Event("moment"));
  }
}
