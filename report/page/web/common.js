// Text from a spec or a model only ever becomes a text node: nothing here parses HTML.

const byId = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en");
const partOf = (part, all, noun) =>
  `${part < all ? `${whole(part)} of ` : ""}${whole(all)} ${noun}${all === 1 ? "" : "s"}`;
const present = (part) => part !== false && part != null && part !== "";

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (present(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(present)) node.append(child);
  return node;
}

const chip = (text, kind = "") => element("bdi", { class: `chip ${kind}` }, text);
const note = (...children) => element("p", { class: "note" }, children);
const inLanguage = (tag, language, ...children) => element(tag, { lang: language, dir: "auto" }, children);

/** The address of a view. A pooled language or variant, "all", narrows nothing. */
function address(view) {
  const narrows = ([name, value]) => value && !(value === "all" && ["language", "variant"].includes(name));
  return `#${new URLSearchParams(Object.entries(view).filter(narrows))}`;
}

/** Fills a container a page at a time, so that no list is too long to draw. */
function paged(container, entries, size, draw, buttonPlace = container) {
  let shown = 0;
  const more = element("button", { type: "button", onclick: showPage });
  function showPage() {
    container.append(...entries.slice(shown, (shown += size)).map(draw));
    more.textContent = `Show more (${whole(entries.length - shown)} left)`;
    if (shown >= entries.length) return more.remove();
    const focused = document.activeElement === more;
    buttonPlace.append(more);
    if (focused) more.focus({ preventScroll: true });
  }
  showPage();
  return container;
}

/** A <details> whose content is drawn when it first opens. */
function disclosure(attributes, summary, draw, open = false) {
  const details = element("details", attributes, element("summary", {}, summary));
  const fill = () => details.append(element("div", {}, draw()));
  if (open) fill();
  else details.addEventListener("toggle", fill, { once: true });
  details.open = open;
  return details;
}

const blocks = new Map();

function load(name) {
  if (!blocks.has(name)) {
    const packed = atob(byId(`data-${name}`).textContent);
    const bytes = new Uint8Array(packed.length);
    for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
    const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    blocks.set(name, new Response(unpacked).json());
  }
  return blocks.get(name);
}

const index = await load("index");
const itemsById = new Map(index.items.map((item) => [item.id, item]));
const cellsOf = async (item) => (await load(item.block))[item.id];
const shortName = (model) => index.names[index.models.indexOf(model)];
