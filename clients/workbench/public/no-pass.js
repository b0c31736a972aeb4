// Opening the new link in any tab stores its key, and this tab then goes on where it was.
// Any program may have taken the port meanwhile, so the server must first give its proof.
setInterval(async () => {
  const reply = await fetch(`api/proof?key=${localStorage.getItem("key")}`).catch(() => null);
  if (!reply?.ok || (await reply.text()) !== localStorage.getItem("proof")) return;
  history.replaceState(null, "", location.pathname + location.hash); // without an old token
  location.reload();
}, 1_000);
