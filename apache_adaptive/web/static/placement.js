// Puts the widget into a page without harming its layout or moving what is being read.
// A place is tried by inserting the widget and measuring. Nothing is painted in between.
import { findArticle } from "./article.js";

// A longer page may get a scroll bar, which takes up to this much from everything's width.
const SCROLL_BAR_PIXELS = 20;
const NARROWEST_PIXELS = 120;
// Text that starts further in is in a column or a teaser, and is no guide.
const MOST_INDENT_PERCENT = 15;

const boxOf = (element) => element.getBoundingClientRect();
const isOnScreen = (box) => box.width > 0 && box.bottom > 0 && box.top < innerHeight;
// The others are banners and menus, which lie on top of the page on purpose.
const isInFlow = (element) => ["static", "relative"].includes(getComputedStyle(element).position);

// Each of these returns false if it has to be called again once the reader has scrolled.

export function placeIn(parent, before, widget) {
  if (!measure(parent, () => parent.insertBefore(widget, before)).pushes || !canWait()) return true;
  widget.remove();
  return false;
}

export function placeAfterArticle(widget) {
  const { body, ends, comments } = findArticle();
  const tryAfter = (node) => {
    widget.remove();
    const effect = measure(node.parentNode, () => {
      node.after(widget);
      alignWithText(widget, body);
    });
    return { fits: !effect.distorts && isInTheClear(widget, node), pushes: effect.pushes };
  };

  for (const end of ends) {
    const { fits, pushes } = tryAfter(end);
    if (!fits) continue;
    if (!pushes) return true;
    const later = comments && tryAfter(comments);
    if (later?.fits && !later.pushes) return true;
    if (canWait()) break;
    tryAfter(end);
    return true;
  }
  widget.remove();
  return false;
}

// A place on the first screen may never leave it. And a reader who has come back or reloaded
// expects the widget where it was.
function canWait() {
  return scrollY > 0 && performance.getEntriesByType("navigation")[0]?.type === "navigate";
}

// What `insert` does to the elements around `parent`.
function measure(parent, insert) {
  const around = [];
  for (let element = parent; element; element = element.parentElement) {
    for (const child of element.children) around.push([child, boxOf(child)]);
  }
  const pageWidth = document.documentElement.scrollWidth;
  insert();
  const effect = { pushes: false, distorts: document.documentElement.scrollWidth > pageWidth };
  for (const [element, old] of around) {
    const now = boxOf(element);
    const sideways = Math.max(Math.abs(now.left - old.left), Math.abs(now.width - old.width));
    if (sideways > SCROLL_BAR_PIXELS) effect.distorts = true;
    // When the browser scrolls to keep the reader's place, the top of what holds the widget moves.
    const moved = Math.abs(now.top - old.top) > 1 && !element.contains(parent);
    if (moved && isOnScreen(old) && element.textContent.trim()) effect.pushes = true;
  }
  return effect;
}

// Whether it is below `node` and not beside it, and neither cut off nor on top of something.
function isInTheClear(widget, node) {
  const box = boxOf(widget);
  if (box.width < NARROWEST_PIXELS || widget.parentNode.matches("table, tbody, tr")) return false;
  if (node instanceof Element && box.top < boxOf(node).bottom - 1) return false;
  // A grid with named areas gives it a new row, after everything else.
  for (let next = widget.nextElementSibling; next; next = next.nextElementSibling) {
    const { bottom, height } = boxOf(next);
    if (height > 0 && bottom <= box.top && isInFlow(next)) return false;
  }
  for (let inner = widget; inner !== document.body; inner = inner.parentElement) {
    for (const other of inner.parentElement.children) {
      if (other !== inner && overlaps(other, box)) return false;
    }
    const { overflowY } = getComputedStyle(inner.parentElement);
    if (["auto", "scroll"].includes(overflowY)) break;
    if (overflowY !== "visible" && box.bottom > boxOf(inner.parentElement).bottom + 1) return false;
  }
  return true;
}

function overlaps(element, box) {
  const other = boxOf(element);
  const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
  const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
  return across > 1 && down > 1 && isInFlow(element);
}

// Centred under a centred column of text, and otherwise starting where the lines start.
function alignWithText(widget, body) {
  const { style } = widget;
  Object.assign(style, { clear: "both", gridColumn: "1 / -1", columnSpan: "all" });
  Object.assign(style, { width: "", marginInline: "" });
  style.setProperty("--adaptive-column", "100%");
  const room = boxOf(widget);
  let text = { width: 0 };
  for (const paragraph of body.querySelectorAll("p")) {
    if (!widget.contains(paragraph) && boxOf(paragraph).width > text.width) text = boxOf(paragraph);
  }
  const [left, right] = [text.left - room.left, room.right - text.right];
  if (left > 1 && Math.abs(left - right) < 2) {
    style.setProperty("--adaptive-column", `${text.width}px`);
  } else {
    style.removeProperty("--adaptive-column");
    // As a percentage, so that it still fits when the window is made narrower.
    const start = getComputedStyle(widget).direction === "rtl" ? right : left;
    const share = (100 * start) / room.width;
    const indent = share > 0 && share < MOST_INDENT_PERCENT ? share : 0;
    Object.assign(style, { width: `${100 - indent}%`, marginInline: `${indent}% auto` });
  }
}
