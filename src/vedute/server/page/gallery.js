// Browsing the gallery, and changing it.

import { call, picture, server, teach } from "./api.js";
import { $, ask, counted, fill, linkTo, make, place, position, toast } from "./dom.js";

const PAGE = 24;
const TYPING_PAUSE = 200; // ms
let loading = new AbortController();
let typing;

/** Loads the first page of a list. Resolves to that page, and the grid with its button for more. */
async function paged(path, query, tiles) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const grid = make("ul.grid");
  const more = make("button", {}, "Show more");
  async function load(offset) {
    const page = await call(`${path}?${new URLSearchParams({ ...query, offset, limit: PAGE })}`, { signal });
    const added = tiles(page);
    grid.append(...added);
    if (offset) added[0]?.querySelector("a, button")?.focus();
    more.hidden = page.next === null;
    more.onclick = async () => {
      more.disabled = true;
      await load(page.next).finally(() => (more.disabled = false));
    };
    return page;
  }
  return [await load(0), [grid, more]];
}

export async function showGallery() {
  const q = $("#filter").value.trim();
  const [{ landmarks }, grid] = await paged("v1/landmarks", { q }, (page) => page.landmarks.map(landmarkTile));
  const none = q ? `No landmark matches “${q}”.` : "Nothing here yet. Landmarks that you teach appear here.";
  fill($("#landmarks"), grid, !landmarks.length && make("p.place", { role: "status" }, none));
  $("#counts").textContent = `${counted(server.gallery.landmarks, "landmark")}, ${counted(server.gallery.photos, "photo")}`;
}

function landmarkTile(landmark) {
  const facts = [landmark.city ?? landmark.country, counted(landmark.photos, "photo")].filter(Boolean).join(" · ");
  const parts = [picture(landmark.cover), make("strong", {}, landmark.name), make("span.small", {}, facts)];
  return make("li", {}, make("a", { href: linkTo(landmark) }, parts));
}

export async function showLandmark(id) {
  const back = make("a.back", { href: "#gallery" }, "← All landmarks");
  fill($("#landmark"), back);
  const tiles = (page) => page.references.map((reference) => referenceTile(reference, page.landmark));
  const [{ landmark }, grid] = await paged(`v1/landmarks/${encodeURIComponent(id)}`, {}, tiles);
  const title = make("h1", { tabIndex: -1, dir: "auto" }, landmark.name);
  const facts = make("div", {}, title, make("p.place", {}, place(landmark)), make("p.small", {}, position(landmark)));
  fill($("#landmark"), back, make("div.heading", {}, facts, server.writable && changes(landmark)), grid);
  title.focus();
}

function referenceTile({ id, name }, landmark) {
  async function onclick() {
    if (!(await remove(name, `v1/references/${id}`))) return;
    // A landmark goes with its last photo.
    if ($("#landmark .grid").children.length > 1) await showLandmark(landmark.id);
    else location.hash = "#gallery";
  }
  const button = server.writable && make("button.quiet", { onclick, ariaLabel: `Remove ${name}` }, "Remove");
  return make("li", {}, picture(id), make("div.caption.small", {}, make("span", {}, name), button));
}

function changes(landmark) {
  const files = make("input", { type: "file", accept: $("#file").accept, multiple: true, hidden: true });
  files.onchange = () => addPhotos(landmark, [...files.files]);
  async function removeAll() {
    if (await remove(landmark.name, `v1/landmarks/${encodeURIComponent(landmark.id)}`)) location.hash = "#gallery";
  }
  const add = make("button.primary", { onclick: () => files.click() }, "Add photos");
  return make("div.actions", {}, files, add, make("button", { onclick: removeAll }, "Remove landmark"));
}

/** One request a photo, so that any number fit the server's limits and a bad one spoils no other. */
async function addPhotos(landmark, files) {
  const faults = [];
  let added = 0;
  for (const [index, file] of files.entries()) {
    toast(`Adding photo ${index + 1} of ${files.length}…`);
    await teach(landmark, file).then((taught) => (added += taught.added), (error) => faults.push(error.message));
  }
  toast([`Added ${counted(added, "photo")}.`, ...faults.slice(0, 3)].join(" "));
  if (location.hash === linkTo(landmark)) await showLandmark(landmark.id);
}

async function remove(name, path) {
  $("#confirm h2").textContent = `Remove ${name}?`;
  if (!(await ask($("#confirm")))) return false;
  await call(path, { method: "DELETE" });
  toast(`Removed ${name}.`);
  return true;
}

$("#filter").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(showGallery, TYPING_PAUSE);
};
