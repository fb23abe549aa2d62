// Follows the dashboard's own links without reloading it: Streamlit reruns when the browser's history changes.
if (!window.toolsiftLinks) {
  window.toolsiftLinks = true;

  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ts a[href]");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (link.getAttribute("href").startsWith("/")) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    history.pushState({}, "", link.href);
    dispatchEvent(new PopStateEvent("popstate"));
  });

  // Brings the call that a link named into view, once for each address.
  let shown;
  new MutationObserver(() => {
    const call = document.querySelector("[data-stale=false] .ts-step.scroll-here");
    if (!call) shown = undefined;
    if (!call || shown === location.href) return;
    shown = location.href;
    call.scrollIntoView({ block: "center" });
  }).observe(document.body, { childList: true, subtree: true });
}
