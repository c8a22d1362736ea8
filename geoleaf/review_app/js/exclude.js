// Exclude: leave out a plot, a picture or a painted area, with a reason.

import { button, el, section } from "../../outputs/webmap/js/dom.js";
import { choice } from "./app.js";
import { applyPanel, loadChanges } from "./apply.js";
import { worstFirst } from "./look.js";

const reason = el("input.field", {
  id: "reason",
  maxLength: 200,
  placeholder: "Reason, such as wheel track",
});
const onAllDates = el("input", { type: "checkbox" });
let isPainting = false;

function controls(app) {
  const { survey, image } = app;
  const { plot } = app.place;
  const leaveOut = (what) => () =>
    app.save("exclude_whole", { ...what, reason: reason.value, on_all_dates: onAllDates.checked });
  const toggle = () => {
    isPainting = !isPainting;
    app.draw();
  };
  const hasPlot = survey.plots?.rows.some((row) => row.id === plot);
  return section(
    "Leave out",
    reason,
    hasPlot ? button("chip", leaveOut({ plot }), `Leave out plot ${plot}`) : null,
    hasPlot && app.overview.surveys.length > 1 && el("label.choices", null, onAllDates, "on every date"),
    !hasPlot && !survey.pictures && el("p.note", null, "Click a plot to leave it out whole."),
    survey.pictures && image && button("chip", leaveOut({ image }), "Leave out this picture"),
    choice(isPainting, toggle, "Paint an area"),
    isPainting && app.brush.sizeControl,
  );
}

function entry(app, { id, plot, image, is_whole, reason }) {
  const what = plot ? `Plot ${plot}` : is_whole ? image : `An area of ${image || "the field"}`;
  const putBack = button("chip.value", () => app.save("remove", { layer: "exclusions", id }), "Put back");
  return el("p.row.exclusion", null, `${what}: ${reason}`, putBack);
}

export const exclude = {
  name: "Exclude",
  enter: loadChanges,
  changed: loadChanges,
  panel(app) {
    const entries = app.marks.exclusions.map((each) => entry(app, each));
    return [controls(app), section("Left out", entries), applyPanel(app), worstFirst(app)];
  },
  brush: (app) =>
    isPainting && {
      colour: "#ff4fd8",
      save: (stroke) => app.save("exclude_area", { ...stroke, reason: reason.value }),
    },
};
