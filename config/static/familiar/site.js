// What every admin page does.

// Tells the server this browser's time zone, so that pages show local times.
{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `familiar_zone=${zone}`;
  const told = () => document.cookie.split("; ").includes(cookie);
  if (zone && !told()) {
    document.cookie = `${cookie}; path=/admin; max-age=31536000; samesite=lax`;
    // Only a page that can be fetched again says which zone it was drawn in.
    const drawnIn = document.currentScript.dataset.zone;
    if (told() && drawnIn && drawnIn !== zone) location.reload();
  }
}

// A double click sends a form once. The second answer would replace the first, which may hold a secret.
{
  const PATIENCE_MS = 5000;
  let sentAt = -Infinity;
  addEventListener("pageshow", () => (sentAt = -Infinity));
  addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.getAttribute("method")?.toLowerCase() !== "post") return;
    if (event.timeStamp - sentAt < PATIENCE_MS) event.preventDefault();
    else sentAt = event.timeStamp;
  });
}

// A button that does something other than save, such as Mute, leaves what was typed in place.
{
  const key = `edits:${location.pathname}`;
  const edited = new Set();
  const property = (field) => (["checkbox", "radio"].includes(field.type) ? "checked" : "value");

  addEventListener("input", ({ target }) => {
    const isKept = target.id && !target.multiple && !["password", "file"].includes(target.type);
    if (isKept && target.form?.matches("[method=post i]:not(#changelist-form)")) edited.add(target);
  });

  addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    const saved = event.submitter?.hasAttribute("formaction") ? null : event.target;
    const unsaved = [...edited].filter((field) => field.form !== saved);
    sessionStorage.setItem(key, JSON.stringify(unsaved.map((field) => [field.id, field[property(field)]])));
  });

  addEventListener("DOMContentLoaded", () => {
    for (const [id, value] of JSON.parse(sessionStorage.getItem(key) ?? "[]")) {
      const field = document.getElementById(id);
      if (!field || field[property(field)] === value) continue;
      field[property(field)] = value;
      for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
      document.getElementById("unsaved")?.removeAttribute("hidden");
    }
    sessionStorage.removeItem(key);
  });
}

// At phone width a table's rows are stacked, and each cell shows its column's heading.
addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("#result_list, .scroll > table:has(thead)")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".text") ?? cell).textContent.trim());
    for (const cell of table.querySelectorAll(":scope > tbody > tr > *")) cell.dataset.heading = headings[cell.cellIndex] ?? "";
    table.classList.add("stacks");
  }
});

// A tap beside a row's or a heading's tick box counts as one on it.
addEventListener("click", ({ target }) => {
  if (target.matches("td.action-checkbox, th.action-checkbox-column, th.action-checkbox-column :is(div, span)")) target.querySelector("input")?.click();
});
