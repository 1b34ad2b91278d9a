// Elements and wording. All text goes in as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const total = (items, amount) => items.reduce((sum, item) => sum + amount(item), 0);

// element("a.row", { href }, ...children); children that are null or false are left out.
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const figures = (count) => count.toLocaleString("en");
const noun = (count, one, many = `${one}s`) => (count === 1 ? one : many);
const counted = (count, ...forms) => (count ? `${figures(count)}\u00a0${noun(count, ...forms)}` : null);
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const listFormat = new Intl.ListFormat("en-GB");
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "long", year: "numeric", timeZone: "UTC" });
const daysIn = ({ first, last }) => (new Date(last) - new Date(first)) / 864e5 + 1;
const yearOf = (day) => Number(day.slice(0, 4));

// Days for one visit, years for a longer acquaintance.
function when({ first, last }) {
  if (!first) return null;
  if (daysIn({ first, last }) > 120 && yearOf(first) !== yearOf(last)) return `${yearOf(first)}–${yearOf(last)}`;
  return dayFormat.formatRange(new Date(first), new Date(last));
}
