// Follows the dashboard's own links without reloading it: Streamlit reruns when the browser's history changes.
if (!window.toolsiftLinks) {
  window.toolsiftLinks = true;

  const redraw = () => dispatchEvent(new PopStateEvent("popstate"));

  const follow = (url) => {
    if (url.pathname !== location.pathname) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    history.pushState({}, "", url);
    redraw();
  };

  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ts a[href]");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (link.getAttribute("href").startsWith("/")) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    follow(new URL(link.href));
  });

  // A chart's `meta` says where its bars lead: one address for any day, or one for each row.
  const followBar = (chart, bar) => {
    const { days, rows } = chart.layout.meta ?? {};
    const address = days ?? rows?.[bar.y];
    if (!address) return;
    const url = new URL(address, location.href);
    if (days) for (const end of ["since", "until"]) url.searchParams.set(end, bar.x.slice(0, 10));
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

  // Brings the call that a link named into view, once for each address.
  let shown;
  const showCall = () => {
    const call = document.querySelector("[data-stale=false] .ts-step.scroll-here");
    if (call && shown !== location.href) call.scrollIntoView({ block: "center" });
    shown = call && location.href;
  };

  // Redraws when the store has changed, but never over a drawing that is under way.
  const watchStore = async () => {
    const response = document.hidden ? null : await fetch("/version").catch(() => null);
    const version = response?.ok && (await response.text());
    const drawn = document.querySelector("[data-test-script-state=notRunning] #drawn");
    if (version && drawn && drawn.dataset.version !== version) redraw();
    setTimeout(watchStore, 4000);
  };
  watchStore();

  new MutationObserver(() => {
    linkCharts();
    showCall();
  }).observe(document.body, { childList: true, subtree: true });
}
