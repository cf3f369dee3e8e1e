// Some browsers keep a page for Back in spite of no-store. By then, the history that it was made
// from may have been erased, so it is hidden and loaded again.
addEventListener("pagehide", (event) => {
  if (event.persisted) document.body.style.visibility = "hidden";
});
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
