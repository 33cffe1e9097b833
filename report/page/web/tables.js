// Any table of the results. A cell that names an item or a measure leads to it.

function tableRow(table, cells) {
  const field = (name) => cells[table.columns.indexOf(name)];
  const place = { model: field("model"), language: field("language"), variant: field("variant") };
  const drawn = cells.map((text, at) => {
    const column = table.columns[at];
    const measure = table.name === "checks" ? `check:${text}` : text;
    const target =
      (["item", "claim", "choice"].includes(column) && itemsById.has(text) && { item: text }) ||
      (column === "measure" && index.measures.includes(measure) && { measure });
    const kind = table.numeric.includes(at) ? "number" : text.length < 45 && "short";
    const content = target ? element("a", { href: address({ ...target, ...place }) }, text) : text;
    return element("td", { class: kind }, element("bdi", {}, content));
  });
  return element("tr", {}, drawn);
}

async function showTable(details, filter = "") {
  const table = await load(details.dataset.block);
  const scroller = element("div", { class: "scroller", tabindex: 0 });
  const input = element("input", {
    type: "search",
    value: filter,
    placeholder: "Filter rows",
    "aria-label": "Filter rows",
    oninput: draw,
  });
  function draw() {
    const words = input.value.toLowerCase().split(/\s+/);
    const rows = table.rows.filter((cells) =>
      words.every((word) => cells.join("\n").toLowerCase().includes(word)),
    );
    const heads = table.header.map((name, at) =>
      element("th", { scope: "col", class: table.numeric.includes(at) && "number" }, name),
    );
    const body = element("tbody");
    scroller.replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, heads)), body));
    paged(body, rows, 100, (cells) => tableRow(table, cells), scroller);
  }
  draw();
  details.replaceChildren(details.firstElementChild, input, scroller);
  details.open = true;
}

function startTables() {
  for (const details of document.querySelectorAll("details.table")) {
    details.addEventListener(
      "toggle",
      () => details.open && details.children.length === 1 && showTable(details),
    );
  }
}
