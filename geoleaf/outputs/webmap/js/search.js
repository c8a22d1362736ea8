// The search box, and the panel's page of results.

import { extentOfPlots, showBox } from "./camera.js";
import { button, byId, el, fill, section } from "./dom.js";
import { capitalised, counted } from "./format.js";
import { rowList } from "./lists.js";

const FIRST_RESULTS = 30;
const OTHER_RESULTS = 3;

export function setUpSearch(map, state) {
  const { trial } = state;
  const box = byId("search");
  const purpose = `Find a ${trial.noun}${trial.genotypes ? " or genotype" : ""}`;
  box.placeholder = window.innerWidth < 820 ? "Search" : purpose;
  box.setAttribute("aria-label", purpose);
  box.oninput = () => state.set({ query: box.value.trim(), selected: null });
  box.onkeydown = ({ key }) => {
    if (key !== "Enter" || state.matches.length === 0) return;
    const { rows, isImage } = state.matches[0];
    box.blur();
    if (rows.length === 1) state.set({ selected: { row: rows[0], isImage } });
    else if (!isImage) showBox(map, extentOfPlots(state, rows), false);
  };
  state.watch(["query", "trait", "date"], () => {
    if (box.value.trim() !== state.query) box.value = state.query;
    const lists = state.matches.map((match, place) => matchList(state, match, place === 0));
    const nothing = state.query && el("p.note", null, "Nothing on this map has that name.");
    fill(byId("results"), lists.length > 0 ? lists : nothing);
  });
}

/** The first column's matches are lit on the map. Those of other columns are offered below them. */
function matchList(state, { name, values, isImage, rows }, isLit) {
  const reading = isImage ? state.imageReading : state.reading;
  const isId = values === reading.table.ids;
  const count = counted(rows.length, isImage ? state.trial.image_noun : state.trial.noun);
  const matched = (row) => (isId ? `${capitalised(name)} name` : `${name}: ${values[row]}`);
  const light = () => state.set({ query: `${name}: ${state.query}` });
  return section(
    `${isLit ? "Found" : "Also"} ${count} by ${isId ? "name" : name}`,
    rowList(state, reading, reading.inOrder(rows), isLit ? FIRST_RESULTS : OTHER_RESULTS, matched),
    !isLit && button("chip.light", light, "Show these on the map"),
  );
}
