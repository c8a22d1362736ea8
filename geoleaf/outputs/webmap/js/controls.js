// The switches and sliders, and which page the panel shows.

import { byId, el, fill } from "./dom.js";
import { capitalised, counted, formatDate, formatDates } from "./format.js";

const PLAY_STEP_MS = 1100;

export function setUpHeading(state) {
  const { trial } = state;
  byId("simulated").hidden = !trial.simulated;
  state.watch(["date"], () => {
    const size = `${counted(trial.ids.length, trial.noun)}${trial.thinning_note && " shown"}`;
    const facts = [
      formatDates(state.survey.date, state.survey.last_date),
      size,
      trial.is_diagram && "diagram, not to scale",
    ];
    byId("subtitle").textContent = facts.filter(Boolean).join(" · ");
  });
}

export function setUpTraitSwitch(state) {
  const { traits } = state.trial;
  const choice = fill(byId("trait"), ...traits.map((trait) => el("option", null, trait.label)));
  choice.onchange = () => state.set({ trait: traits[choice.selectedIndex] });
  state.watch(["trait"], () => {
    choice.selectedIndex = traits.indexOf(state.trait);
  });
}

export function setUpViews(state) {
  const radios = [...byId("views").querySelectorAll("input")];
  const fade = byId("fade");
  for (const radio of radios) radio.onchange = () => state.set({ view: radio.value });
  fade.oninput = () => document.body.style.setProperty("--class-opacity", fade.value / 100);
  fade.oninput();
  state.watch(["date"], () => {
    const { backdrop } = state.survey;
    byId("views").hidden = !backdrop;
    document.body.classList.toggle("has-imagery", Boolean(backdrop));
    radios.at(-1).parentElement.hidden = !state.hasView("classes");
    byId("fade-control").hidden = !state.hasView("classes");
  });
  state.watch(["view"], () => {
    document.body.dataset.view = state.view;
    for (const radio of radios) radio.checked = radio.value === state.view;
  });
}

export function setUpLayerSwitches(map, basemap, state) {
  const images = byId("images-switch");
  images.querySelector("span").textContent = `${capitalised(state.trial.image_noun)}s`;
  images.onchange = ({ target }) => state.set({ showsImages: target.checked });
  state.watch(["date"], () => {
    images.hidden = !(state.survey.images?.shapes.located.length > 0);
  });
  byId("basemap-switch").hidden = !basemap;
  byId("basemap-switch").onchange = ({ target }) => (target.checked ? basemap.addTo(map) : basemap.remove());
}

export function setUpDates(state) {
  const last = state.trial.surveys.length - 1;
  const slider = Object.assign(byId("date"), { max: last });
  let timer = null;
  const play = (isOn) => {
    clearInterval(timer);
    timer = isOn ? setInterval(advance, PLAY_STEP_MS) : null;
    byId("play").setAttribute("aria-pressed", isOn);
  };
  const advance = () => {
    state.set({ date: (state.date + 1) % (last + 1) });
    if (state.date === last) play(false);
  };
  byId("dates").hidden = last === 0;
  byId("play").onclick = () => {
    play(timer === null);
    if (timer !== null) advance();
  };
  slider.oninput = () => {
    play(false);
    state.set({ date: slider.valueAsNumber });
  };
  state.watch(["date"], () => {
    slider.value = state.date;
    slider.setAttribute("aria-valuetext", formatDate(state.survey.date));
    byId("date-shown").textContent = formatDate(state.survey.date);
  });
}

/** Concerns head every page of the panel. A plot's page leaves out those that are about other plots. */
export function setUpConcerns(state) {
  state.watch(["selected"], () => {
    const { selected, trial } = state;
    const plot = selected && !selected.isImage && trial.ids[selected.row];
    for (const [place, banner] of [...byId("concerns").children].entries()) {
      const plots = trial.concern_plots[place];
      banner.hidden = Boolean(plot) && plots.length > 0 && !plots.includes(plot);
    }
  });
}

export function setUpPanel(state) {
  const handle = byId("handle");
  const pages = byId("pages");
  const scrolled = { summary: 0, results: 0, detail: 0 };
  let shown = "summary";
  const enlarge = (isTall) =>
    handle.setAttribute("aria-expanded", document.body.classList.toggle("is-panel-tall", isTall));
  handle.onclick = () => enlarge(undefined);
  // A phone shows only the headlines of these until the panel is tall.
  for (const id of ["answers", "concerns"]) byId(id).onclick = () => enlarge(true);
  state.watch(["selected", "query"], () => {
    // The control that had the focus is about to be hidden or replaced.
    const hadFocus = pages.contains(document.activeElement) || document.activeElement === document.body;
    if (shown === "summary") scrolled.summary = pages.scrollTop;
    shown = state.selected ? "detail" : state.query ? "results" : "summary";
    for (const name of Object.keys(scrolled)) byId(name).hidden = name !== shown;
    document.body.dataset.page = shown;
    pages.scrollTop = scrolled[shown];
    if (hadFocus && state.selected) byId("detail").focus({ preventScroll: true });
  });
}
