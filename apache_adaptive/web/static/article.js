// Finds where a page's article ends, from its landmarks, its title and where its text is.

const CONTAINERS = "main, article, section, div, form, center, table, tbody, tr, td";
const TEXT = "p, h1, h2, h3, h4, ul, ol, dl, pre, blockquote, figure";
const MEDIA = "img, svg, video, canvas, iframe, object";
// These asides are part of the article.
const NOTES = "[class*=footnote], [role=note], [role^=doc-]";
// What is not the article, by its tag or role, and by what its id or a class calls it.
const FOOTER_TAGS = "footer, [role=contentinfo]";
const OTHER_TAGS = `nav, aside:not(${NOTES}), address, [role=navigation], [role=complementary]`;
const COMMENT_NAMES = /comments|^comment-respond$|disqus/;
const FOOTER_NAMES = /footer|^foot$|colophon|copyright/;
const OTHER_NAMES = /sidebar|navigation|pagination|(^|[-_])nav($|[-_])/;
// Classes such as "has-sidebar" and "tag-comments" say something about an element, not what it is.
const REMARKS = /^(has|no|with|without|tag|category)[-_]/;
// Less text than this below an article is a date or a line of links, and not more of it.
const SMALL_PRINT_CHARACTERS = 200;

function isNamed(element, names) {
  // Manuals make a section's id from its heading, which may be about anything.
  const isFromHeading = element.matches("section") && !/^(comments|footer)$/.test(element.id);
  const words = [isFromHeading ? "" : element.getAttribute("id") ?? "", ...element.classList];
  const matches = words.some((word) => names.test(word.toLowerCase()) && !REMARKS.test(word));
  return matches && !element.querySelector("main, [role=main], h1");
}

const isComments = (element) => isNamed(element, COMMENT_NAMES);
const isFooter = (element) => element.matches(FOOTER_TAGS) || isNamed(element, FOOTER_NAMES);
const isOther = (element) => element.matches(OTHER_TAGS) || isNamed(element, OTHER_NAMES);
const isContainer = (element) => element.matches(CONTAINERS) || element.localName.includes("-");
const textLength = (node) => node.textContent.replace(/\s+/g, " ").trim().length;

function isShown(element) {
  const { display, visibility } = getComputedStyle(element);
  return visibility === "visible" && (display === "contents" || element.getClientRects().length > 0);
}

function isContent(node) {
  if (node.nodeType === Node.TEXT_NODE) return /\S/.test(node.data);
  if (node.nodeType !== Node.ELEMENT_NODE || !isShown(node)) return false;
  if (isComments(node) || isFooter(node) || isOther(node)) return false;
  const isOverlay = ["fixed", "absolute"].includes(getComputedStyle(node).position);
  if (isOverlay && !node.querySelector("h1")) return false;
  return /\S/.test(node.textContent) || node.matches(MEDIA) || node.querySelector(MEDIA) !== null;
}

// As two teasers are, or two sections of one text.
function areAlike(one, other) {
  if (one === other || one.localName !== other.localName) return false;
  return one.matches("article, section") || (one.className && one.className === other.className);
}

// The child that holds the title and the whole text, if there is one.
function wrapperIn(parent, title) {
  const children = [...parent.children].filter(isContent);
  const titled = children.filter((child) => isContainer(child) && child.querySelector(title));
  const [wrapper] = titled.sort((one, other) => textLength(other) - textLength(one));
  if (!wrapper || titled.some((other) => areAlike(wrapper, other))) return null;
  if (wrapper.matches("article")) return wrapper;

  const { bottom } = wrapper.getBoundingClientRect();
  const below = children
    .slice(children.indexOf(wrapper) + 1)
    .filter((child) => child.getBoundingClientRect().top >= bottom - 1);
  const goesOn = below.some((child) => child.matches(TEXT) || areAlike(wrapper, child));
  const textBelow = below.reduce((sum, child) => sum + textLength(child), 0);
  return goesOn || textBelow > Math.min(SMALL_PRINT_CHARACTERS, textLength(wrapper)) ? null : wrapper;
}

// The last piece of content. A container that also holds the comments or the footer is entered.
function lastIn(parent) {
  for (const node of [...parent.childNodes].reverse()) {
    if (!isContent(node)) continue;
    if (node.nodeType === Node.TEXT_NODE || !holdsTheEnding(node)) return node;
    const last = lastIn(node);
    if (last) return last;
  }
  return null;
}

function holdsTheEnding(element) {
  const isOneOfSeveral = [...element.parentNode.children].some((other) => areAlike(element, other));
  if (!isContainer(element) || isOneOfSeveral) return false;
  // An article, a quotation or an item in a list may have a footer of its own.
  const isOfAPart = (inner) => element.contains(inner.closest("article, blockquote, figure, li"));
  return [...element.querySelectorAll("footer, [role], [id], [class]")].some(
    (inner) => (isFooter(inner) || isComments(inner)) && !isOfAPart(inner) && isShown(inner),
  );
}

function commentsAfter(node) {
  return [...document.querySelectorAll(":is(div, section, ol, ul):is([id], [class])")].find(
    (element) =>
      isComments(element) &&
      node.compareDocumentPosition(element) === Node.DOCUMENT_POSITION_FOLLOWING &&
      !element.closest(`${FOOTER_TAGS}, ${OTHER_TAGS}`) &&
      isShown(element),
  );
}

// `ends` are the nodes that the widget could follow, best first. `comments` may be undefined.
export function findArticle() {
  let body = [...document.querySelectorAll("main, [role=main]")].find(isShown) ?? document.body;
  const hasOwnH1 = body.querySelector("h1:not(body > header *, [role=banner] *)");
  const title = hasOwnH1 ? "h1" : "h2";
  while (wrapperIn(body, title)) body = wrapperIn(body, title);

  const last = lastIn(body) ?? body.lastChild ?? body;
  const comments = commentsAfter(last);
  const ends = [];
  for (let node = last; node !== document.body; node = node.parentNode) ends.push(node);
  // An <article> keeps its own footer, with the author and the tags, next to its text.
  const article = body.closest("article");
  if (article && !article.contains(comments ?? null)) ends.unshift(article);
  return { body, ends, comments };
}
