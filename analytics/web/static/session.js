// What all pages share: the run's state, the chosen source, and the address.

import { call, inTurn } from "./calls.js";
import { say } from "./dom.js";

// It sends "state" whenever it has asked, then "rows" if the run grew and "edits" if it was changed.
export const session = Object.assign(new EventTarget(), { state: null });

export const refresh = inTurn(async () => {
  const [before, now] = [session.state, await call("state")];
  session.state = now;
  session.dispatchEvent(new Event("state"));
  for (const kind of ["rows", "edits"]) {
    if (before && before[`${kind}_version`] !== now[`${kind}_version`]) session.dispatchEvent(new Event(kind));
  }
});

// Makes a change, which the server saves at once.
export async function edit(name, values, verb = "Saved") {
  try {
    say(`${verb}: ${await call(name, values)}.`);
  } finally {
    await refresh();
  }
}

export function readAddress() {
  const [page, query] = location.hash.slice(1).split(/\?(.*)/);
  return { page: page || "watch", values: Object.fromEntries(new URLSearchParams(query)) };
}

export function toAddress(page, values) {
  const given = Object.entries({ source: readAddress().values.source, ...values }).filter(([, value]) => (value ?? "") !== "");
  return `#${page}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

// Keeps values in the address, for reloading and for sharing, without a step in the history.
export function remember(changes) {
  const { page, values } = readAddress();
  history.replaceState(null, "", toAddress(page, { ...values, ...changes }));
}

export function findSource(name = readAddress().values.source) {
  const { sources } = session.state;
  return sources.find((source) => source.name === name) ?? sources[0];
}
