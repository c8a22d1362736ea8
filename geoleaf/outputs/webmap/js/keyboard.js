// Keys. Every control is also a native one, which Tab reaches.

import { stepThrough } from "./detail.js";
import { byId } from "./dom.js";

export function setUpKeyboard(state) {
  const stepDate = (by) => state.trial.surveys[state.date + by] && state.set({ date: state.date + by });
  const actions = new Map([
    ["/", () => byId("search").select()],
    ["n", () => stepThrough(state, 1)],
    ["p", () => stepThrough(state, -1)],
    ["[", () => stepDate(-1)],
    ["]", () => stepDate(1)],
    [
      "c",
      () => state.hasView("classes") && state.set({ view: state.view === "classes" ? "values" : "classes" }),
    ],
    ["f", () => byId("fit").click()],
  ]);
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    // Some keyboards make brackets with AltGr, which arrives as Ctrl and Alt together.
    if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
    if (key === "Escape") {
      state.set(state.selected ? { selected: null } : { query: "" });
    } else if (actions.has(key) && !target.matches("input[type=search], select")) {
      event.preventDefault();
      actions.get(key)();
    }
  });
}
