// The picture of people and things. Names are set only as textContent, so that they are never markup.
import { layOut } from "./layout.js";

const NAME_LENGTH = 24;
const MARGIN = 50;

const { nodes, links: allLinks, centre } = JSON.parse(document.getElementById("picture").textContent);
const svg = document.querySelector("#graph svg");
const panel = document.querySelector("#graph aside");
const byId = new Map(nodes.map((node) => [node.id, Object.assign(node, { links: [] })]));
const links = allLinks.filter((link) => link.source !== link.target && byId.has(link.source) && byId.has(link.target));
const view = { x: 0, y: 0, scale: 1 };
let chosen = null;

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS(svg.namespaceURI, tag);
  setAll(element, attributes);
  element.textContent = text;
  return parent.appendChild(element);
}

function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function shorten(text) {
  const letters = [...text];
  return letters.length > NAME_LENGTH ? `${letters.slice(0, NAME_LENGTH - 1).join("")}…` : text;
}

const onScreen = (node) => [node.x * view.scale + view.x, node.y * view.scale + view.y];
const isNear = (node) => node === chosen || node.links.some((link) => link.from === chosen || link.to === chosen);

function render() {
  for (const link of links) {
    const [[x1, y1], [x2, y2]] = [onScreen(link.from), onScreen(link.to)];
    setAll(link.element.firstChild, { x1, y1, x2, y2 });
    setAll(link.element.lastChild, { x: (x1 + x2) / 2, y: (y1 + y2) / 2 });
  }
  // Where names would overlap, the one near the chosen node, or with more facts, is shown.
  const named = [];
  for (const node of [...nodes].sort((a, b) => isNear(b) - isNear(a) || b.count - a.count)) {
    const [x, y] = onScreen(node);
    const box = { x, y: y + node.radius, width: node.width };
    const crowded = named.some((it) => Math.abs(it.x - x) * 2 < it.width + box.width && Math.abs(it.y - box.y) < 13);
    if (!crowded) named.push(box);
    node.element.classList.toggle("crowded", crowded);
    setAll(node.element, { transform: `translate(${x} ${y})` });
  }
}

function fit() {
  const { width, height } = svg.getBoundingClientRect();
  const [xs, ys] = [nodes.map((node) => node.x), nodes.map((node) => node.y)];
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  view.scale = Math.min(1.8, (width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top));
  view.x = (width - (left + right) * view.scale) / 2;
  view.y = (height - (top + bottom) * view.scale) / 2;
  render();
}

function zoom(factor, x = svg.clientWidth / 2, y = svg.clientHeight / 2) {
  const change = Math.min(8, Math.max(0.05, view.scale * factor)) / view.scale;
  Object.assign(view, { scale: view.scale * change, x: x - (x - view.x) * change, y: y - (y - view.y) * change });
  render();
}

function choose(node) {
  chosen = node;
  for (const other of nodes) {
    other.element.classList.toggle("chosen", other === node);
    other.element.classList.toggle("far", Boolean(node) && !isNear(other));
  }
  for (const link of links) {
    const near = link.from === node || link.to === node;
    link.element.classList.toggle("near", near);
    link.element.classList.toggle("far", Boolean(node) && !near);
  }
  panel.hidden = !node?.url;
  if (node?.url) describe(node);
  render();
}

function describe(node) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const badge = make("span", { className: "badge", textContent: node.type });
  panel.querySelector("h2").replaceChildren(node.name, " ", badge);
  panel.querySelector("ul").replaceChildren(...node.facts.map((fact) => make("li", { textContent: fact })));
  panel.querySelector("[data-link=page]").href = node.url;
  panel.querySelector("[data-link=centre]").href = `?entity=${node.id}`;
}

function drag(start) {
  const node = nodes.find((candidate) => candidate.element.contains(start.target));
  const [moved, scale] = node ? [node, view.scale] : [view, 1];
  const from = { x: moved.x, y: moved.y };
  svg.setPointerCapture(start.pointerId);
  svg.onpointermove = (event) => {
    moved.x = from.x + (event.clientX - start.clientX) / scale;
    moved.y = from.y + (event.clientY - start.clientY) / scale;
    render();
  };
  svg.onpointerup = svg.onpointercancel = (event) => {
    svg.onpointermove = null;
    if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < 5) choose(node ?? null);
  };
}

for (const link of links) {
  Object.assign(link, { from: byId.get(link.source), to: byId.get(link.target) });
  link.from.links.push(link);
  link.to.links.push(link);
  link.element = draw(svg, "g", { class: "link" });
  draw(link.element, "line", { "stroke-width": 0.5 + 3 * link.strength });
  draw(link.element, "text", {}, shorten(link.label));
}
for (const node of nodes) {
  node.radius = Math.min(18, 6 + 2 * Math.sqrt(node.count));
  node.element = draw(svg, "g", { class: `node colour-${node.colour}`, role: "button", tabindex: 0, "aria-label": node.name });
  draw(node.element, "circle", { r: node.radius });
  node.width = draw(node.element, "text", { y: node.radius + 13 }, shorten(node.name)).getComputedTextLength() + 4;
  node.element.onkeydown = (event) => {
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      choose(node);
    }
  };
}
svg.onpointerdown = drag;
svg.onwheel = (event) => {
  event.preventDefault();
  const { left, top } = svg.getBoundingClientRect();
  zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1, event.clientX - left, event.clientY - top);
};
for (const button of document.querySelectorAll("#graph [data-zoom]")) {
  button.onclick = () => (button.dataset.zoom === "fit" ? fit() : zoom(Number(button.dataset.zoom)));
}
layOut(nodes, links, svg.clientWidth / svg.clientHeight);
new ResizeObserver(fit).observe(svg);
choose(byId.get(centre) ?? null);
