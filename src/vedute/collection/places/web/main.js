// The address's fragment says what is shown, so the browser's Back button works.

const CLOSEST = { journal: 12.5, trips: 12.5, country: 7, trip: 12.5, city: 13.5, landmark: 13 }; // zoom levels
const scrolled = new Map();
let current = null;
let route = [];
let frame = 0;

const pointsOf = (node) => node.places.map((place) => place.point).filter(Boolean);
// The map has no streets, so it comes close only to tell landmarks apart.
const crowded = (node) => landmarksOf(node.kind === "landmark" ? node.parent : node).length > 1;
const framed = (node) => framing(pointsOf(node), Math.min(CLOSEST[node.kind], crowded(node) ? 15 : 7));

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    drawMap(view, placePins(), route);
  });
}

function show() {
  const [node, first] = [nodes.get(location.hash) ?? journal, !current];
  scrolled.set(current, byId("panel").scrollTop);
  current = node;
  viewer.close();
  fillPanel(node);
  byId("panel").scrollTop = scrolled.get(node) ?? 0;
  if (!first) byId("panel").focus({ preventScroll: true });
  markTrips(node);
  route = (node.stops ?? []).map((stop) => stop.places[0].point).filter(Boolean);
  const covers = node.stops && new Map(node.stops.flatMap((stop) => stop.pictures.map((one) => [one.landmark, one])).reverse());
  pinPlaces(node.stops ? node.places : places, node.kind === "landmark" ? node : null, covers);
  if (first) moveTo(framed(node));
  else if (pointsOf(node).length) flyTo(framed(node));
  redraw();
}

function measure() {
  Object.assign(view, { width: map.clientWidth || 1, height: map.clientHeight || 1 });
  Object.assign(view, limited(view));
  map.classList.toggle("narrow", view.width < 600);
  redraw();
}

drawTimeline();
measure();
map.addEventListener("moved", redraw);
new ResizeObserver(measure).observe(map);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
byId("zoom-all").onclick = () => flyTo(framed(journal));
addEventListener("hashchange", show);
show();
