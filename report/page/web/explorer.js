// The explorer. All that it shows follows from the address: #item=…, #measure=…, and the filters.

const FILTERS = ["show", "model", "language", "variant"];
const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const filtersOf = (view) => Object.fromEntries(["q", ...FILTERS].map((name) => [name, view[name]]));
const modelsOf = (view) =>
  [...index.models.keys()].filter((at) => !view.model || index.models[at] === view.model);
const searchable = new WeakMap();

function isShown(call, show) {
  return show === "unanswered" ? call.outcome : call.signals?.some(([name]) => `signal:${name}` === show);
}

function cellsInView(cells, view) {
  const models = modelsOf(view);
  return cells.filter(
    (cell) =>
      ["language", "variant"].every((name) => !view[name] || cell[name] === view[name]) &&
      (!view.show ||
        models.some((model) => cell.models[model].calls.some((call) => isShown(call, view.show)))),
  );
}

function holds(part, texts, words) {
  if (!searchable.has(part)) searchable.set(part, texts().flat(Infinity).join("\n").toLowerCase());
  return searchable.get(part).includes(words);
}

async function matches(item, view, words) {
  const named = !words || holds(item, () => [item.id, item.kind, item.tags], words);
  if (named && !view.show && !view.variant) return true;
  const models = modelsOf(view);
  return cellsInView(await cellsOf(item), view).some(
    (cell) =>
      named ||
      holds(
        cell,
        () => [cell.gist, cell.options, cell.prompts.map(({ parts }) => parts.map(([, text]) => text))],
        words,
      ) ||
      models.some((at) =>
        holds(cell.models[at], () => cell.models[at].calls.map((call) => call.texts ?? []), words),
      ),
  );
}

function itemLink(item, view) {
  const [language, gist] = item.wording.find(([code]) => code === (view.language ?? "en")) ?? item.wording[0];
  const attributes = {
    href: address({ item: item.id, ...filtersOf(view) }),
    "aria-current": item.id === view.item,
  };
  return element(
    "a",
    { ...attributes, tabindex: -1 },
    element("b", {}, item.id),
    inLanguage("span", language, gist),
  );
}

function showList(found, view) {
  const list = byId("items");
  const scrolled = list.scrollTop;
  byId("found").textContent = partOf(found.length, index.items.length, "item");
  list.replaceChildren();
  paged(list, found, 200, (item) => itemLink(item, view));
  const current = list.querySelector("[aria-current]") ?? list.querySelector("a");
  if (!current) return;
  current.tabIndex = 0;
  const visible = current.offsetTop >= scrolled && current.offsetTop < scrolled + list.clientHeight;
  list.scrollTop = visible ? scrolled : current.offsetTop;
}

async function itemView(item, view) {
  const every = await cellsOf(item);
  const rank = (cell) =>
    index.variants.indexOf(cell.variant) * index.languages.length + index.languages.indexOf(cell.language);
  const cells = cellsInView(every, view).sort(
    (a, b) => rank(a) - rank(b) || a.framing.localeCompare(b.framing),
  );
  const keys = every[0].options.map(([key]) => key);
  const facts = [
    item.kind,
    ...item.tags.map((tag) => `tag ${tag}`),
    item.expect !== null && `expect ${item.expect}`,
  ];
  const narrowed = cells.length < every.length || view.model;
  return [
    element("h3", {}, item.id),
    note(
      facts.filter(present).map((fact) => [chip(fact), " "]),
      item.mirrors && [
        "mirrors ",
        element("a", { href: address({ item: item.mirrors }) }, item.mirrors),
        ". ",
      ],
      `${partOf(cells.length, every.length, "prompt")}. `,
      narrowed && element("a", { href: address({ item: item.id }) }, "Show all, for every model"),
    ),
    paged(element("div", { class: "prompts" }), cells, 12, (cell) =>
      promptView(cell, modelsOf(view), keys, view),
    ),
  ];
}

