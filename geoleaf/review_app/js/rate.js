// Rate: one plot at a time, with nothing on the screen that could sway the rating.

import { button, el, section } from "../../outputs/webmap/js/dom.js";
import { counted } from "../../outputs/webmap/js/format.js";
import { ask, edit, unhurried } from "./api.js";
import { choice } from "./app.js";
import { applyPanel, loadChanges } from "./apply.js";

const SCALES = ["1-9", "9-1", "0-5", "florida", "percent"];
const STOP = "Stop when more ratings no longer lower the error.";
const ownScale = el("input.field", { id: "scale", placeholder: "Or type one, such as 0-4, then Enter" });
const typed = el("input.field", {
  id: "rating",
  type: "number",
  step: "any",
  placeholder: "Rating, then Enter",
});
const skipped = new Map();
const errors = new Map();
let sheet = null;
let least = 0;
let isBusy = false;
let checkError = null;

function ofSurvey(map, app) {
  if (!map.has(app.survey.name)) map.set(app.survey.name, []);
  return map.get(app.survey.name);
}

function rowOf(app, id) {
  return (app.survey.plots ?? app.survey.pictures).rows.find((row) => row.id === id);
}

/** Show the next plot, or `again` the one that is named. */
async function advance(app, again) {
  const { survey } = app;
  if (survey.not_rated) return app.draw();
  const excluded = app.marks.exclusions
    .filter((mark) => mark.is_whole)
    .map((mark) => mark.plot || mark.image);
  const answer = await ask("to_rate", {
    survey: survey.name,
    passed: [...ofSurvey(skipped, app), ...excluded],
  });
  if (app.survey.name !== survey.name || app.task !== rate) return;
  const next = again ?? answer.next;
  if (next && answer.scale) await app.goToRow(rowOf(app, next));
  sheet = { ...answer, next, survey: survey.name };
  app.draw();
  checkError ??= unhurried(() => findError(app));
  checkError();
}

async function findError(app) {
  const known = ofSurvey(errors, app);
  const answer = await ask("rating_error", { survey: app.survey.name });
  const earlier = known.filter(({ n_plots }) => n_plots < (answer.error?.n_plots ?? 0));
  known.splice(0, known.length, ...earlier, ...(answer.error ? [answer.error] : []));
  least = answer.least;
  app.draw();
}

/** The sheet of an earlier visit or of another date lasts until the new one has come. */
function isOnScreen(app) {
  return sheet.survey === app.survey.name && (!sheet.next || rowOf(app, sheet.next).plot === app.place.plot);
}

/** A key that comes while the next plot is on its way is dropped, since that plot has not been seen. */
async function step(app, work) {
  if (isBusy || !sheet?.scale || !isOnScreen(app)) return;
  isBusy = true;
  try {
    await advance(app, await work());
  } finally {
    isBusy = false;
  }
}

function give(app, value) {
  return sheet?.next && step(app, () => edit("rate", { survey: app.survey.name, id: sheet.next, value }));
}

function skip(app) {
  return sheet?.next && step(app, () => void ofSurvey(skipped, app).push(sheet.next));
}

function takeBack(app) {
  const id = sheet?.rated.at(-1);
  return id && step(app, () => edit("rate", { survey: app.survey.name, id, value: null }).then(() => id));
}

/** The grades that single keys can give. On a scale from 1 to 10, the key 0 gives 10. */
function grades() {
  const { low, high } = sheet?.scale ?? {};
  const hasKeys = Number.isInteger(low) && low >= 0 && high <= 10 && high - low < 10;
  return hasKeys ? Array.from({ length: Math.floor(high - low) + 1 }, (_, k) => low + k) : [];
}

function scaleChooser(app) {
  const choose = (scale) => edit("choose_scale", { scale }).then(() => advance(app));
  const buttons = SCALES.map((scale) => button("chip", () => choose(scale), scale));
  ownScale.onkeydown = (event) => event.key === "Enter" && choose(ownScale.value);
  const help = el("p.note", null, "The healthy end comes first.");
  return section("Choose your scale", help, el("div.choices", null, buttons), ownScale);
}

function ratingBox(app) {
  const images = sheet.next ? rowOf(app, sheet.next).images : [];
  const views = images.map((image, k) =>
    choice(image === app.image, () => app.go({ image }), `View ${k + 1}`),
  );
  const keys = grades().map((grade) => button("chip", () => give(app, grade), `${grade}`));
  const chooseAgain = () => {
    sheet.scale = null;
    app.draw();
  };
  typed.onkeydown = (event) => {
    if (event.key !== "Enter" || Number.isNaN(typed.valueAsNumber)) return;
    give(app, typed.valueAsNumber);
    typed.value = "";
  };
  return section(
    `Rate from ${sheet.scale.text}`,
    el("p", { id: "rated-count" }, `${counted(sheet.rated.length, "rating")} saved.`),
    views.length > 1 && el("div.choices", null, views),
    sheet.next ? [el("div.choices", null, keys), typed] : el("p", null, "There are no more to rate."),
    el(
      "div.choices",
      null,
      button("chip", () => skip(app), "Skip", el("kbd", null, "S")),
      button("chip", () => takeBack(app), "Take back", el("kbd", null, "⌫")),
      sheet.rated.length === 0 && button("chip", chooseAgain, "Change the scale"),
    ),
  );
}

function errorList(app) {
  const known = ofSurvey(errors, app);
  const line = ({ n_plots, rmse }) => el("li", null, `${counted(n_plots, "rating")}: ±${rmse.toFixed(2)}`);
  const lines = known.slice(-8).reverse().map(line);
  const note = known.length
    ? `Giving every plot the mean rating would miss by ±${known.at(-1).mean_rmse.toFixed(2)}. ${STOP}`
    : least > 0 && `It is known once ${least} plots with a full canopy are rated.`;
  return section("The calibration's error", el("ul", { id: "errors" }, lines), el("p.note", null, note));
}

export const rate = {
  name: "Rate",
  isBlind: true,
  enter: async (app) => {
    sheet = null;
    await advance(app);
    await loadChanges(app);
  },
  changed: loadChanges,
  panel(app) {
    if (app.survey.not_rated) return el("p.banner", null, app.survey.not_rated);
    if (sheet?.survey !== app.survey.name) return null;
    const note = app.survey.rating_note && el("p.banner", null, app.survey.rating_note);
    return [note, sheet.scale ? [ratingBox(app), errorList(app), applyPanel(app)] : scaleChooser(app)];
  },
  onKey(app, event) {
    if (event.ctrlKey || event.metaKey || event.repeat) return;
    const grade = grades().find((each) => `${each % 10}` === event.key);
    if (grade !== undefined) give(app, grade);
    else if (event.key === "s") skip(app);
    else if (event.key === "Backspace") takeBack(app);
    else if (/^\d$/.test(event.key) && grades().length === 0) typed.focus();
  },
};
