"use strict";
// Shows only the fields that the chosen kind of backend has.
document.addEventListener("DOMContentLoaded", () => {
  const kind = document.getElementById("id_kind");
  if (!kind) return;
  const onTheWeb = "chat gateway opencode";
  const kindsOf = {
    url: onTheWeb,
    token: onTheWeb,
    forget: onTheWeb,
    project: "opencode claude-code",
    model: "chat",
    persona: "chat",
    context_tokens: "chat",
  };
  for (const [name, kinds] of Object.entries(kindsOf)) {
    document.querySelector(`.field-${name}:not(.errors)`)?.setAttribute("data-kinds", kinds);
  }
  function showWhatApplies() {
    for (const part of document.querySelectorAll("[data-kinds]")) {
      part.classList.toggle("inapplicable", !part.dataset.kinds.split(" ").includes(kind.value));
    }
  }
  kind.addEventListener("change", showWhatApplies);
  showWhatApplies();
});
