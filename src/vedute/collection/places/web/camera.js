// Moves the view: by pointer, wheel, keys and buttons, and by flying to what the reader picks.

const map = byId("map");
const view = { x: 0.5, y: 0.4, scale: 1000, width: map.clientWidth, height: map.clientHeight };
const MOST_SCALE = 256 * 2 ** 15;
const calm = matchMedia("(prefers-reduced-motion: reduce)");
let flight = 0;

function limited({ x, y, scale }) {
  scale = clamp(scale, Math.max(view.height, 0.9 * view.width), MOST_SCALE);
  const edge = view.height / 2 / scale;
  return { x, y: clamp(y, edge, 1 - edge), scale };
}

function moveTo(target) {
  cancelAnimationFrame(flight);
  Object.assign(view, limited({ ...view, ...target }));
  map.dispatchEvent(new Event("moved"));
}

// The view in which the point at these pixels stays put while all grows by `factor`.
function zoomed(factor, x = view.width / 2, y = view.height / 2) {
  const { scale } = limited({ ...view, scale: view.scale * factor });
  const shift = 1 / view.scale - 1 / scale;
  return { x: view.x + (x - view.width / 2) * shift, y: view.y + (y - view.height / 2) * shift, scale };
}

// The width of the view and its middle change in step, so that the goal stays in sight while it is neared.
function flyTo(target, milliseconds = 800) {
  const [from, to, start] = [{ ...view }, limited(target), performance.now()];
  if (calm.matches) return moveTo(to);
  const across = to.x - from.x - Math.round(to.x - from.x);
  const step = (now) => {
    const eased = (1 - Math.cos(Math.PI * clamp((now - start) / milliseconds, 0, 1))) / 2;
    const scale = from.scale * (to.scale / from.scale) ** eased;
    const way = Math.abs(Math.log(to.scale / from.scale)) < 0.01 ? eased : (1 / scale - 1 / from.scale) / (1 / to.scale - 1 / from.scale);
    moveTo({ x: from.x + across * way, y: from.y + (to.y - from.y) * way, scale });
    if (eased < 1) flight = requestAnimationFrame(step);
  };
  cancelAnimationFrame(flight);
  flight = requestAnimationFrame(step);
}

// The view that holds these points, the short way round the world, at `zoom` at most.
function framing(points, zoom) {
  if (!points.length) return { x: 0.5, y: 0.4, scale: 0 };
  const [xs, ys] = ["x", "y"].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
  const gaps = xs.map((x, i) => ({ west: x, width: x - (i ? xs[i - 1] : xs.at(-1) - 1) }));
  const gap = gaps.reduce((widest, other) => (other.width > widest.width ? other : widest));
  const [width, height, margin] = [Math.max(0, 1 - gap.width), ys.at(-1) - ys[0], clamp(view.width / 5, 80, 170)];
  const scale = Math.min((view.width - margin) / width, Math.max(view.height - margin - 30, 50) / height, 256 * 2 ** zoom);
  return { x: gap.west + width / 2, y: ys[0] + height / 2 + 6 / scale, scale };
}

const pointers = new Map();
let dragged = 0; // pixels since the last press: a drag that ends on a pin is no click

function within(event) {
  const { left, top } = map.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

function grip() {
  const [a, b = a] = pointers.values();
  return { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2, spread: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
}

map.addEventListener("pointerdown", (event) => {
  if (event.button === 0) pointers.set(event.pointerId, within(event));
  dragged = 0;
});
addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const before = grip();
  pointers.set(event.pointerId, within(event));
  const after = grip();
  const { x, y, scale } = zoomed(after.spread / before.spread, before.x, before.y);
  dragged += Math.hypot(after.x - before.x, after.y - before.y);
  moveTo({ x: x - (after.x - before.x) / scale, y: y - (after.y - before.y) / scale, scale });
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
map.addEventListener("click", (event) => event.detail && dragged > 6 && event.stopPropagation(), { capture: true });
map.addEventListener("dblclick", (event) => event.target === canvas && flyTo(zoomed(2.5, ...within(event)), 300));
map.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as a wheel with Ctrl, in small steps.
    moveTo(zoomed(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1), -200, 200) / 300), ...within(event)));
  },
  { passive: false },
);
map.addEventListener("keydown", (event) => {
  const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [0, 0];
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key] ?? 1;
  if (event.ctrlKey || event.metaKey || event.altKey || (!across && !down && factor === 1)) return;
  event.preventDefault();
  flyTo({ x: view.x + (across * 120) / view.scale, y: view.y + (down * 120) / view.scale, scale: view.scale * factor }, 200);
});
byId("zoom-in").onclick = () => flyTo(zoomed(2), 250);
byId("zoom-out").onclick = () => flyTo(zoomed(0.5), 250);
