// Moving the map, and finding what lies under a finger or the pointer.

import { rowsWhere } from "./data.js";
import { byId, fill } from "./dom.js";
import { joinBoxes, pixelsPerMetre, toLatLng, toMetres } from "./geometry.js";
import { describeLesion, lesionAt } from "./lesion_controls.js";
import { describeRow } from "./lists.js";

const TAP_REACH_PX = 10;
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
  const photos = images ? rowsWhere(images.plots, (plot) => wanted.has(plot)) : [];
  return plots.shapes.extent(rows) ?? images?.shapes.extent(photos) ?? null;
}

export function showBox(map, box, animate = true) {
  if (!box) return;
  const isPoint = box[0] === box[2] && box[1] === box[3];
  const setting = isPoint ? box.map((edge, k) => edge + (k < 2 ? -1 : 1) * POINT_SETTING_M) : null;
  const [west, south, east, north] = joinBoxes([box, setting]);
  const { x, y } = map.getSize();
  const margin = Math.min(x, y) * 0.05;
  const toolbar = Math.min(document.querySelector(".toolbar").offsetHeight + 10, y / 4);
  const padding = { paddingTopLeft: [margin, margin + toolbar], paddingBottomRight: [margin, margin] };
  map.fitBounds([toLatLng([west, south]), toLatLng([east, north])], { ...padding, animate });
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
  }).observe(map.getContainer());
  state.watch(["selected"], () => state.selected && reveal(map, state));
  map.on("click", ({ latlng }) => state.set({ selected: subjectAt(map, state, latlng) }));
  followPointer(map, state);
}

/** Bring the selection into view, and zoom in if it was chosen from a list and is small. */
function reveal(map, state) {
  const { row, isImage, wasTapped } = state.selected;
  const box = isImage ? state.survey.images.shapes.extent([row]) : extentOfPlots(state, [row]);
  if (!box) return;
  map.invalidateSize();
  const centre = toLatLng([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2]);
  const sizePx = Math.max(box[2] - box[0], box[3] - box[1]) * pixelsPerMetre(map.getZoom());
  const closer = wasTapped || sizePx === 0 ? 0 : Math.max(0, Math.log2(COMFORTABLE_PLOT_PX / sizePx));
  if (closer > 0.01 || !map.getBounds().pad(-0.1).contains(centre)) {
    map.setView(centre, map.getZoom() + closer, { animate: false });
  }
}

/** Photo points lie on top of plots, and plots on top of frame footprints. */
export function subjectAt(map, state, latLng) {
  const [x, y] = toMetres(latLng);
  const reach = TAP_REACH_PX / pixelsPerMetre(map.getZoom());
  const plots = state.survey.plots.shapes;
  const images = state.showsImages ? state.survey.images?.shapes : null;
  const candidates = [
    [true, images?.nearest(x, y, reach * 0.8, (row) => images.size(row) === 0)],
    [false, plots.holding(x, y)],
    [false, plots.nearest(x, y, reach, (row) => plots.size(row) < 3 * reach)],
    [true, images?.nearest(x, y, 0, (row) => images.contains(row, x, y))],
  ];
  const [isImage, row] = candidates.find(([, found]) => found >= 0) ?? [];
  return row === undefined ? null : { row, isImage, wasTapped: true, lesion: lesionAt(map, state, latLng) };
}

function followPointer(map, state) {
  const tip = byId("hover");
  map.on("mousemove mouseout movestart click", ({ type, latlng, containerPoint, originalEvent }) => {
    const isHovering = type === "mousemove" && !originalEvent.buttons && matchMedia("(hover: hover)").matches;
    const subject = isHovering && subjectAt(map, state, latlng);
    const lesion = isHovering ? lesionAt(map, state, latlng) : -1;
    tip.hidden = !subject && lesion < 0;
    map.getContainer().classList.toggle("is-over-plot", Boolean(subject));
    if (tip.hidden) return;
    if (lesion >= 0) fill(tip, describeLesion(state, lesion));
    else fill(tip, describeRow(subject.isImage ? state.imageReading : state.reading, subject.row));
    const left = Math.min(containerPoint.x + 14, map.getSize().x - tip.offsetWidth - 4);
    tip.style.translate = `${left}px ${containerPoint.y - tip.offsetHeight - 8}px`;
  });
}
