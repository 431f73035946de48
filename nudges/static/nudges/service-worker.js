"use strict";
self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  let push;
  try {
    push = event.data.json() ?? {};
  } catch {
    // Browsers end the subscription of a worker that gets a push and shows nothing.
    push = { body: event.data?.text() };
  }
  const options = { body: push.body, tag: push.tag, icon: "icon.png", data: { url: push.url || "/" } };
  event.waitUntil(self.registration.showNotification(push.title || "Familiar", options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(self.clients.openWindow(new URL(event.notification.data.url, self.location.origin).href));
});
