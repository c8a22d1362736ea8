// The entry point, which page.py calls with the map and the base map that folium made.

import { setUpAddress } from "./address.js";
import { setUpCamera } from "./camera.js";
import {
  setUpConcerns,
  setUpDates,
  setUpHeading,
  setUpLayerSwitches,
  setUpPanel,
  setUpTraitSwitch,
  setUpViews,
} from "./controls.js";
import { readTrial } from "./data.js";
import { setUpDetail } from "./detail.js";
import { FieldLayer } from "./field_layer.js";
import { setUpKeyboard } from "./keyboard.js";
import { setUpLegend } from "./legend.js";
import { setUpLesions } from "./lesion_controls.js";
import { setUpLocate } from "./locate.js";
import { setUpPointer } from "./pointer.js";
import { setUpPrint } from "./print.js";
import { addScaleBar } from "./scale_bar.js";
import { setUpSearch } from "./search.js";
import { State } from "./state.js";
import { setUpSummary } from "./summary.js";

export function start(map, basemap) {
  const state = new State(readTrial());
  // The words come first, since they decide how much room the map has.
  setUpHeading(state);
  setUpTraitSwitch(state);
  setUpViews(state);
  setUpLayerSwitches(map, basemap, state);
  setUpDates(state);
  setUpLegend(state);
  setUpConcerns(state);
  setUpSummary(state);
  setUpSearch(map, state);
  setUpDetail(map, state);
  setUpPanel(state);

  map.attributionControl.setPrefix(false).setPosition("bottomleft");
  map.invalidateSize();
  setUpCamera(map, state);
  const field = new FieldLayer(map, state);
  if (!state.trial.is_diagram) addScaleBar(map);
  setUpLesions(map, state);
  setUpLocate(map, state);
  setUpPointer(map, state, field);
  setUpKeyboard(state);
  setUpPrint(state);
  setUpAddress(state);
  // For scripts that drive the page.
  window.geoleaf = { map, state, isDrawing: () => field.isDrawing };
  document.body.classList.add("is-ready");
}
