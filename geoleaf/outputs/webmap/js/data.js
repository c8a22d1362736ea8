// The page's data, as payload.py wrote it, in the forms that the other modules use.

import { byId } from "./dom.js";
import { Shapes } from "./geometry.js";
import { Lesions } from "./lesions.js";

/** Values and flags by row. An unknown value is NaN, so that it can never pass for 0. */
class Table {
  constructor(raw, ids) {
    this.ids = ids;
    this.flags = raw.flags.map((flags) => flags.split(";").filter(Boolean));
    this.columns = new Map(
      raw.values.map(([name, values]) => [name, Float64Array.from(values, (value) => value ?? Number.NaN)]),
    );
  }

  value(column, row) {
    return this.columns.get(column)?.[row] ?? Number.NaN;
  }

  wasSeen(row) {
    const signs = ["plant_frac", "severity_pct", "lesion_count", "gsd_mm"];
    return signs.some((column) => !Number.isNaN(this.value(column, row)));
  }
}

export function readTrial() {
  const raw = JSON.parse(byId("data").textContent);
  const fields = new Map(raw.fields);
  return {
    ...raw,
    fields,
    flags: new Map(raw.flags),
    genotypes: fields.get(raw.genotype_column) ?? null,
    season: raw.season && new Table(raw.season, raw.ids),
    surveys: raw.surveys.map((survey) => readSurvey(survey, raw)),
  };
}

function readSurvey(survey, trial) {
  const placed = (raw, { ids, short_ids: shortIds }, subject) => {
    const crops = survey.crops.filter((crop) => crop.subject === subject);
    return Object.assign(new Table(raw, ids), {
      shapes: new Shapes(raw, trial.steps_per_m),
      crops: new Map(crops.map((crop) => [crop.name, crop])),
      shortIds: shortIds ?? ids,
      // These are of images: the plots that each shows, its own date, and the file of its overlay.
      plots: raw.plots,
      dates: raw.dates,
      overlays: raw.overlays,
    });
  };
  return {
    ...survey,
    plots: placed(survey.plots, trial, trial.rows_are_images ? "image" : "plot"),
    images: survey.images && placed(survey.images, survey.images, "image"),
    lesions: survey.lesions && new Lesions(survey.lesions, trial.steps_per_m),
  };
}

/** The plots of the same genotype, this one among them. */
export function replicatesOf(trial, row) {
  const genotype = trial.genotypes?.[row];
  return genotype ? rowsWhere(trial.genotypes, (each) => each === genotype) : [row];
}

export function rowsWhere(values, test) {
  const rows = [];
  for (let row = 0; row < values.length; row++) {
    if (test(values[row], row)) rows.push(row);
  }
  return rows;
}
