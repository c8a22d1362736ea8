// Moving the map.

import { rowsWhere } from "./data.js";
import { byId } from "./dom.js";
import { joinBoxes, pixelsPerMetre, toLatLng } from "./geometry.js";

const STRAY_SPAN = 10;
const POINT_SETTING_M = 6;
const COMFORTABLE_PLOT_PX = 70;

/** Every plot, unless a few strays far from the imagery would shrink the field to a speck. */
export function fieldExtent(state) {
  const { plots, images } = state.survey;
  const all = plots.shapes.extent();
  const seen = plots.shapes.extent(plots.shapes.located.filter((row) => plots.wasSeen(row)));
  const span = ([west, south, east, north]) => Math.max(east - west, north - south);
  return (
    (seen && span(all) > STRAY_SPAN * span(seen) ? seen : all) ?? images?.shapes.extent() ?? [0, 0, 0, 0]
  );
}

/** The box round some plots, or round their photos if they have no outlines. */
export function extentOfPlots(state, rows) {
  const { plots, images } = state.survey;
  const wanted = new Set(rows);
  const photos = images ? rowsWhere(images.plots, (seen) => seen.some((plot) => wanted.has(plot))) : [];
  return plots.shapes.extent(rows) ?? images?.shapes.extent(photos) ?? null;
}

export function showBox(map, box, animate = true) {
  if (!box) return;
  const isPoint = box[0] === box[2] && box[1] === box[3];
  const setting = isPoint ? box.map((edge, k) => edge + (k < 2 ? -1 : 1) * POINT_SETTING_M) : null;
  const [west, south, east, north] = joinBoxes([box, setting]);
  const { x, y } = map.getSize();
  const margin = Math.min(x, y) * 0.05;
  const padding = { paddingTopLeft: [margin, margin + toolbarPx(map)], paddingBottomRight: [margin, margin] };
  map.fitBounds([toLatLng([west, south]), toLatLng([east, north])], { ...padding, animate });
}

/** How much of the map's top the toolbar covers. */
function toolbarPx(map) {
  return Math.min(document.querySelector(".toolbar").offsetHeight + 10, map.getSize().y / 3);
}

export function setUpCamera(map, state) {
  let isFitted = true;
  const fit = (animate) => {
    showBox(map, fieldExtent(state), animate);
    isFitted = true;
  };
  const leaveFit = () => {
    isFitted = false;
  };
  fit(false);
  map.on("dragstart zoomstart keydown", leaveFit);
  byId("fit").onclick = () => fit(false);
  byId("zoom-in").onclick = () => map.zoomIn();
  byId("zoom-out").onclick = () => map.zoomOut();
  new ResizeObserver(() => {
    if (map.getContainer().clientHeight === 0) return;
    map.invalidateSize();
    if (isFitted) fit(false);
    else if (state.selected) reveal(map, state, false);
  }).observe(map.getContainer());
  state.watch(["selected"], () => {
    if (state.selected && reveal(map, state, !state.selected.wasTapped)) leaveFit();
  });
}

/** Bring the selection into the clear part of the map, and zoom in on a small one. Gives whether it moved. */
function reveal(map, state, mayZoom) {
  const { row, isImage, lesion } = state.selected;
  const { images, lesions, plots } = state.survey;
  const { shapes } = isImage ? images : plots;
  const box = isImage ? shapes.extent([row]) : extentOfPlots(state, [row]);
  if (!box) return false;
  map.invalidateSize();
  const middle = shapes.has(row) ? shapes.centre(row) : [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  const target = toLatLng(lesion >= 0 ? lesions.place(lesion) : middle);
  const sizePx = Math.max(box[2] - box[0], box[3] - box[1]) * pixelsPerMetre(map.getZoom());
  const closer = mayZoom && sizePx > 0 ? Math.max(0, Math.log2(COMFORTABLE_PLOT_PX / sizePx)) : 0;
  const size = map.getSize();
  const clear = L.bounds(size.multiplyBy(0.05).add([0, toolbarPx(map)]), size.multiplyBy(0.95));
  if (closer < 0.01 && clear.contains(map.latLngToContainerPoint(target))) return false;
  const zoom = map.getZoom() + closer;
  const centre = map.project(target, zoom).subtract([0, toolbarPx(map) / 2]);
  map.setView(map.unproject(centre, zoom), zoom, { animate: false });
  return true;
}
