// The pins. Places that would overlap share one, which shows the best of them.

const pinned = { places: [], chosen: null, covers: null, levels: new Map(), shown: new Set() };

// `covers` maps landmarks to pictures. With it the pins are a trip's, and have no counts: those are of all time.
function pinPlaces(among, chosen, covers) {
  const rank = (place) => (place === chosen ? 3 : place.cover ? 2 : Number(place.kind === "landmark"));
  const sorted = among.filter((place) => place.point).sort((a, b) => rank(b) - rank(a) || b.parent.photos - a.parent.photos || b.photos - a.photos);
  Object.assign(pinned, { places: sorted, chosen, covers, levels: new Map() });
}

const pinRoom = () => (map.classList.contains("narrow") ? 46 : 62); // pixels between pins, at least

// Groups are made for each half step of the zoom, so that they stay the same while the map is dragged.
function groupsAt(scale) {
  const reach = pinRoom() / 2 ** (Math.floor(2 * Math.log2(scale)) / 2);
  if (pinned.levels.has(reach)) return pinned.levels.get(reach);
  const [cells, groups] = [new Map(), []];
  for (const place of pinned.places) {
    const { x, y } = place.point;
    const cell = Math.floor(x / reach) * 2 ** 24 + Math.floor(y / reach);
    const around = [-1, 0, 1].flatMap((i) => [-1, 0, 1].flatMap((j) => cells.get(cell + i * 2 ** 24 + j) ?? []));
    const apart = (group) => Math.hypot(group.point.x - x, group.point.y - y);
    const host = around.filter((group) => apart(group) < reach).sort((a, b) => apart(a) - apart(b))[0];
    if (host) host.places.push(place);
    else {
      groups.push({ point: place.point, places: [place] });
      cells.set(cell, [...(cells.get(cell) ?? []), groups.at(-1)]);
    }
  }
  return pinned.levels.set(reach, groups).get(reach);
}

// What to call some places, after the first of them; and the node that they make up, if they are all of one.
function described(places) {
  const [first] = places;
  const [city, country] = [first.parent, first.parent.parent];
  const [cities, countries] = [(place) => place.parent, (place) => place.parent.parent].map((up) => new Set(places.map(up)).size);
  const whole = (node) => node.places.filter((place) => place.point).length === places.length;
  if (places.length === 1 || first === pinned.chosen) return { name: first.name, node: first };
  if (cities === 1) return whole(city) ? { name: city.name, node: city } : { name: `${first.name} +${places.length - 1}` };
  if (countries === 1 && whole(country)) return { name: country.name, node: country };
  if (view.scale < FINE_SCALE / 2 && countries > 1) return { name: `${country.name} +${countries - 1}` };
  const mostly = city.photos > total(places, (place) => place.own) / 2;
  return { name: !city.named ? country.name : mostly ? city.name : `around ${city.name}` };
}

function makePin(group) {
  const [[first], { name, node }] = [group.places, described(group.places)];
  const photos = node === first ? first.photos : total(group.places, (place) => place.own);
  const cover = pinned.covers ? group.places.map((place) => pinned.covers.get(place)).find(Boolean) : first.cover;
  const count = pinned.covers ? null : photos < 1000 ? String(photos) : `${(photos / 1000).toFixed(photos < 9950 ? 1 : 0)}k`;
  const label = element("span.label", {}, name);
  const pin = element(
    `button.pin.${cover ? "picture" : first.kind}${first === pinned.chosen ? ".chosen" : ""}`,
    { title: dotted(name, count && counted(photos, "photo")), onclick: () => follow(group, node) },
    cover && picture(cover),
    count && element("b", {}, count),
    label,
  );
  pin.ariaLabel = pin.title;
  pen.font = "600 12px system-ui, sans-serif";
  return { pin, label, radius: cover ? 0.4 * pinRoom() : 13, half: Math.min(pen.measureText(label.textContent).width, 170) / 2 + 3 };
}

function follow(group, node) {
  if (node && node.link !== location.hash) location.hash = node.link;
  else flyTo(framing(group.places.map((place) => place.point), group.places.length > 1 ? 15 : Math.log2(view.scale / 128)));
}

// Returns the boxes that pins and their labels take.
function placePins() {
  const shown = new Set(groupsAt(view.scale).filter((group) => inSight((group.at = onScreen(group.point, view)), view, 40)));
  for (const group of pinned.shown) if (!shown.has(group)) group.pin.remove();
  const taken = [];
  for (const group of shown) {
    if (!group.pin) Object.assign(group, makePin(group));
    if (!group.pin.isConnected) byId("pins").append(group.pin);
    const { at: [x, y], radius } = group;
    group.pin.style.translate = `${x}px ${y}px`;
    taken.push([x - radius, y - radius, x + radius, y + radius]);
  }
  for (const { at: [x, y], radius, half, label } of shown) {
    const [out, fits] = [radius + 1, (box) => box[0] >= 0 && box[2] <= view.width && !taken.some((other) => overlap(box, other))];
    const [side, box] = Object.entries({
      below: [x - half, y + out, x + half, y + out + 18],
      right: [x + out, y - 9, x + out + 2 * half, y + 9],
      left: [x - out - 2 * half, y - 9, x - out, y + 9],
    }).find(([, box]) => fits(box)) ?? [];
    Object.assign(label, { hidden: !box, className: `label ${side}` });
    if (box) taken.push(box);
  }
  pinned.shown = shown;
  return taken;
}
