// Talking to the server. Every address is relative, so it carries the token.

import { say } from "../../outputs/webmap/js/dom.js";

const STOPPED = "geoleaf review has stopped. Your work up to now is saved. Start it again to go on.";
let lastEdit = Promise.resolve();

export async function ask(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error(STOPPED);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Save a change after those before it, so that quick strokes and keys keep their order. */
export function edit(name, body) {
  const saved = lastEdit.then(() => ask(name, body));
  lastEdit = saved.catch(() => {});
  return saved.then(() => say(""));
}

export function address(name, values) {
  return `${name}?${new URLSearchParams(values)}`;
}

/** Wrap a question whose answer is slow, so that it is asked once at a time, and last of all anew. */
export function unhurried(work) {
  let isBusy = false;
  let isStale = false;
  return async () => {
    isStale = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isStale) {
        isStale = false;
        await work();
      }
    } finally {
      isBusy = false;
    }
  };
}
