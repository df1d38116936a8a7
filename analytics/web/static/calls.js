// Calls to the server. What the user can mend is thrown as a Problem, and shown if nobody catches it.

import { saveFile, say } from "./dom.js";

export class Problem extends Error {}
export const STOPPED = "The server is not answering. All that was saved is kept: start it again, and open the address that it prints.";

async function post(name, values) {
  const response = await fetch(`call/${name}`, { method: "POST", body: JSON.stringify(values) }).catch(() => null);
  if (!response || response.status === 403) throw new Problem(STOPPED);
  if (response.status === 500) throw new Problem("That failed. The terminal says why.");
  if (!response.ok) throw new Problem(await response.text());
  return response;
}

async function unwrap(response) {
  const { problem, result } = await response.json().catch(() => ({ problem: STOPPED }));
  if (problem) throw new Problem(problem);
  return result;
}

export const call = async (name, values = {}) => unwrap(await post(name, values));

export async function download(name, values) {
  const response = await post(name, values);
  const file = response.headers.get("content-disposition")?.match(/filename="(.*)"/)[1];
  return file ? saveFile(file, await response.blob()) : unwrap(response);
}

// Makes `work` run one at a time. Calls made meanwhile become one more, after it.
export function inTurn(work) {
  let [running, isWanted] = [null, false];
  const loop = async () => {
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isWanted = true;
    return (running ??= Promise.resolve().then(loop));
  };
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  say(event.reason.message, true);
});
