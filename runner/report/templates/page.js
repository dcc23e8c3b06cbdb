// Text from the run reaches the page through textContent alone.
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function element(tag, className, text) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  return node;
}

// What is not seen at first is stored compressed, which keeps a large study's page small.
function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// The address is #ID?QUERY. Each part of the page that has choices is here by its id, with a function that makes them.
const parts = new Map();
const links = all("main a");

function address() {
  const [id, query] = location.hash.slice(1).split(/\?(.*)/s);
  return { id, query: query === undefined ? null : new URLSearchParams(query) };
}

// Choices in one part share an entry of the history, so that Back leaves the part.
function setAddress(id, query) {
  const { id: present, query: chosen } = address();
  history[present === id && chosen ? "replaceState" : "pushState"](null, "", `#${id}?${query}`);
}

function follow() {
  const { id, query } = address();
  const target = query && parts.get(id)?.(query);
  const left = links[history.state?.leftBy];
  if (left) {
    reveal(left);
    left.focus({ preventScroll: true });
    scrollBy(0, left.getBoundingClientRect().top - history.state.top);
  } else if (target) {
    byId(id).scrollIntoView();
    target.focus();
  }
}

addEventListener("click", (event) => {
  const link = event.target.closest("main a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState({ leftBy: links.indexOf(link), top: link.getBoundingClientRect().top }, "");
  history.pushState(null, "", link.hash);
  follow();
});
addEventListener("popstate", () => setTimeout(follow)); // after the browser's own jump, which drops the focus

function showView(group) {
  const { value } = group.querySelector("select");
  group.classList.toggle("single", value !== "all");
  all(".view", group).forEach((view, index) => view.classList.toggle("away", value !== "all" && value !== `${index}`));
  all(".view:not(.away) [data-svg]", group).forEach(async (holder) => {
    const packed = holder.dataset.svg;
    delete holder.dataset.svg;
    holder.append(new DOMParser().parseFromString(await unpacked(packed).text(), "image/svg+xml").documentElement);
  });
}

function reveal(node) {
  const group = node.closest(".away")?.closest(".switch");
  if (!group) return;
  group.querySelector("select").value = all(".view", group).indexOf(node.closest(".view"));
  showView(group);
}

for (const group of all(".switch")) {
  const select = group.querySelector("select");
  select.addEventListener("change", () => {
    showView(group);
    setAddress(group.id, new URLSearchParams({ show: select.selectedOptions[0].text }));
  });
  parts.set(group.id, (query) => {
    select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.text === query.get("show")));
    showView(group);
    return select;
  });
}

// A table is one stop for Tab, and the arrow keys move between its links.
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
for (const table of all("table")) {
  let stop = table.querySelector("a");
  if (!stop) continue;
  stop.tabIndex = 0;
  table.addEventListener("focusin", ({ target }) => {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  table.addEventListener("keydown", (event) => {
    if (!STEPS[event.key] || event.altKey || event.metaKey) return;
    const [down, across] = STEPS[event.key];
    let [row, column] = [stop.closest("tr").rowIndex, stop.closest("td").cellIndex];
    while (table.rows[(row += down)] && (down || table.rows[row].cells[(column += across)])) {
      const next = table.rows[row].cells[column]?.querySelector("a");
      if (!next) continue;
      event.preventDefault();
      next.focus();
      // The row labels stay put, and must not hide it.
      const hidden = table.rows[row].cells[0].getBoundingClientRect().right - next.getBoundingClientRect().left;
      table.parentElement.scrollLeft -= Math.max(0, hidden);
      return;
    }
  });
}

// A browser shows an SVG title only to a mouse that waits. This also shows it to a finger and to the arrow keys.
const tooltip = byId("tooltip");
let pointed = null; // a mark, and its title, which is taken from it meanwhile so that the browser's does not show too

function point(mark, x, y, byKey = false) {
  pointed?.mark.append(pointed.title);
  pointed?.mark.removeAttribute("class");
  pointed = mark && { mark, byKey, title: mark.querySelector("title") };
  tooltip.textContent = pointed?.title.textContent ?? "";
  if (!mark) return;
  pointed.title.remove();
  mark.setAttribute("class", "pointed");
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  tooltip.style.left = `${Math.max(4, Math.min(x - width / 2, document.documentElement.clientWidth - width - 4))}px`;
  tooltip.style.top = `${scrollY + (y > height + 60 ? y - height - 12 : y + 20)}px`;
}

for (const type of ["pointerover", "pointerup"]) {
  addEventListener(type, ({ target, clientX, clientY }) => {
    const mark = target.matches(".pointed, svg :has(> title)") ? target : null;
    // The keys may scroll the page under a mouse that lies still.
    if (!pointed?.byKey || type === "pointerup") point(mark, clientX, clientY);
  });
}
addEventListener("keydown", (event) => event.key === "Escape" && point(null));
const shownSvg = (root) => all("figure svg", root).find((svg) => svg.getClientRects().length);

for (const figure of all("figure")) {
  figure.addEventListener("blur", () => pointed?.byKey && point(null));
  figure.addEventListener("keydown", (event) => {
    const marks = all(".pointed, :not(text):has(> title)", shownSvg(figure));
    const at = marks.indexOf(pointed?.mark);
    const to = { ArrowRight: at + 1, ArrowLeft: Math.max(at, 0) - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey || !marks.length) return;
    event.preventDefault();
    const mark = marks.at(to % marks.length);
    mark.scrollIntoView({ block: "nearest" });
    const box = mark.getBoundingClientRect();
    point(mark, box.left + box.width / 2, box.top, true);
  });
}

// The files are inside the page, so they can be saved wherever it is sent.
async function contentOf(button) {
  if (button.dataset.packed) return unpacked(button.dataset.packed).blob();
  const svg = button.closest(".figure").querySelector(`.view:not(.away) .${button.dataset.width} svg`);
  return new Blob([new XMLSerializer().serializeToString(svg)]);
}

for (const button of all("button[data-file]")) {
  button.addEventListener("click", async () => {
    const link = element("a");
    link.download = button.dataset.file;
    link.href = URL.createObjectURL(await contentOf(button));
    link.click();
  });
}
