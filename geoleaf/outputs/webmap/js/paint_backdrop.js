// Drawing the tiles of the imagery or of the class overlay.
//
// Painters take a `view`: { west, north } in Web Mercator metres, { width, height } in canvas pixels,
// `scale` in canvas pixels per metre, and `density` in canvas pixels per CSS pixel. Print sets `isPaper`.

const decodedTiles = new Map();

/** `kind` is "imagery" or "classes". `onLoad` is called when a tile that was missing can be drawn. */
export function paintBackdrop(context, view, backdrop, kind, onLoad) {
  if (!backdrop) return;
  const levels = backdrop.tiles.map((tile) => tile.level);
  const wanted = Math.floor(Math.log2(1 / (view.scale * backdrop.pixel_m)));
  const level = Math.min(Math.max(wanted, Math.min(...levels)), Math.max(...levels));
  const inView = backdrop.tiles
    .map((tile) => ({ url: tile[kind], level: tile.level, place: placeOfTile(tile, backdrop, view) }))
    .filter(
      ({ url, place: [x, y, w, h] }) => url && x < view.width && y < view.height && x + w > 0 && y + h > 0,
    );
  const pictures = inView.filter((tile) => tile.level === level).map((tile) => decodeTile(tile.url, onLoad));
  // Until this level is ready, whatever is decoded stands in, coarsest first.
  const isReady = pictures.every((picture) => picture.complete);
  const drawn = inView.filter((tile) =>
    isReady ? tile.level === level : decodedTiles.get(tile.url)?.complete,
  );
  context.imageSmoothingEnabled = kind === "imagery";
  for (const { url, place } of drawn.sort((a, b) => b.level - a.level)) {
    const picture = decodedTiles.get(url);
    if (picture.naturalWidth > 0) context.drawImage(picture, ...place);
  }
}

export function isDecoding() {
  return [...decodedTiles.values()].some((picture) => !picture.complete);
}

function decodeTile(url, onLoad) {
  if (!decodedTiles.has(url)) decodedTiles.set(url, Object.assign(new Image(), { onload: onLoad, src: url }));
  return decodedTiles.get(url);
}

/** Edges fall on whole pixels, so that neighbours meet without a seam. */
function placeOfTile({ level, column, row }, backdrop, view) {
  const side = backdrop.tile_px * backdrop.pixel_m * 2 ** level;
  const x = (k) => Math.round((backdrop.west + k * side - view.west) * view.scale);
  const y = (k) => Math.round((view.north - backdrop.north + k * side) * view.scale);
  return [x(column), y(row), x(column + 1) - x(column), y(row + 1) - y(row)];
}
