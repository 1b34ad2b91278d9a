// Draws the land, its names and a trip's route. A view is its middle (x, y), its size in pixels, and the `scale`:
// how many pixels wide the world is.

const basemap = JSON.parse(byId("basemap").textContent);
const canvas = document.querySelector("#map canvas");
const pen = canvas.getContext("2d");
const FINE_SCALE = 7000;
const EQUATOR = 40075; // km
// Paths hold single-precision numbers, and very thin strokes are dropped, so the world is not drawn at unit size.
const PATH_SCALE = 4096;

function outline(rings) {
  const path = new Path2D();
  const box = { left: 1, right: 0, top: 1, bottom: 0 };
  for (const steps of rings) {
    for (let i = 0, longitude = 0, latitude = 0; i < steps.length; i += 2) {
      const { x, y } = project((latitude += steps[i + 1]) * basemap.unit, (longitude += steps[i]) * basemap.unit);
      path[i ? "lineTo" : "moveTo"](x * PATH_SCALE, y * PATH_SCALE);
      [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
      [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y)];
    }
  }
  return { path, ...box };
}

const coarseAreas = basemap.areas.map(([fill, coarse]) => ({ fill, ...outline(coarse) }));
// Each is made when the map is first seen that closely.
const once = (make, made) => () => (made ??= make());
const fineAreas = once(() => basemap.areas.map(([fill, , fine], row) => (fine.length ? { fill, ...outline(fine) } : coarseAreas[row])));
const rivers = once(() => basemap.rivers.map((line) => outline([line])));
const shading = (src) => once(() => element("img", { src, onload: redraw }));
const worldShading = shading(basemap.relief.world);
const tileShading = new Map(Object.entries(basemap.relief.tiles).map(([number, src]) => [Number(number), shading(src)]));
const countryNames = basemap.countries
  .map(([name, latitude, longitude, zoom]) => ({ name: name.toUpperCase(), zoom, ...project(latitude, longitude) }))
  .sort((a, b) => a.zoom - b.zoom);
const towns = basemap.towns.map(([name, latitude, longitude, people]) => ({ name, people, ...project(latitude, longitude) }));

// The world repeats sideways: this is where the copy of a point that is nearest to the middle lies.
function onScreen({ x, y }, view) {
  const across = x - view.x - Math.round(x - view.x);
  return [view.width / 2 + across * view.scale, view.height / 2 + (y - view.y) * view.scale];
}

const inSight = ([x, y], view, margin) => x > -margin && y > -margin && x < view.width + margin && y < view.height + margin;
const kilometresPerPixel = (view) => EQUATOR / Math.cosh((0.5 - view.y) * 2 * Math.PI) / view.scale;

// `taken` holds the boxes [left, top, right, bottom] that names must keep clear of.
function drawMap(view, taken, route) {
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const [width, height] = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.fillStyle = colour("sea");
  pen.fillRect(0, 0, view.width, view.height);
  drawLand(view, colour);
  drawBuiltUp(view, colour);
  drawRoute(view, colour, route);
  drawNames(view, colour, taken);
  drawScale(view);
}

function drawLand(view, colour) {
  const [width, height] = [view.width / view.scale, view.height / view.scale];
  const [fine, zoom] = [view.scale > FINE_SCALE, Math.log2(view.scale / 256)];
  const colours = Object.fromEntries(["land", "visited", "sea", "border", "river"].map((name) => [name, colour(name)]));
  for (let copy = Math.floor(view.x - width / 2); copy < view.x + width / 2; copy++) {
    const [left, top] = [view.x - width / 2 - copy, view.y - height / 2];
    const seen = (box) => box.right > left && box.left < left + width && box.bottom > top && box.top < top + height;
    const areas = (fine ? fineAreas() : coarseAreas).filter(seen);
    const paint = (area) => {
      pen.fillStyle = colours[area.fill];
      pen.fill(area.path, "evenodd");
      pen.stroke(area.path);
    };
    pen.save();
    pen.translate(-left * view.scale, -top * view.scale);
    pen.scale(view.scale / PATH_SCALE, view.scale / PATH_SCALE);
    Object.assign(pen, { strokeStyle: colours.border, lineWidth: (0.9 * PATH_SCALE) / view.scale, lineJoin: "bevel" });
    areas.filter((area) => area.fill !== "sea").forEach(paint);
    // Hills and rivers are only good to some kilometres, so they fade before a city fills the view.
    pen.globalAlpha = clamp((8.5 - zoom) / 2.5, 0, 1);
    if (pen.globalAlpha) drawHills(seen, fine);
    Object.assign(pen, { strokeStyle: colours.river, globalAlpha: clamp(11 - zoom, 0, 1) });
    if (pen.globalAlpha && fine) for (const river of rivers().filter(seen)) pen.stroke(river.path);
    pen.globalAlpha = 1;
    areas.filter((area) => area.fill === "sea").forEach(paint);
    pen.restore();
  }
}

