/** A plot or a list is one stop for Tab. The arrow keys move between its links. */
function rove(group) {
  group.addEventListener("keydown", (event) => {
    const links = [...group.querySelectorAll("a")];
    const at = links.indexOf(document.activeElement);
    const to = {
      ArrowDown: at + 1,
      ArrowRight: at + 1,
      ArrowUp: at - 1,
      ArrowLeft: at - 1,
      Home: 0,
      End: links.length - 1,
    };
    const next = at >= 0 && !event.altKey && !event.metaKey && links[to[event.key]];
    if (!next) return;
    event.preventDefault();
    links[at].tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  });
}

async function follow() {
  if (!location.hash.includes("=")) return;
  const view = currentView();
  if (view.table) {
    const details = [...document.querySelectorAll("details.table")].find(
      (found) => found.dataset.table === view.table,
    );
    if (details) await showTable(details, view.filter);
    (details ?? byId("tables")).scrollIntoView();
    details?.firstElementChild.focus({ preventScroll: true });
    return;
  }
  await showExplorer(view, () => {
    byId(
      matchMedia("(max-width: 800px)").matches && (view.item || view.measure) ? "detail" : "explorer",
    ).scrollIntoView();
    byId("detail").focus({ preventScroll: true });
  });
}

startExplorer();
startTables();
addEventListener("hashchange", follow);
// A link to where the address already points changes nothing, yet must still lead there.
addEventListener(
  "click",
  (event) => event.target.closest("a")?.getAttribute("href") === location.hash && follow(),
);
await follow();
if (!latestShowing) await showExplorer({});
for (const plot of document.querySelectorAll(".panel svg")) {
  plot.querySelectorAll("a").forEach((link, at) => link.setAttribute("tabindex", at ? -1 : 0));
  rove(plot);
}
rove(byId("items"));
await startExtras();
document.body.classList.add("ready");
