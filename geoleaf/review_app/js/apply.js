// Apply: score again with all the work so far, and list what changed.

import { button, el, section } from "../../outputs/webmap/js/dom.js";
import { counted, inSentence } from "../../outputs/webmap/js/format.js";
import { ask } from "./api.js";

const HELP = "Scores again with your scribbles, ratings and exclusions. The earlier result is kept.";
let changes = { kept: null };

export async function loadChanges(app) {
  const latest = await ask("changes");
  if (JSON.stringify(latest) === JSON.stringify(changes)) return;
  changes = latest;
  app.draw();
}

function progressBar({ progress }) {
  const measured = progress?.total > 1 ? { max: progress.total, value: progress.done } : {};
  return [el("progress", measured), el("p.note", null, progress?.stage)];
}

function changeRow(app, { survey: name, id, trait, before, after }) {
  const survey = app.surveyNamed(name);
  const row = [survey?.plots, survey?.pictures]
    .flatMap((list) => list?.rows ?? [])
    .find((each) => each.id === id);
  const when = app.overview.surveys.length > 1 && survey ? `, ${survey.label}` : "";
  const value = el("span.value", null, `${before || "none"} → ${after || "none"}`);
  return button("row", () => row && app.goToRow(row, name), `${id}${when}: ${inSentence(trait)}`, value);
}

function changeList(app) {
  const summary = `${counted(changes.count, changes.noun)} changed. The earlier result is in ${changes.kept}.`;
  const rows = !app.task.isBlind && changes.rows.map((row) => changeRow(app, row));
  return el("div", { id: "changes" }, el("p", null, summary), rows);
}

export function applyPanel(app) {
  const { job } = app;
  const start = button("chip.primary", () => app.save("apply", {}), "Apply");
  return section(
    "Score again",
    el("p.note", null, HELP),
    job.is_running ? progressBar(job) : start,
    job.error && el("p.banner.blocking", null, job.error),
    job.notices.length > 0 &&
      el(
        "details",
        { open: !app.task.isBlind },
        el("summary", null, counted(job.notices.length, "note")),
        job.notices.map((notice) => el("p.banner", null, notice)),
      ),
    !job.is_running && changes.kept && changeList(app),
  );
}