/** The figures of a measure, with the score of each unit behind them. */
async function measureView(view) {
  const measure = await load(`measure-${index.measures.indexOf(view.measure)}`);
  const fits = (figure) => (name) => !view[name] || [view[name], "all"].includes(figure[name]);
  const found = measure.figures.filter((figure) =>
    ["model", "language", "variant", "group"].every(fits(figure)),
  );
  const figures = found.slice(0, 60);
  const reversed = new Set(measure.reversed);
  const row = (attributes, heading, cell) =>
    element(
      "tr",
      attributes,
      element("th", { scope: "row" }, heading),
      figures.map((figure) => element("td", { class: "number" }, cell(figure))),
    );
  const unitRow = ([at, [unit, items]]) => {
    const link = (item, place, text) => element("a", { href: address({ ...filtersOf(place), item }) }, text);
    const named = items.map((item, n) => [
      n > 0 && ", ",
      link(item, view, item),
      reversed.has(item) && " (−)",
    ]);
    const score = (figure) =>
      items.length === 1 && figure.scores[at] ? link(items[0], figure, figure.scores[at]) : figure.scores[at];
    return row({}, items.length === 1 && items[0] === unit ? named : [`${unit}: `, named], score);
  };
  const heads = figures.map((figure) => {
    const parts = [shortName(figure.model), figure.language, figure.variant, figure.group];
    return element(
      "th",
      { scope: "col", class: "number" },
      parts.filter((part) => part && part !== "all").map((part) => element("div", {}, part)),
    );
  });
  const totals = { estimate: measure.name, interval: "95% interval", answered: "calls answered" };
  const body = element(
    "tbody",
    {},
    Object.entries(totals).map(([field, name]) => row({ class: "total" }, name, (figure) => figure[field])),
  );
  const table = element("table", {}, element("thead", {}, element("tr", {}, element("td"), heads)), body);
  const scroller = element("div", { class: "scroller", tabindex: 0 }, table);
  const units = [...measure.units.entries()].filter(([at]) => figures.some((figure) => at in figure.scores));
  paged(body, units, 200, unitRow, scroller);
  return [
    element("h3", {}, measure.name),
    element("p", {}, measure.title),
    note(
      "Each row is one unit's score, and leads to its answers. ",
      reversed.size > 0 && "(−) marks an item for which agreeing lowers the score. ",
      found.length > figures.length &&
        `These are ${figures.length} of ${whole(found.length)} figures: choose a model, language or variant.`,
    ),
    figures.length ? scroller : note("It has no figure for this model, language and variant."),
  ];
}

async function detailView(view, first) {
  for (const [name, known] of [
    ["item", [...itemsById.keys()]],
    ["measure", index.measures],
    ["model", index.models],
  ]) {
    if (view[name] && !known.includes(view[name]))
      return element("p", {}, `This report has no ${name} “${view[name]}”.`);
  }
  if (view.measure) return measureView(view);
  const item = itemsById.get(view.item) ?? first;
  return item ? itemView(item, view) : element("p", {}, "Nothing matches.");
}

let latestShowing = 0;

/** `arrived` is called once a view that needs no search is drawn, and else at the end. */
async function showExplorer(view, arrived = () => {}) {
  const showing = ++latestShowing;
  const draw = async (first) => {
    const detail = await detailView(view, first);
    if (showing !== latestShowing) return;
    byId("detail").replaceChildren(...[detail].flat());
    arrived();
  };
  for (const name of FILTERS) byId(name).value = view[name] ?? "";
  if (byId("search").value.trim() !== (view.q ?? "")) byId("search").value = view.q ?? "";
  const direct = view.item || view.measure;
  if (direct) await draw();
  byId("found").textContent = "Searching…";
  const found = [];
  // Narrowing by variant alone would unpack every reply, to say little.
  const sought = view.q || view.show || !direct ? view : { ...view, variant: "" };
  for (const item of index.items) {
    if (await matches(item, sought, view.q?.toLowerCase())) found.push(item);
    if (showing !== latestShowing) return;
  }
  showList(found, view);
  if (!direct) await draw(found[0]);
}

function startExplorer() {
  const same = (names) => names.map((name) => [name, name]);
  const choices = {
    show: [
      ["", "All replies"],
      ["unanswered", "Unanswered calls"],
      ...index.signals.map((name) => [`signal:${name}`, `Signal ${name}`]),
    ],
    model: [["", "All"], ...index.models.map((model, at) => [model, index.names[at]])],
    language: [["", "All"], ...same(index.languages)],
    variant: [["", "All"], ...same(index.variants)],
  };
  const change = (changes) => {
    const { table, filter, ...kept } = location.hash.includes("=") ? currentView() : {};
    const target = address({ ...kept, ...changes });
    history.replaceState(null, "", target === "#" ? "#explorer" : target);
    showExplorer(currentView());
  };
  const anew = { item: "", measure: "", group: "" };
  for (const name of FILTERS) {
    byId(name).append(...choices[name].map(([value, text]) => new Option(text, value)));
    byId(name).addEventListener("change", () =>
      change({ [name]: byId(name).value, ...(name === "show" && anew) }),
    );
  }
  let typing;
  byId("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => change({ q: byId("search").value.trim(), ...anew }), 120);
  });
}
