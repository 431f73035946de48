"use strict";
// The nudge form's helpers. The form itself works without them.
document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("nudge_form");
  const preview = document.getElementById("preview");
  if (!form?.elements.message) return;
  const field = form.elements;
  const words = preview.dataset;

  const picker = Object.assign(document.createElement("select"), { id: "conversations" });
  picker.setAttribute("aria-label", words.pick);
  field.conversation.after(picker);
  picker.addEventListener("change", () => (field.conversation.value = picker.value));

  const kinds = JSON.parse(document.getElementById("kinds").textContent);
  field.follow_settings.closest(".form-row:not(.errors)")?.setAttribute("data-kinds", "gateway");
  function showWhatApplies(kind) {
    // The kind of a backend that was just added in a pop-up is not known, so everything is shown for it.
    for (const part of document.querySelectorAll("[data-kinds]")) {
      part.classList.toggle("inapplicable", Boolean(kind) && !part.dataset.kinds.split(" ").includes(kind));
    }
    if (kind && kind !== "gateway") field.follow_settings.checked = false;
    hideFollowedFields();
    // Only a gateway's or opencode's conversation may have to be named by its id.
    field.conversation.classList.toggle("inapplicable", ["chat", "claude-code"].includes(kind));
  }

  const isPickedOnly = () => field.conversation.matches(".inapplicable");

  async function listConversations() {
    const backend = field.backend.value;
    showWhatApplies(kinds[backend]);
    const heading = Object.assign(new Option(words.pick, "", true, true), { disabled: true });
    picker.replaceChildren(heading, new Option(words.recent, ""));
    if (!backend) return;
    const answer = await fetch(`/api/nudges/backends/${backend}/conversations`)
      .then((response) => response.json())
      .catch(() => ({ detail: words.failed }));
    if (!heading.isConnected) return; // a later call has replaced the list
    if (!answer.results) heading.text = answer.detail;
    for (const { id, title, active_at } of answer.results ?? []) {
      const when = active_at ? ` · ${new Date(active_at).toLocaleString()}` : "";
      picker.append(new Option((title || (isPickedOnly() ? words.untitled : id)) + when, id));
    }
    if (!answer.results || !isPickedOnly()) return;
    const chosen = field.conversation.value;
    if (![...picker.options].some((option) => option.value === chosen)) picker.append(new Option(words.gone, chosen));
    heading.remove();
    picker.value = chosen;
  }
  // Through jQuery, which is how the admin announces a backend added in a pop-up.
  django.jQuery(field.backend).on("change", listConversations);
  listConversations();

  function hideFollowedFields() {
    for (const name of ["conversation", "message", "interval_min", "interval_max"]) {
      const row = field[name].closest(".form-row");
      row.classList.toggle("followed", field.follow_settings.checked && !row.matches(".errors"));
    }
  }
  field.follow_settings.addEventListener("change", () => {
    hideFollowedFields();
    // A gateway's own settings know no manners, so the suggested ones must not slip in with them.
    if (!words.new) return;
    for (const input of [field.quiet_start, field.quiet_end, field.max_unanswered]) {
      if (field.follow_settings.checked && input.value === input.defaultValue) input.value = "";
    }
  });
  hideFollowedFields();

  if (words.new && !field.time_zone.value) {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if ([...field.time_zone.list.options].some((known) => known.value === zone)) field.time_zone.value = zone;
  }

  function show(id, text) {
    Object.assign(document.getElementById(id), { textContent: text, hidden: !text });
  }
  const button = document.getElementById("show-preview");
  button.addEventListener("click", async () => {
    button.disabled = true;
    const draft = await fetch(words.url, { method: "POST", body: new FormData(form) })
      .then((response) => response.json())
      .catch(() => ({ message: "", notes: [words.failed] }));
    show("preview-message", draft.message);
    show("preview-notes", draft.notes.join("\n"));
    button.disabled = false;
  });

  for (const chip of preview.querySelectorAll(".placeholder")) {
    chip.addEventListener("click", () => {
      const { selectionStart, selectionEnd } = field.message;
      field.message.setRangeText(chip.textContent, selectionStart, selectionEnd, "end");
      field.message.focus();
    });
  }
});
