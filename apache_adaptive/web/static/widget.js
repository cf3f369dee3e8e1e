// <script src="/adaptive/widget.js" defer></script> shows suggestions in its own place.
// data-limit="3" sets how many; data-target="#id" puts them in that element instead.
// data-layout="cards" or "list" chooses the layout.
// widget.conf adds it with data-auto. It then shows after the article, and only on a public page
// that has no other.
(() => {
  const TIMEOUT_MS = 5000;
  const RETRY_MS = 200;
  const script = document.currentScript;
  const isAutomatic = "auto" in script.dataset;
  // The widget that is in the page, if any, and how often the visitor has left the page.
  let shown = null;
  let departures = 0;
  // For each style sheet's URL, a promise that it has loaded or failed.
  const styles = new Map();

  const hasAnother = () => {
    const tags = [...document.scripts].filter((tag) => tag.src.split("?")[0] === script.src);
    const hasOwnTag = tags.some((tag) => !("auto" in tag.dataset));
    return hasOwnTag || tags[0] !== script || document.querySelector(".adaptive-widget");
  };
  const endpoint = (name, page) => {
    const url = new URL(name, script.src);
    url.searchParams.set("page", page.pathname + page.search);
    return url;
  };

  // Gives nothing if there is nothing to suggest, or if the handler fails.
  const fetchWidget = () =>
    new Promise((resolve) => {
      const url = endpoint("fragment", location);
      for (const name of ["limit", "layout"]) {
        if (script.dataset[name]) url.searchParams.set(name, script.dataset[name]);
      }
      if (isAutomatic) url.searchParams.set("auto", "1");
      // Unlike innerHTML, this way of parsing is allowed under Trusted Types.
      const request = new XMLHttpRequest();
      request.open("GET", url);
      request.responseType = "document";
      request.timeout = TIMEOUT_MS;
      request.onloadend = () =>
        resolve(request.status === 200 && request.response?.body?.firstElementChild);
      request.send();
    });

  const loadStyle = (link) => {
    const url = link.href;
    link.remove();
    if (!styles.has(url)) {
      styles.set(url, new Promise((resolve) => (link.onload = link.onerror = resolve)));
      document.head.append(link);
    }
    return styles.get(url);
  };

  // They are loaded first, so that the widget has its final size when it appears.
  const loadStyles = (widget) => {
    const links = [...widget.querySelectorAll("link[rel=stylesheet]")];
    return Promise.all(links.map(loadStyle));
  };

  const reportClick = (event) => {
    const link = event.target.closest("li a");
    if (link) navigator.sendBeacon(endpoint("click", link));
  };

  const place = (widget, { placeIn, placeAfterArticle }) => {
    if (isAutomatic) return placeAfterArticle(widget);
    const target = script.dataset.target && document.querySelector(script.dataset.target);
    if (target) return placeIn(target, null, widget);
    if (document.body.contains(script)) return placeIn(script.parentNode, script.nextSibling, widget);
    return placeIn(document.body, null, widget);
  };

  const replaceShown = (widget) => {
    widget.style.cssText = shown.style.cssText;
    widget.style.visibility = "";
    shown.replaceWith(widget);
    return true;
  };

  const scrolled = async () => {
    await new Promise((resolve) => addEventListener("scroll", resolve, { once: true, capture: true }));
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  };

  const show = async () => {
    const departuresAtStart = departures;
    // If the handler is down, the page goes without a widget and without an error.
    const module = import(new URL("placement.js", script.src)).catch(() => null);
    const [widget, placement] = await Promise.all([fetchWidget(), module]);
    if (!widget || !placement) return;
    await loadStyles(widget);
    widget.addEventListener("click", reportClick);
    while (departures === departuresAtStart) {
      if (shown ? replaceShown(widget) : place(widget, placement)) {
        shown = widget;
        return;
      }
      await scrolled();
    }
  };

  // The page may come back from the back/forward cache after Forget me. So the links go when the
  // visitor leaves, and an empty box keeps their place until new ones have come.
  const empty = () => {
    departures += 1;
    if (!shown) return;
    const minHeight = `${shown.getBoundingClientRect().height}px`;
    Object.assign(shown.style, { minHeight, boxSizing: "border-box", visibility: "hidden" });
    shown.replaceChildren();
  };

  const load = () => {
    if (isAutomatic && (window !== window.top || hasAnother())) return;
    addEventListener("pagehide", (event) => event.persisted && empty());
    addEventListener("pageshow", (event) => event.persisted && show());
    show();
  };

  // A page that is only being prerendered has not been viewed.
  const start = () =>
    document.prerendering ? document.addEventListener("prerenderingchange", load) : load();
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
