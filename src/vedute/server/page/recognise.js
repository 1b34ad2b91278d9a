// A photo, and what the server says of it.

import { call, checkSize, display, form, picture, request, server, teach } from "./api.js";
import { $, fill, linkTo, make, place, position } from "./dom.js";

let photo;
let asking = new AbortController();
let guessed = {};

export async function recognise(file, thorough = false) {
  asking.abort();
  const { signal } = (asking = new AbortController());
  const isNew = file !== photo;
  photo = file;
  $("#welcome").hidden = true;
  $("#result").hidden = false;
  $("#result").ariaBusy = true;
  fill($("#boxes"));
  fill($("#answer"), label("One moment", thorough ? "Looking closer…" : "Looking…"));
  try {
    if (isNew) $("#photo").removeAttribute("src");
    checkSize(file);
    const upload = { ...form([["photo", file]]), signal };
    const [result] = await Promise.all([
      call(`v1/recognize?details=true&thorough=${thorough}`, upload),
      isNew && showPhoto(file, upload),
    ]);
    if (signal.aborted) return;
    fill($("#boxes"), result.landmarks.map((found) => found.box && box(found, result.size)));
    answer(result.landmarks.length ? named(result, thorough) : refused(result, thorough));
  } catch (error) {
    if (signal.aborted) return;
    const again = make("div.actions", {}, make("button", { onclick: () => recognise(file, thorough) }, "Try again"));
    answer([label("No answer", "That did not work", make("p.fault", {}, error.message)), again]);
  }
}

/** Few browsers show HEIC, TIFF or RAW files: the server then makes a copy that they do. */
async function showPhoto(file, upload) {
  if ((await display($("#photo"), file)) || upload.signal.aborted) return;
  $("#photo").removeAttribute("src");
  const response = await request("v1/preview", upload);
  await display($("#photo"), await response.blob());
}

function answer(parts) {
  $("#result").ariaBusy = false;
  fill($("#answer"), parts).focus({ preventScroll: true });
  if (!$("#recognise").hidden) scrollTo(0, 0);
}

function box({ name, box: [left, top, right, bottom] }, [width, height]) {
  const outline = make("div.box", {}, make("span", { dir: "auto" }, name));
  const insets = [top / height, 1 - right / width, 1 - bottom / height, left / width];
  outline.style.inset = insets.map((share) => `${100 * share}%`).join(" ");
  return outline;
}

function label(eyebrow, title, ...rest) {
  return make("article", {}, make("p.eyebrow", {}, eyebrow), make("h1", { dir: "auto" }, title), rest);
}

// Rounded down, so that a guess just short of the threshold does not seem to have reached it.
const percent = (confidence) => (confidence < 0.01 ? "<1%" : `${Math.min(99, Math.floor(100 * confidence))}%`);

function named({ landmarks, candidates }, thorough) {
  const others = candidates.filter((candidate) => !landmarks.some((found) => found.id === candidate.id));
  const doubt = make("details", {}, make("summary", {}, "Not right?"), guesses(others), actions(!thorough));
  return [...landmarks.map(sighting), (others.length > 0 || server.writable) && doubt];
}

function sighting(found) {
  const bar = make("span.bar");
  bar.style.setProperty("--share", `${100 * found.confidence}%`);
  const references = found.references.map((id, index) =>
    make("li", {}, make("a", { href: linkTo(found) }, picture(id, `Reference ${found.evidence[index]}`))),
  );
  return label(
    make("span.named", {}, found.source === "atlas" ? "Recognised from the atlas" : "Recognised from your gallery"),
    found.name,
    make("p.place", {}, place(found)),
    make("p.small", {}, position(found)),
    make("p.sureness", {}, make("span", {}, make("b", {}, percent(found.confidence)), " confidence"), bar),
    references.length > 0 && make("h2.eyebrow", {}, "References that matched"),
    references.length > 0 && make("ul.strip", {}, references),
  );
}

function refused({ candidates }, thorough) {
  const cannotTeach = server.gallery
    ? "This server is read-only, so it cannot be taught."
    : "To teach it landmarks, start the server with --gallery and a folder.";
  return [
    label("No match", "No landmark that I know", make("p.place", {}, "Nothing is close enough to name.")),
    actions(!thorough),
    !server.writable && make("p.small", {}, cannotTeach),
    candidates.length > 0 && make("section", {}, make("h2.eyebrow", {}, "Nearest guesses"), guesses(candidates)),
  ];
}

function actions(canLookCloser) {
  return make(
    "div.actions",
    {},
    server.writable && make("button.primary", { onclick: () => offerTeaching({}) }, "Teach this landmark"),
    canLookCloser && make("button", { onclick: () => recognise(photo, true) }, "Look closer"),
  );
}

function guesses(candidates) {
  const row = (guess) =>
    make(
      "li",
      {},
      guess.references.length > 0 && picture(guess.references[0]),
      make("div", {}, make("p", {}, guess.name), make("p.small", {}, place(guess))),
      make("span.small", {}, percent(guess.confidence)),
      server.writable &&
        make("button", { ariaLabel: `This one: ${guess.name}`, onclick: () => offerTeaching(guess) }, "This one"),
    );
  return make("ul.guesses", {}, candidates.map(row));
}

function offerTeaching(guess) {
  guessed = guess;
  for (const input of $("#teach").querySelectorAll("input")) input.value = guess[input.name] ?? "";
  fill($("#teach .fault"));
  $("#teach").showModal();
}

$("#teach [data-close]").onclick = () => $("#teach").close();

$("#teach form").onsubmit = async (event) => {
  event.preventDefault();
  const typed = Object.fromEntries(new FormData(event.target));
  // A guess's position says which of several namesakes is meant, but not once the user has named something else.
  const unchanged = Object.entries(typed).every(([fact, text]) => text === (guessed[fact] ?? ""));
  const button = $("#teach [type=submit]");
  button.disabled = true;
  try {
    const { landmark, added } = await teach(unchanged ? guessed : typed, photo);
    $("#teach").close();
    fill($("#boxes"));
    answer([
      label(
        make("span.named", {}, added ? "Added to your gallery" : "Already in your gallery"),
        landmark.name,
        make("p.place", {}, place(landmark)),
        make("p.small", {}, "A few more photos, from other sides and in other light, make it easier to recognise."),
      ),
      make("div.actions", {}, make("button", { onclick: () => (location.hash = linkTo(landmark)) }, "Show in the gallery")),
    ]);
  } catch (error) {
    $("#teach .fault").textContent = error.message;
  } finally {
    button.disabled = false;
  }
};
