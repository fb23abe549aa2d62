// Follows the dashboard's own links without reloading it, and keeps the reader's place.
if (!window.toolsiftLinks) {
  window.toolsiftLinks = true;

  const main = () => document.querySelector("[data-testid=stMain]");
  const panels = () => [...document.querySelectorAll(".ts details")];
  // Each drawing leaves a new mark. It is found only while no drawing is under way.
  const mark = () => document.querySelector("[data-test-script-state=notRunning] #drawn")?.dataset;

  let drawnRun, whenDrawn;

  // Brings the call that a link named into view, with what a search found in it.
  const showCall = () => {
    const call = document.querySelector(".ts-step.scroll-here");
    for (const panel of call?.querySelectorAll("details:has(mark)") ?? []) panel.open = true;
    call?.scrollIntoView({ block: "center" });
  };
  whenDrawn = showCall;

  const places = new Map();
  const rememberPlace = () => places.set(location.href, [main().scrollTop, panels().map((panel) => panel.open)]);
  const returnToPlace = () => {
    if (!places.has(location.href)) return showCall();
    const [top, opened] = places.get(location.href);
    panels().forEach((panel, index) => (panel.open = opened[index]));
    main().scrollTo(0, top);
  };
  document.addEventListener("click", rememberPlace, true);
  addEventListener("popstate", (event) => event.isTrusted && (whenDrawn = returnToPlace));

  // Streamlit reruns when the browser's history changes.
  const redraw = (then) => {
    whenDrawn = then;
    dispatchEvent(new PopStateEvent("popstate"));
  };

  const follow = (url) => {
    history.pushState({}, "", url);
    redraw(showCall);
  };

  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ts a[href]");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (link.getAttribute("href").startsWith("/")) main().scrollTo(0, 0);
    // The next page of a list is read from its top.
    else if (link.closest(".ts-pager")) link.closest("[data-testid=stLayoutWrapper]").previousElementSibling?.scrollIntoView();
    follow(new URL(link.href));
  });

  // A chart's `meta` says where its bars lead: one address for any day, or one for each row.
  const followBar = (chart, bar) => {
    const { days, rows } = chart.layout.meta ?? {};
    const address = days ?? rows?.[bar.y];
    if (!address) return;
    const url = new URL(address, location.href);
    if (days) for (const end of ["since", "until"]) url.searchParams.set(end, bar.x.slice(0, 10));
    rememberPlace();
    main().scrollTo(0, 0);
    follow(url);
  };

  const linked = new WeakSet();
  const linkCharts = () => {
    for (const chart of document.querySelectorAll(".js-plotly-plot")) {
      if (linked.has(chart) || !chart.on) continue;
      linked.add(chart);
      chart.on("plotly_click", ({ points }) => followBar(chart, points[0]));
    }
  };

  // New data redraws a page that nobody has begun to read. Anyone who has is offered a button.
  const offer = Object.assign(document.createElement("button"), {
    className: "ts-refresh",
    textContent: "New data arrived. Show it",
    hidden: true,
    onclick: () => redraw(returnToPlace),
  });
  document.body.append(offer);

  const isBeingRead = () =>
    main().scrollTop > 0 || panels().some((panel) => panel.open) || /page=/.test(location.search) || String(getSelection());

  const watchStore = async () => {
    const before = document.hidden ? null : mark();
    const response = before && (await fetch(before.versionAt).catch(() => null));
    const version = response?.ok && (await response.text());
    if (version && mark()?.run === before.run && before.version !== version) {
      if (before.live === "True" && !isBeingRead()) redraw();
      else offer.hidden = false;
    }
    setTimeout(watchStore, 4000);
  };
  watchStore();

  new MutationObserver(() => {
    linkCharts();
    const run = mark()?.run;
    if (!run || run === drawnRun) return;
    offer.hidden = true;
    whenDrawn?.();
    [drawnRun, whenDrawn] = [run, null];
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["data-test-script-state"] });
}
