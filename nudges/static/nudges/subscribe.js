"use strict";
(async () => {
  const form = document.getElementById("subscribe");
  const [state, device, turnOn, test, turnOff] = ["state", "device", "turn-on", "test", "turn-off"].map((id) =>
    document.getElementById(id),
  );
  const words = form.dataset;
  const REMEMBERED = words.api.includes("/chat/") ? "familiar-subscription" : "familiar-channel";
  words.subscribed = false;

  function say(text, level = "info") {
    Object.assign(state, { textContent: text, className: `notice ${level}`, hidden: false });
  }
  if (!window.isSecureContext) return say(words.insecure, "warning");
  if (!("serviceWorker" in navigator && "PushManager" in window)) return say(words.unsupported, "warning");

  async function call(method, path, body) {
    const response = await fetch(`${words.api}${path}`, {
      method,
      headers: { "Content-Type": "application/json", "X-CSRFToken": form.elements.csrfmiddlewaretoken.value },
      body: body && JSON.stringify(body),
    });
    if (response.status === 204 || (response.status === 404 && method !== "POST")) return null;
    const answer = await response.json();
    if (!response.ok) throw new Error(Object.values(answer).flat().join(" "));
    return answer;
  }

  let channel = null;
  function settle(found) {
    channel = found;
    if (found) localStorage.setItem(REMEMBERED, found.id);
    else localStorage.removeItem(REMEMBERED);
    const working = Boolean(found?.enabled && !found.last_error);
    turnOn.disabled = words.subscribed = working;
    test.disabled = turnOff.disabled = !found;
    if (found?.last_error) say(found.last_error, "error");
    else say(working ? words.on : words.off, working ? "ok" : "info");
  }
  const showingErrors = (work) => (event) => {
    event?.preventDefault();
    return work().catch((error) => say(error.message, "error"));
  };

  // `navigator.serviceWorker.ready` would never settle in the admin, which is outside its worker's scope.
  // Pushes reach the worker all the same.
  async function activeWorker() {
    const registration = await navigator.serviceWorker.register(words.worker);
    while (!registration.active) {
      const worker = registration.installing ?? registration.waiting;
      await new Promise((changed) => worker.addEventListener("statechange", changed, { once: true }));
    }
    return registration;
  }

  await showingErrors(async () => {
    const { pushManager } = await activeWorker();
    const id = (await pushManager.getSubscription()) && localStorage.getItem(REMEMBERED);
    settle(id ? await call("GET", `/${id}`) : null);
    device.value = channel?.name ?? navigator.userAgent.match(/iPhone|iPad|Android|Mac|Windows|Linux/)?.[0] ?? "";

    form.onsubmit = showingErrors(async () => {
      // First, because Safari grants it only straight from a tap.
      if ((await Notification.requestPermission()) !== "granted") return say(words.denied, "warning");
      // One that fails, or that the server no longer has, may have expired or be for another key.
      if (channel) await call("DELETE", `/${channel.id}`);
      await (await pushManager.getSubscription())?.unsubscribe();
      const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: words.key });
      const { endpoint, keys } = subscription.toJSON();
      settle(await call("POST", "", { kind: "web-push", name: device.value, address: endpoint, keys }));
    });
    test.onclick = showingErrors(async () => {
      try {
        await call("POST", `/${channel.id}/test`);
      } finally {
        settle(await call("GET", `/${channel.id}`)); // a subscription that has expired is removed
      }
      say(words.tested, "ok");
    });
    turnOff.onclick = showingErrors(async () => {
      await call("DELETE", `/${channel.id}`);
      await (await pushManager.getSubscription())?.unsubscribe();
      settle(null);
    });
  })();
})();
