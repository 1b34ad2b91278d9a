// The trips along the years. Years without one are left out, so that one wrong clock does not squeeze the rest.

const tripsByYear = new Map();
for (const trip of journal.trips) {
  if (!tripsByYear.has(yearOf(trip.first))) tripsByYear.set(yearOf(trip.first), []);
  tripsByYear.get(yearOf(trip.first)).push(trip);
}

function drawTimeline() {
  const most = journal.trips.reduce((most, trip) => Math.max(most, trip.photos), 1);
  for (const [year, trips] of tripsByYear) {
    for (const trip of trips) {
      const title = dotted(trip.name, when(trip), counted(trip.photos, "photo"));
      trip.mark = element("a", { href: trip.link, title, ariaLabel: title, tabIndex: -1 });
      const start = (daysIn({ first: `${trip.first.slice(0, 4)}-01-01`, last: trip.first }) - 1) / 366;
      trip.mark.style.left = `${100 * start}%`;
      trip.mark.style.width = `${100 * Math.min(daysIn(trip) / 366, 1 - start)}%`;
      trip.mark.style.setProperty("--height", `${20 + 70 * Math.sqrt(trip.photos / most)}%`);
    }
    const gap = tripsByYear.has(year - 1) ? "" : ".after-gap";
    const marks = element("div", {}, trips.map((trip) => trip.mark));
    byId("timeline").append(element(`div.year${gap}`, {}, marks, element("span", {}, String(year))));
  }
  byId("timeline").hidden = !journal.trips.length;
  byId("timeline").scrollLeft = byId("timeline").scrollWidth;
}

// Lights up the trips that saw any of a node's places.
function markTrips(node) {
  const seen = new Set(node.kind === "trip" ? [node] : tripsTo(node));
  for (const trip of journal.trips) trip.mark.classList.toggle("faded", !seen.has(trip));
  node.mark?.scrollIntoView({ inline: "center", block: "nearest" });
}

function tripsTo(node) {
  const wanted = new Set(node.places);
  return journal.trips.filter((trip) => trip.places.some((place) => wanted.has(place)));
}
