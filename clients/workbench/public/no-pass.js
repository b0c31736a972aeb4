// Opening the new link in any tab sets the cookie, and this tab then goes on where it was.
setInterval(async () => {
  const reply = await fetch("./", { method: "HEAD" }).catch(() => null);
  if (!reply?.ok) return;
  history.replaceState(null, "", location.pathname + location.hash); // without an old token
  location.reload();
}, 1_000);
