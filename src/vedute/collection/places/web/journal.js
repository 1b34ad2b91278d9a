// The places as a tree: journal > countries > cities > landmarks. A city's `near` holds its other photos.

const journal = JSON.parse(byId("journal").textContent);
const nodes = new Map(); // by link
const places = []; // landmarks and `near`s, by number

// Web Mercator, with the world as the unit square.
function project(latitude, longitude) {
  const sine = Math.sin((clamp(latitude, -85, 85) * Math.PI) / 180);
  return { x: (longitude + 180) / 360, y: 0.5 - Math.atanh(sine) / (2 * Math.PI) };
}

function enter(node, kind, parent, facts) {
  Object.assign(node, { kind, parent, link: parent ? `#${kind}-${nodes.size}` : "#places" }, facts);
  nodes.set(node.link, node);
}

function enterCity(city, country) {
  enter(city, "city", country, { named: Boolean(city.name), name: city.name ?? "Elsewhere" });
  for (const landmark of city.landmarks) {
    const pictures = [...byId(`pictures-${landmark.number}`).children].map((image) => ({ image, landmark, day: image.dataset.day }));
    enter(landmark, "landmark", city, { pictures, cover: pictures[0], places: [landmark] });
  }
  if (city.near) {
    const name = city.named ? `near ${city.name}` : "far from any town";
    Object.assign(city.near, { kind: "near", name, parent: city, link: city.link, at: city.at, own: city.near.photos });
  }
  city.places = [...city.landmarks, ...(city.near ? [city.near] : [])];
  for (const place of city.places) places[place.number] = Object.assign(place, { point: place.at && project(...place.at) });
  city.cover = city.landmarks.find((landmark) => landmark.cover)?.cover;
}

function enterTrip(trip) {
  const stops = trip.stops.map(([first, last, photos, numbers]) => {
    const seen = numbers.map((number) => places[number]);
    const pictures = seen.flatMap((place) => place.pictures ?? []).filter(({ day }) => day >= first && day <= last);
    return { first, last, photos, pictures, places: seen, city: seen[0].parent };
  });
  const pictures = stops.flatMap((stop) => stop.pictures);
  const cover = pictures.find((picture) => picture === picture.landmark.cover) ?? pictures[0];
  const facts = { stops, cover, photos: total(stops, (stop) => stop.photos), places: stops.flatMap((stop) => stop.places) };
  enter(trip, "trip", allTrips, facts);
}

enter(journal, "journal", null, { name: "All places", places });
for (const country of journal.countries) {
  enter(country, "country", journal);
  for (const city of country.cities) enterCity(city, country);
  country.places = country.cities.flatMap((city) => city.places);
  country.cover = country.places.filter((place) => place.cover).sort((a, b) => b.photos - a.photos)[0]?.cover;
}
const allTrips = { kind: "trips", name: "All trips", link: "#trips", places };
nodes.set(allTrips.link, allTrips);
journal.trips.forEach(enterTrip);

const landmarksOf = (node) => node.places.filter((place) => place.kind === "landmark");
const lineage = (node) => (node ? [...lineage(node.parent), node] : []);
