// Building the page. Strings only ever become text nodes, so a landmark's name cannot be markup.

export const $ = (selector) => document.querySelector(selector);

/** `what` is a tag with classes, as in "p.small". Children that are false, null or "" are left out. */
export function make(what, properties = {}, ...children) {
  const [tag, ...classes] = what.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const place = ({ city, country }) => [city, country].filter(Boolean).join(", ");
export const linkTo = (landmark) => `#gallery/${encodeURIComponent(landmark.id)}`;

export function position({ lat, lon }) {
  const degrees = (value, sides) => `${Math.abs(value).toFixed(4)}° ${sides[+(value < 0)]}`;
  return lat === null ? "" : `${degrees(lat, "NS")}, ${degrees(lon, "EW")}`;
}

let fading;

export function toast(message) {
  $("#toast").textContent = message;
  clearTimeout(fading);
  fading = setTimeout(() => fill($("#toast")), 3000 + 40 * message.length);
}

/** Shows a dialog, and resolves to the value of the button that closed it. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
