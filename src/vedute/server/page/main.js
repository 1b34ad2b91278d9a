// Which view is shown, and the ways that a photo comes in.

import { refreshInfo, server, takeTokenFromLink } from "./api.js";
import { $, counted, toast } from "./dom.js";
import { showGallery, showLandmark } from "./gallery.js";
import { recognise } from "./recognise.js";

async function route() {
  takeTokenFromLink();
  const [, inGallery, id] = location.hash.match(/^(#gallery)(?:\/(.+))?$/) ?? [];
  const view = id ? "landmark" : inGallery ? "gallery" : "recognise";
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== view;
  $("#to-recognise").ariaCurrent = inGallery ? null : "page";
  $("#to-gallery").ariaCurrent = inGallery ? "page" : null;
  await refreshInfo();
  $("#to-gallery").hidden = !server.gallery;
  $("#knows").textContent = `It knows ${knowledge()}.\nPhotos are not kept unless you teach them.`;
  if (view === "landmark") await showLandmark(decodeURIComponent(id));
  if (view === "gallery") {
    $("#gallery h1").focus();
    await showGallery();
  }
}

function knowledge() {
  const own = server.gallery?.landmarks ?? 0;
  if (!server.atlas) return `${counted(own, "landmark")} of yours`;
  return counted(server.atlas, "landmark") + (own ? `, and ${own.toLocaleString("en")} of yours` : "");
}

function take(files) {
  if (!files.length || $("dialog[open]")) return;
  if (files.length > 1) toast("One photo at a time: this is the first.");
  if (location.hash) location.hash = "";
  recognise(files[0]);
}

for (const [button, input] of [[$("#take"), $("#camera")], [$("#choose"), $("#file")]]) {
  button.onclick = () => input.click();
  input.onchange = () => {
    take(input.files);
    input.value = ""; // Or choosing the same file again would be no change.
  };
}

addEventListener("paste", (event) => take(event.clipboardData.files));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  take(event.dataTransfer.files);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") toast(event.reason.message);
});
addEventListener("hashchange", route);
route();
