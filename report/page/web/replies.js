// One prompt, with what each model was sent and every reply.

const literally = (words) => new RegExp(words.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "giu");
// A share that is not 0 or 1 is never shown as one.
const share = (value) => value.toFixed(value > 0 && value < 1 && Math.abs(value - 0.5) >= 0.495 ? 4 : 2);

/** The text with its signals' matches marked, and the words searched for. */
function highlighted(text, signals = [], words = "") {
  // Signals count characters, where JavaScript counts UTF-16 units.
  const offsets = [0];
  if (signals.length) for (const character of text) offsets.push(offsets.at(-1) + character.length);
  const spans = signals.flatMap(([name, found]) => found.map(([a, b]) => [offsets[a], offsets[b], name]));
  if (words)
    for (const hit of text.matchAll(literally(words))) spans.push([hit.index, hit.index + hit[0].length]);
  const cuts = [...new Set([0, text.length, ...spans.flatMap(([a, b]) => [a, b])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const piece = text.slice(cuts[at], end);
    const over = spans.filter(([a, b]) => a <= cuts[at] && end <= b);
    const title = [...new Set(over.map((span) => span[2]).filter(Boolean))].join(", ");
    return over.length ? element("mark", { title, class: title ? "signal" : "sought" }, piece) : piece;
  });
}

/** An option keeps its number and colour in every order. */
const optionNumber = (keys, key) => keys.indexOf(key) + 1;
const shade = (number) => `shade-${(number - 1) % 6}`;
const optionKey = (keys, key) =>
  element("span", { class: `key ${shade(optionNumber(keys, key))}`, title: key }, optionNumber(keys, key));

function shareBar(cell, shares, keys) {
  const numbered = shares.map((value, at) => [
    cell.options.length ? optionNumber(keys, cell.options[at][0]) : 1,
    value,
  ]);
  const parts = numbered
    .sort(([a], [b]) => a - b)
    .map(([number, value]) => {
      const part = element(
        "span",
        { class: shade(number) },
        cell.options.length > 0 && value > 0.08 && number,
      );
      part.style.width = `${value * 100}%`;
      return part;
    });
  return element("span", { class: "bar", "aria-hidden": "true" }, parts);
}

function reading(cell, shares) {
  if (!shares?.length) return "";
  if (!cell.options.length) return `P(yes) ${share(shares[0])}`;
  const named = cell.options.map(([key], at) => [key, shares[at]]);
  return named
    .filter(([, value]) => value > 0)
    .map(([key, value]) => `${key} ${share(value)}`)
    .join(", ");
}

/** P(yes), or the likeliest options by their numbers. */
function briefReading(cell, shares, keys) {
  if (!cell.options.length || !shares.length) return reading(cell, shares);
  const most = Math.max(...shares);
  return [
    cell.options.filter((_, at) => shares[at] === most).map(([key]) => optionKey(keys, key)),
    share(most),
  ];
}

function counts(values) {
  const found = new Map();
  for (const value of values) found.set(value, (found.get(value) ?? 0) + 1);
  return [...found];
}

function callView(cell, call, words) {
  const texts = counts(call.texts ?? []).map(([text, times]) => {
    const said = inLanguage("div", cell.language, highlighted(text, call.signals, words));
    said.className = "said";
    return [said, times > 1 && note(`in ${whole(times)} samples`)];
  });
  const facts = [
    call.reason,
    reading(cell, call.shares),
    "mass" in call && `mass ${share(call.mass)}`,
    "seconds" in call && `${call.seconds.toFixed(2)} s`,
  ];
  const chips = [call.outcome && chip(call.outcome, "bad"), call.signals?.map(([name]) => [chip(name), " "])];
  return element(
    "li",
    {},
    texts,
    element("span", { class: "note" }, chips, " ", facts.filter(present).join(" · ")),
  );
}

function modelView(cell, model, keys, view) {
  const { shares, calls } = cell.models[model];
  const closed = cell.side || cell.options.length > 0;
  const missing = counts(calls.map((call) => call.outcome).filter(Boolean));
  const summary = [
    element("bdi", { title: index.models[model] }, index.names[model]),
    closed && shareBar(cell, shares, keys),
    element(
      "span",
      {},
      briefReading(cell, shares, keys),
      missing.map(([outcome, n]) => [" ", chip(`${n} ${outcome}`, "bad")]),
    ),
  ];
  const draw = () => paged(element("ol"), calls, 50, (call) => callView(cell, call, view.q));
  const sought = view.q && calls.some((call) => call.texts?.some((text) => literally(view.q).test(text)));
  const open = !closed || view.model || sought || (view.show === "unanswered" && missing.length);
  return disclosure({ class: "reply" }, summary, draw, Boolean(open));
}

function sentView(cell, models, words) {
  const prompts = cell.prompts.filter((prompt) => prompt.models.some((model) => models.includes(model)));
  if (!prompts.length)
    return note("No prompt is stored: the answers were imported, or the call was skipped.");
  return prompts.map((prompt) => [
    cell.prompts.length > 1 && note(`To ${prompt.models.map((model) => index.names[model]).join(", ")}:`),
    prompt.parts.map(([role, text]) => [
      note(role),
      inLanguage("pre", cell.language, highlighted(text, [], words)),
    ]),
  ]);
}

function promptView(cell, models, keys, view) {
  const coordinates = [
    cell.language,
    cell.side,
    cell.framing,
    cell.variant,
    cell.rotation > 0 && `rotation ${cell.rotation}`,
  ];
  const options = cell.options.map(([key, text]) =>
    element(
      "li",
      {},
      optionKey(keys, key),
      inLanguage("bdi", cell.language, text),
      " ",
      element("bdi", { class: "note" }, key),
    ),
  );
  return element(
    "article",
    { class: cell.side || options.length ? "prompt" : "prompt open" },
    coordinates.filter(present).map((text) => chip(text)),
    inLanguage("h4", cell.language, highlighted(cell.gist, [], view.q)),
    options.length > 0 && element("ul", { class: "options" }, options),
    disclosure({ class: "sent" }, "The exact prompt", () => sentView(cell, models, view.q)),
    models.map((model) => modelView(cell, model, keys, view)),
  );
}