function drawHills(seen, fine) {
  const [grid, world] = [fine ? basemap.relief.grid : 1, worldShading()];
  const [side, part] = [PATH_SCALE / grid, world.width / grid];
  Object.assign(pen, { globalCompositeOperation: "multiply", imageSmoothingQuality: "high" });
  for (let number = 0; number < grid * grid; number++) {
    const [x, y] = [number % grid, Math.floor(number / grid)];
    if (!seen({ left: x / grid, right: (x + 1) / grid, top: y / grid, bottom: (y + 1) / grid })) continue;
    const tile = fine && tileShading.get(number)?.();
    if (tile?.complete) pen.drawImage(tile, x * side, y * side, side, side);
    else if (world.complete) pen.drawImage(world, x * part, y * part, part, part, x * side, y * side, side, side);
  }
  pen.globalCompositeOperation = "source-over";
}

// A soft patch for each town, as wide as a town of its size tends to be.
function drawBuiltUp(view, colour) {
  const [kilometres, inside] = [kilometresPerPixel(view), colour("built")];
  for (const town of view.scale > FINE_SCALE ? towns : []) {
    const [at, radius] = [onScreen(town, view), (0.007 * Math.sqrt(town.people)) / kilometres];
    if (radius < 3 || !inSight(at, view, radius)) continue;
    const fade = pen.createRadialGradient(...at, 0, ...at, radius);
    fade.addColorStop(0.3, `${inside}24`);
    fade.addColorStop(1, `${inside}00`);
    pen.fillStyle = fade;
    pen.fillRect(at[0] - radius, at[1] - radius, 2 * radius, 2 * radius);
  }
}

function drawRoute(view, colour, route) {
  pen.save();
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 2.5, lineCap: "round" });
  pen.setLineDash([1, 7]);
  pen.beginPath();
  for (let leg = 1; leg < route.length; leg++) {
    const [[x, y], [u, v]] = [onScreen(route[leg - 1], view), onScreen(route[leg], view)];
    if (Math.abs(u - x) > view.scale / 2) continue;
    pen.moveTo(x, y);
    pen.quadraticCurveTo((x + u) / 2 + (v - y) / 7, (y + v) / 2 - (u - x) / 7, u, v);
  }
  pen.stroke();
  pen.restore();
}

function drawNames(view, colour, taken) {
  const zoom = Math.log2(view.scale / 256);
  taken.push([0, view.height - 8, view.width, view.height]); // the scale and the credit
  const write = (name, [x, y], air = 0) => {
    const half = pen.measureText(name).width / 2 + 10;
    const box = [x - half - air, y - 13 - air, x + half + air, y + 13 + air];
    if (taken.some((other) => overlap(box, other))) return;
    taken.push(box);
    pen.fillText(name, x, y);
  };
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", fillStyle: colour("map-ink") });
  Object.assign(pen, { font: "600 10px system-ui, sans-serif", letterSpacing: "1.5px" });
  for (const country of countryNames) {
    if (zoom >= country.zoom + 0.3 && zoom < country.zoom + 5 && inSight(onScreen(country, view), view, 0)) write(country.name, onScreen(country, view));
  }
  Object.assign(pen, { font: "italic 13px Georgia, serif", letterSpacing: "0px" });
  const fewestPeople = 3e6 / 3 ** (zoom - 4.5);
  for (const town of zoom > 4 ? towns : []) {
    if (town.people < fewestPeople) break;
    if (inSight(onScreen(town, view), view, 0)) write(town.name, onScreen(town, view), 22);
  }
}

const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

function drawScale(view) {
  const most = 90 * kilometresPerPixel(view);
  const power = 10 ** Math.floor(Math.log10(most));
  const kilometres = power * [5, 2, 1].find((step) => step * power <= most);
  byId("scale").style.width = `${kilometres / kilometresPerPixel(view)}px`;
  byId("scale").textContent = kilometres < 1 ? `${Math.round(kilometres * 1000)} m` : `${figures(kilometres)} km`;
}
