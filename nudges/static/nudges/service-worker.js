"use strict";
self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("push", (event) => {
  let push;
  try {
    push = event.data.json() ?? {};
  } catch {
    // Browsers end the subscription of a worker that gets a push and shows nothing.
    push = { body: event.data?.text() };
  }
  const options = { body: push.body, tag: push.tag, icon: "/static/nudges/icon.png", data: { url: push.url || "/" } };
  event.waitUntil(self.registration.showNotification(push.title || "Familiar", options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(new URL(event.notification.data.url, self.location.origin).href));
});

async function show(url) {
  const windows = await self.clients.matchAll({ type: "window" });
  const open = windows.find((window) => window.url === url) ?? windows[0];
  if (!open || !url.startsWith(self.registration.scope)) return self.clients.openWindow(url);
  await open.focus();
  if (open.url !== url) await open.navigate(url);
}
