// What the viewer has chosen. Controls change it through `set`, and views follow it through `watch`.

import { findMatches } from "./matching.js";
import { Reading } from "./reading.js";

export class State {
  #watchers = [];
  #readings = [];
  #matches = null;

  constructor(trial) {
    this.trial = trial;
    Object.assign(this, firstChoices(trial));
  }

  get survey() {
    return this.trial.surveys[this.date];
  }

  get reading() {
    return this.readingOf(this.survey.plots);
  }

  get picked() {
    return this.reading.picked(this.threshold);
  }

  /** The reading of the plots or of the images, whichever the selection is one of. */
  get selectedReading() {
    return this.selected?.isImage ? this.imageReading : this.reading;
  }

  /** What the search finds, column by column. */
  get matches() {
    this.#matches ??= findMatches(this.trial, this.survey, this.query);
    return this.#matches;
  }

  /** The rows of the plots, or of the images, that the search lights up; or null. */
  found(isImage = false) {
    const [match] = this.matches;
    return match?.isImage === isImage ? match.rows : null;
  }

  /** The trait that is compared between dates: the chosen one, unless that already spans dates. */
  get followed() {
    return this.trait.whole_season || this.trait.column === "change" ? this.trial.traits[0] : this.trait;
  }

  /** Images have no traits of the season, so they fall back on the first trait that they do have. */
  get imageReading() {
    const { images } = this.survey;
    const own = [this.trait, ...this.trial.traits].find((trait) => images.columns.has(trait.column));
    return this.readingOf(images, own);
  }

  /** A model that gives boxes has no class map. */
  hasView(view) {
    const { backdrop } = this.survey;
    return view === "values" || Boolean(backdrop?.tiles.some((tile) => tile[view]));
  }

  readingOf(table, trait = this.trait) {
    let reading = this.#readings.find((each) => each.table === table && each.trait === trait);
    if (!reading) {
      reading = new Reading(this.trial, table, trait);
      this.#readings.push(reading);
    }
    return reading;
  }

  set(changes) {
    const implied = {};
    if ("trait" in changes) {
      this.#readings = [];
      implied.threshold = defaultThreshold(changes.trait);
    }
    // Each date has its own images and lesions.
    if ("date" in changes && this.selected?.isImage) implied.selected = null;
    else if ("date" in changes && this.selected) this.selected.lesion = -1;
    if ("date" in changes || "query" in changes) this.#matches = null;
    const all = { ...implied, ...changes };
    Object.assign(this, all);
    if (!this.hasView(this.view)) {
      this.view = "values";
      all.view = this.view;
    }
    for (const { keys, update } of this.#watchers) {
      if (keys.some((key) => key in all)) update();
    }
  }

  /** Call `update` now, and whenever one of these properties is set. */
  watch(keys, update) {
    this.#watchers.push({ keys, update });
    update();
  }
}

/** The choices that a map opens with. */
export function firstChoices(trial) {
  return {
    /** A position in `trial.surveys`. */
    date: trial.surveys.length - 1,
    trait: trial.traits[0],
    threshold: defaultThreshold(trial.traits[0]),
    marksPicked: false,
    /** "values", "imagery" or "classes". */
    view: "values",
    showsImages: true,
    showsLesions: true,
    /** The text in the search box. */
    query: "",
    /** `{ row, isImage }`, with the `lesion` that was tapped if any; or null. */
    selected: null,
  };
}

/** Where the three worst colours begin. */
export function defaultThreshold(trait) {
  return trait.breaks.at(trait.high_is_bad ? -4 : 3);
}
