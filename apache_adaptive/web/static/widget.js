// <script src="/adaptive/widget.js" defer></script> shows suggestions in its own place.
// data-limit="3" sets how many; data-target="#id" puts them in that element instead.
// data-layout="cards" or "list" chooses the layout.
// widget.conf adds it with data-auto. It then shows only on a public page that has no other.
(() => {
  const script = document.currentScript;
  const isAutomatic = "auto" in script.dataset;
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

  const show = (widget) => {
    widget.addEventListener("click", (event) => {
      const link = event.target.closest("li a");
      if (link) navigator.sendBeacon(endpoint("click", link));
    });
    const target = script.dataset.target && document.querySelector(script.dataset.target);
    if (target) target.append(widget);
    else if (document.body.contains(script)) script.after(widget);
    else document.body.append(widget);
  };

  const load = () => {
    if (isAutomatic && (window !== window.top || hasAnother())) return;
    const url = endpoint("fragment", location);
    for (const name of ["limit", "layout"]) {
      if (script.dataset[name]) url.searchParams.set(name, script.dataset[name]);
    }
    if (isAutomatic) url.searchParams.set("auto", "1");
    // Unlike innerHTML, this way of parsing is allowed under Trusted Types.
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "document";
    request.timeout = 5000;
    request.onload = () => {
      const widget = request.status === 200 && request.response?.body?.firstElementChild;
      if (widget) show(widget);
    };
    request.send();
  };

  // A page that is only being prerendered has not been viewed.
  const start = () =>
    document.prerendering ? document.addEventListener("prerenderingchange", load) : load();
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
