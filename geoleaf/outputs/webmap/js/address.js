// The viewer's choices in the page's address, so that Back closes a plot and a view can be shared.

import { defaultThreshold, firstChoices } from "./state.js";

const KEPT_CHOICES = ["trait", "date", "threshold", "marksPicked", "view", "query", "selected"];

export function setUpAddress(state) {
  // A map in a frame, as in a notebook, has no address to share, and must leave its host's Back alone.
  if (window !== window.top) return;
  let page = pageOf(state);
  let isHeld = false;
  const write = () => {
    if (isHeld) return;
    const url = Object.assign(new URL(location.href), { hash: addressOf(state) });
    if (pageOf(state) === page) history.replaceState(null, "", url);
    else history.pushState(null, "", url);
    page = pageOf(state);
  };
  const read = () => {
    isHeld = true;
    state.set(choicesIn(location.hash, state.trial));
    page = pageOf(state);
    isHeld = false;
  };
  if (location.hash) read();
  state.watch(KEPT_CHOICES, write);
  window.addEventListener("popstate", read);
  // Browsers limit how often the address may change, so a slider's value is written when it is let go.
  for (const slider of document.querySelectorAll("input[type=range]")) {
    for (const type of ["pointerdown", "pointerup", "pointercancel", "change"]) {
      slider.addEventListener(type, () => {
        isHeld = type === "pointerdown";
        write();
      });
    }
  }
}

/** Going from the summary to a plot, or from a plot to a photo, is a step that Back undoes. */
function pageOf({ selected, trial }) {
  if (!selected) return "summary";
  return selected.isImage || trial.rows_are_images ? "image" : "plot";
}

/** The choices that differ from those the map opens with. */
function addressOf(state) {
  const { selected, survey, threshold, trait, trial } = state;
  const first = firstChoices(trial);
  const entries = {
    trait: trait !== first.trait && trait.column,
    date: state.date !== first.date && survey.date,
    threshold: threshold !== defaultThreshold(trait) && String(threshold),
    marks: state.marksPicked && "on",
    view: state.view !== first.view && state.view,
    search: state.query,
    [pageOf(state)]: selected && state.selectedReading.table.ids[selected.row],
  };
  return new URLSearchParams(Object.entries(entries).filter(([, value]) => value)).toString();
}

/** What an address asks for. Anything that this map lacks is left as the map opens. */
function choicesIn(hash, trial) {
  const asked = new URLSearchParams(hash.slice(1));
  const first = firstChoices(trial);
  const trait = trial.traits.find(({ column }) => column === asked.get("trait")) ?? first.trait;
  const survey = trial.surveys.find(({ date }) => date === asked.get("date")) ?? trial.surveys[first.date];
  const threshold = Number.parseFloat(asked.get("threshold"));
  const isInRange = threshold >= trait.breaks[0] && threshold <= trait.breaks.at(-1);
  const subjects = [
    { row: trial.ids.indexOf(asked.get(trial.rows_are_images ? "image" : "plot")), isImage: false },
    { row: survey.images?.ids.indexOf(asked.get("image")), isImage: true },
  ];
  return {
    trait,
    date: trial.surveys.indexOf(survey),
    threshold: isInRange ? threshold : defaultThreshold(trait),
    marksPicked: asked.has("marks"),
    view: ["imagery", "classes"].find((view) => view === asked.get("view")) ?? first.view,
    query: asked.get("search") ?? first.query,
    selected: subjects.find(({ row }) => row >= 0) ?? null,
  };
}
