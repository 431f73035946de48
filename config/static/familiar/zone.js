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
