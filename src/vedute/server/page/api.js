// Talking to the server: its token, its refusals, and its pictures.

import { $, ask, make } from "./dom.js";

const TRIES = 4;
// Not a cookie: a cookie would go to every other port of this host too.
const TOKEN = "vedute-token";
let unlocking;

/** What /v1/info last said. */
export const server = {};

export async function refreshInfo() {
  Object.assign(server, await call("v1/info"));
}

/** The printed link has the token behind its #, which browsers send nowhere. */
export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  localStorage.setItem(TOKEN, location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}

export async function call(path, options) {
  return (await request(path, options)).json();
}

/** Options that POST a form, from pairs of a name and a value. */
export function form(fields) {
  const body = new FormData();
  for (const [name, value] of fields) body.append(name, value);
  return { method: "POST", body };
}

/** Resolves to a successful response, after waiting out a full server or asking for the token. */
export async function request(path, options = {}) {
  for (let tries = 1; ; tries++) {
    const token = localStorage.getItem(TOKEN);
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(path, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401) {
      await (unlocking ??= unlock(token).finally(() => (unlocking = null)));
    } else if (response.status === 503 && tries < TRIES) {
      await new Promise((resolve) => setTimeout(resolve, 1000 * tries * (response.headers.get("Retry-After") ?? 1)));
    } else {
      const { error } = await response.json().catch(() => ({ error: { message: `error ${response.status}` } }));
      throw new Error(`${error.message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))}.`);
    }
  }
}

async function unlock(refused) {
  const { token } = $("#unlock form").elements;
  token.value = "";
  $("#unlock .fault").textContent = refused ? "That token was not accepted." : "";
  await ask($("#unlock"));
  localStorage.setItem(TOKEN, token.checkValidity() ? token.value.trim() : "");
}

/** Points an image at a blob, and resolves to whether the browser can show it. */
export async function display(image, blob) {
  const url = (image.src = URL.createObjectURL(blob));
  const shown = await image.decode().then(() => true, () => false);
  URL.revokeObjectURL(url);
  return shown;
}

/** A reference's picture. It is fetched, since an <img> cannot send the token. */
export function picture(id, alt = "") {
  const image = make("img", { alt });
  request(`v1/references/${id}/picture`)
    .then(async (response) => display(image, await response.blob()))
    .catch(() => (image.title = "The picture could not be loaded."));
  return image;
}

export function checkSize(file) {
  const framing = 4096; // bytes of the form around the file
  if (file.size + framing > server.most_bytes) {
    throw new Error(`${file.name} is too large: the limit is ${Math.round(server.most_bytes / 2 ** 20)} MiB.`);
  }
}

/** Adds a photo to a landmark, which is made if need be. */
export async function teach(landmark, file) {
  checkSize(file);
  const facts = ["name", "city", "country", "lat", "lon"].map((fact) => [fact, landmark[fact] ?? ""]);
  return call("v1/landmarks", form([...facts, ["photo", file]]));
}
