// The legend, which also says what measured the plots.

import { byId, el, fill } from "./dom.js";
import { classInWords, formatBreak } from "./format.js";
import { swatch } from "./lists.js";

export function setUpLegend(state) {
  const { trial } = state;
  fill(byId("class-keys"), classKeys(trial));
  state.watch(["trait"], () => fill(byId("legend"), rampKey(state.trait), flagKeys(state)));
  state.watch(["date"], () => {
    const { survey } = state;
    fill(byId("provenance"), `${survey.model_line} ${trial.gist} ${survey.score_line}`);
    fill(byId("imagery-note"), survey.imagery_line);
  });
}

export function classKeys(trial, classes = trial.classes) {
  const key = ([name, colour]) => el("li", null, swatch(colour), classInWords(name));
  return el("ul.legend-keys", null, classes.map(key));
}

function rampKey(trait) {
  const unit = trait.unit && ` (${trait.unit.trim()})`;
  const steps = trait.colours.map((colour) => el("span", { style: { backgroundColor: colour } }));
  const breaks = trait.breaks.map((limit) => el("span", null, formatBreak(limit, trait)));
  return el(
    "div.ramp",
    { title: trait.meaning },
    el("strong", null, trait.label + unit),
    el("div.ramp-steps", null, steps),
    el("div.ramp-breaks", null, breaks),
  );
}

/** The marks that any date's map has, so that the legend stays still while the season plays. */
function flagKeys(state) {
  const { lost, flagged, unmeasured } = state.trial.colours;
  const readings = state.trial.surveys.map((survey) => state.readingOf(survey.plots));
  const uses = (kind, colour) => readings.some((reading) => reading[kind].includes(colour));
  const keys = [
    [uses("colours", lost), swatch(lost), "Little or no canopy"],
    [uses("hatches", lost), swatch("#fff", lost), "Canopy loss counted"],
    [uses("hatches", flagged), swatch("#fff", flagged), "Flagged"],
    [uses("colours", unmeasured), swatch(unmeasured), state.trait.no_value],
  ];
  const items = keys.map(([isOnMap, mark, label]) => isOnMap && el("li", null, mark, label));
  return el("ul.legend-keys", null, items);
}
