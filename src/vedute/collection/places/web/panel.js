// What is read beside the map: one view for each kind of node.

const AT_ONCE = 60; // items of a list, before a button offers more

function list(selector, items, make) {
  const box = element(selector, {});
  const extend = (from) => {
    box.append(...items.slice(from, from + AT_ONCE).map(make));
    const left = items.length - from - AT_ONCE;
    const more = () => {
      box.lastChild.remove();
      extend(from + AT_ONCE);
    };
    if (left > 0) box.append(element("button.more", { onclick: more }, `${figures(left)} more`));
  };
  extend(0);
  return items.length > 0 && box;
}

const section = (heading, content) => content && element("section", {}, element("h2", {}, heading), content);
const caption = (name, note) => element("span.caption", {}, element("strong", {}, name), element("small", {}, note));
const landmarkCount = (node) => counted(landmarksOf(node).length, "landmark");

// What stands in for a picture: the first letter, on a hue that the name decides.
function monogram(name) {
  const letters = [...name];
  const tile = element("span.monogram", { ariaHidden: "true" }, letters[0]);
  tile.style.setProperty("--hue", total(letters, (letter) => letter.codePointAt(0) * 47) % 360);
  return tile;
}

const face = (node) => (node.cover ? picture(node.cover) : monogram(node.name));
const card = (node, note) => element("a.card", { href: node.link }, face(node), caption(node.name, note));
const row = (node, name, note) => element("a.row", { href: node.link }, face(node), caption(name, note));
const tripRow = (trip) => row(trip, trip.name, dotted(when(trip), counted(trip.photos, "photo")));
const tripSection = (node) => section("Trips", list("div.rows", tripsTo(node).reverse(), tripRow));

// Cards for those with a picture, and rows for the rest.
function cardsAndRows(children, note) {
  return [
    list("div.cards", children.filter((child) => child.cover), (child) => card(child, note(child))),
    list("div.rows", children.filter((child) => !child.cover), (child) => row(child, child.name, note(child))),
  ].filter(Boolean);
}

function masthead(tab) {
  const countries = journal.countries.filter((country) => country.code || country.name !== "Elsewhere");
  const tallies = [
    [countries.length, "country", "countries"],
    [total(journal.countries, (country) => country.cities.filter((city) => city.named).length), "town"],
    [landmarksOf(journal).length, "landmark"],
    [journal.photos, "photo"],
  ].map(([count, ...forms]) => element("div", {}, element("b", {}, figures(count)), noun(count, ...forms)));
  const link = (node, name) => element("a", { href: node.link, ariaCurrent: node === tab ? "page" : null }, name);
  return [
    element("header", {}, element("p.eyebrow", {}, when(journal)), element("h1", {}, document.title)),
    element("div.tallies", {}, tallies),
    journal.trips.length > 0 && element("nav.tabs", {}, link(journal, "Places"), link(allTrips, "Trips")),
  ];
}

function heading(node, ...notes) {
  const crumbs = lineage(node.parent).map((above) => element("a", { href: above.link }, above.name));
  return element("header", {}, element("nav.crumbs", {}, crumbs), element("h1", {}, node.name), element("p", {}, dotted(...notes)));
}

// A drive passes many towns: those that follow one another on one day, without a landmark, make one leg.
function legsOf(trip) {
  const legs = [];
  for (const stop of trip.stops) {
    const before = legs.at(-1)?.[0];
    if (before?.first === stop.first && [before, stop].every((one) => one.city.named && !landmarksOf(one).length)) legs.at(-1).push(stop);
    else legs.push([stop]);
  }
  return legs;
}

function legItem(stops) {
  const [stop, ...others] = [...stops].sort((a, b) => b.photos - a.photos);
  const [{ city }, landmarks] = [stop, landmarksOf(stop)];
  const names = [landmarks.length ? city.name : city.near.name, ...others.map((other) => other.city.name)];
  const name = listFormat.format(names.length > 3 ? [...names.slice(0, 2), `${names.length - 2} more`] : names);
  const days = { first: stops[0].first, last: stops.map((one) => one.last).sort().at(-1) };
  return element(
    "li",
    {},
    element("a", { href: city.link }, caption(name, dotted(when(days), counted(total(stops, (one) => one.photos), "photo")))),
    landmarks.length > 0 && element("p.chips", {}, landmarks.map((landmark) => element("a", { href: landmark.link }, landmark.name))),
    album(stop.pictures.slice(0, 9)),
  );
}

function neighbours(trip) {
  const index = journal.trips.indexOf(trip);
  const link = (other, note) => (other ? element("a", { href: other.link }, caption(other.name, note)) : element("span", {}));
  return element("nav.neighbours", {}, link(journal.trips[index - 1], "‹ Before"), link(journal.trips[index + 1], "After ›"));
}

const VIEWS = {
  journal: () => [
    ...masthead(journal),
    ...cardsAndRows(journal.countries, (country) => dotted(counted(country.photos, "photo"), landmarkCount(country))),
    !places.length && element("p.note", {}, "None of these photos shows a known landmark or says where it was taken."),
  ],
  trips: () => [
    ...masthead(allTrips),
    ...[...tripsByYear].reverse().map(([year, trips]) => section(String(year), list("div.rows", [...trips].reverse(), tripRow))),
  ],
  country(country) {
    const sights = country.cities.filter((city) => city.landmarks.length);
    const others = country.cities.filter((city) => !city.landmarks.length);
    const nearRow = (city) => element("a.line", { href: city.link }, city.near.name, element("small", {}, counted(city.photos, "photo")));
    return [
      heading(country, counted(country.photos, "photo"), landmarkCount(country), when(country)),
      ...cardsAndRows(sights, (city) => dotted(counted(city.photos, "photo"), landmarkCount(city))),
      section(sights.length ? "Other photos" : "Photos", list("div", others, nearRow)),
      tripSection(country),
    ];
  },
  city: (city) => [
    heading(city, counted(city.photos, "photo"), landmarkCount(city), when(city)),
    ...cardsAndRows(city.landmarks, (landmark) => counted(landmark.photos, "photo")),
    city.near && element("p.note", {}, `${counted(city.near.photos, city.landmarks.length ? "other photo" : "photo")} taken ${city.near.name}.`),
    tripSection(city),
  ],
  landmark: (landmark) => [
    heading(landmark, counted(landmark.photos, "photo"), when(landmark)),
    album(landmark.pictures),
    tripSection(landmark),
  ],
  trip: (trip) => [
    heading(trip, when(trip), counted(daysIn(trip), "day"), counted(trip.photos, "photo")),
    list("ol.stops", legsOf(trip), legItem),
    neighbours(trip),
  ],
};

function fillPanel(node) {
  byId("panel").replaceChildren(...VIEWS[node.kind](node).filter(Boolean), document.querySelector("#plain footer").cloneNode(true));
}
