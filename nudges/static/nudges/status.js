"use strict";
// A nudge that was just saved is checked within seconds. This shows what was found, without a reload.
addEventListener("DOMContentLoaded", async () => {
  for (let tries = 0; tries < 30 && document.querySelector(".due.pending"); tries++) {
    await new Promise((done) => setTimeout(done, 500 + 100 * tries));
    const html = await fetch(location.href).then((response) => response.text()).catch(() => "");
    for (const fresh of new DOMParser().parseFromString(html, "text/html").querySelectorAll(".due")) {
      document.getElementById(fresh.id)?.replaceWith(fresh);
    }
  }
});
