// Pictures, small and large.

const viewer = byId("viewer");

const picture = ({ image }) => element("img", { src: image.src, alt: "", loading: "lazy", decoding: "async", draggable: false });

function album(pictures) {
  const open = (index) => ({ onclick: () => enlarge(pictures, index), ariaLabel: `Enlarge: ${pictures[index].landmark.name}` });
  return pictures.length > 0 && element("div.album", {}, pictures.map((one, index) => element("button", open(index), picture(one))));
}

function enlarge(pictures, index) {
  const { image, landmark, day } = pictures[index];
  const large = viewer.querySelector("img");
  large.onload = () => (large.style.width = `${Math.min(2.5 * large.naturalWidth, 900)}px`);
  Object.assign(large, { src: image.src, alt: landmark.name });
  viewer.querySelector("figcaption").textContent = dotted(landmark.name, when({ first: day, last: day }));
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).hidden = pictures.length < 2;
    byId(id).onclick = () => enlarge(pictures, (index + step + pictures.length) % pictures.length);
  }
  if (!viewer.open) viewer.showModal();
}

viewer.onclick = (event) => event.target.matches("#previous, #next") || viewer.close();
viewer.onkeydown = (event) => byId({ ArrowLeft: "previous", ArrowRight: "next" }[event.key])?.click();
