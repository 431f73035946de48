"use strict";
// The server draws the page. This sends messages, shows a reply as it grows, and fetches what is new.
const POLL_MS = 2000;
const DOUBLE_TAP_MS = 700;
const $ = (selector) => document.querySelector(selector);
const [main, live, composer, problem] = ["main", "#live", "#composer", "#problem"].map($);
const offline = document.body.dataset.offline;
let streams = 0; // counts each start and end, so it is odd while a reply streams
let resting;

function complain(text) {
  Object.assign(problem, { textContent: text, hidden: !text });
}

function showTimes() {
  for (const time of live.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const today = moment.toDateString() === new Date().toDateString();
    const parts = today ? {} : { month: "short", day: "numeric" };
    if (moment.getFullYear() !== new Date().getFullYear()) parts.year = "numeric";
    if (today || !("short" in time.dataset)) Object.assign(parts, { hour: "numeric", minute: "2-digit" });
    time.textContent = moment.toLocaleString(document.documentElement.lang, parts);
  }
}

// Follows the end of a conversation, unless the person has scrolled up to read.
function keepingPlace(change) {
  const atEnd = composer && main.scrollHeight - main.scrollTop - main.clientHeight < 80;
  change();
  if (atEnd) main.scrollTop = main.scrollHeight;
}

// Redraws part of the page, and leaves open the tool calls that the person has opened.
function redraw(change) {
  const opened = [...live.querySelectorAll(".call[open]")].map((call) => call.id);
  keepingPlace(() => {
    change();
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  });
}

async function refresh() {
  const began = streams;
  if (began % 2) return;
  try {
    const response = await fetch(location.href, { headers: { "Familiar-Version": live.dataset.version } });
    if ([403, 404].includes(response.status)) return location.reload();
    if (response.status >= 500) return complain(offline);
    if (problem.textContent === offline) complain("");
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (streams !== began) return;
    const fresh = page.getElementById("live");
    live.dataset.version = fresh.dataset.version;
    $("h1").textContent = page.querySelector("h1").textContent;
    document.title = page.title;
    redraw(() => {
      live.replaceChildren(...fresh.children);
      showTimes();
    });
  } catch {
    complain(offline);
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, $(".writing") ? POLL_MS / 4 : POLL_MS);
}

// An iPhone's keyboard covers the page instead of shrinking it.
function fitAboveKeyboard() {
  if (visualViewport.scale > 1.01) return;
  keepingPlace(() => {
    document.body.style.setProperty("--height", `${visualViewport.height}px`);
    document.body.style.setProperty("--top", `${visualViewport.offsetTop}px`);
  });
}

async function call(method, path, body) {
  const response = await fetch(`/api/chat/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRFToken": composer.elements.csrfmiddlewaretoken.value },
    body: body && JSON.stringify(body),
  }).catch(() => null);
  if (response?.ok) return response;
  const refusal = await response?.json().catch(() => null);
  complain(refusal ? Object.values(refusal).flat().join(" ") : offline);
  return null;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

// The second tap of a double tap would land on what has taken the button's place, such as Stop for Send.
function restButtons() {
  document.body.classList.add("resting");
  clearTimeout(resting);
  resting = setTimeout(() => document.body.classList.remove("resting"), DOUBLE_TAP_MS);
}

const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });

// Shows a turn at once, and its reply as it comes. `settled` learns whether the server took the request.
async function exchange(turn, path, body, settled = () => {}) {
  const reply = element("div", "theirs");
  for (const gone of [...live.querySelectorAll(".blank, .retry"), ...turn.querySelectorAll(".theirs, :scope > p")]) gone.remove();
  turn.className = "writing";
  turn.append(reply);
  live.dataset.version = "";
  if (turn === live.lastElementChild) main.scrollTop = main.scrollHeight;
  complain("");
  streams++;
  restButtons();
  const response = await call("POST", `${path}?html`, body);
  settled(Boolean(response));
  try {
    for await (const event of response ? events(response) : []) {
      if (event.type === "calls") redraw(() => (turn.querySelector(".calls").innerHTML = event.calls));
      if (event.type === "html") redraw(() => (reply.innerHTML = event.html));
    }
  } catch {
    // The server goes on writing, and the next refresh shows how far it is.
  }
  streams++;
  turn.className = "";
  await refresh();
}

function startComposer() {
  const box = composer.elements.message;
  const id = composer.dataset.conversation;
  // Until the server has a message, this device keeps it, with the key that makes a second try the same one.
  const kept = (name, value) => {
    const key = `familiar-${name}:${id}`;
    if (value === undefined) return JSON.parse(localStorage.getItem(key));
    return value ? localStorage.setItem(key, JSON.stringify(value)) : localStorage.removeItem(key);
  };

  function fill(text = box.value) {
    if (box.value !== text) box.value = text;
    kept("draft", text);
    keepingPlace(() => {
      box.style.height = "auto";
      box.style.height = `${box.scrollHeight + 2}px`;
    });
  }
  function takeBack() {
    const unsent = kept("unsent")?.message ?? "";
    fill(box.value.includes(unsent) ? box.value : `${unsent}\n${box.value}`.trim());
  }
  box.value = kept("draft") ?? "";
  takeBack();

  box.addEventListener("input", () => fill());
  box.addEventListener("keydown", (event) => {
    // Safari ends a composition before the Enter that confirms it, and tells only by the code 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  $("#send").addEventListener("mousedown", (event) => event.preventDefault()); // the keyboard stays up
  composer.addEventListener("submit", (event) => {
    event.preventDefault();
    const message = box.value.trim();
    if (!message || $(".writing")) return;
    const unsent = kept("unsent");
    const key = unsent?.message === message ? unsent.key : crypto.getRandomValues(new Uint32Array(4)).join();
    kept("unsent", { message, key });
    fill("");
    const turn = element("article", "");
    turn.append(element("div", "mine", message), element("div", "calls"));
    live.append(turn);
    exchange(turn, "gateway/send", { conversation_id: id, message, key }, (isStored) => {
      if (isStored) return kept("unsent", null);
      turn.remove();
      takeBack();
    });
  });
  live.addEventListener("click", ({ target }) => {
    if (streams % 2) return;
    const turn = target.closest("article");
    if (target.matches(".retry")) exchange(turn, `conversations/${id}/retry`);
    if (target.matches("[data-allow]")) {
      const path = `conversations/${id}/calls/${target.closest(".ask").dataset.call}`;
      exchange(turn, path, { allow: target.dataset.allow === "true" });
    }
  });
  $("#stop").addEventListener("click", () => call("POST", `conversations/${id}/stop`).then(refresh));
  $("#delete").addEventListener("click", async () => {
    $("#deleting").hidePopover();
    streams |= 1; // or a refresh would find it gone
    if (!(await call("DELETE", `conversations/${id}`))) return streams++;
    for (const name of ["draft", "unsent"]) kept(name, null);
    location.replace("/chat/");
  });
  if (location.hash !== "#earlier") main.scrollTop = main.scrollHeight;
  if (matchMedia("(pointer: fine)").matches) box.focus();
}

showTimes();
if (composer) startComposer();
for (const name of ["resize", "scroll"]) visualViewport.addEventListener(name, fitAboveKeyboard);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setTimeout(poll, POLL_MS / 4);
