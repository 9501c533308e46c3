// Starts the other scripts, and connects the page's buttons and links.

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // A page that is served over plain HTTP has no clipboard.
  }
}

async function start() {
  for (const button of document.querySelectorAll(".copy button")) button.onclick = () => copy(button);
  keepTablesFitted();
  if (!byId("data")) return;
  const data = await unpack(byId("data").textContent);
  const exported = [...document.querySelectorAll(".export .copy code")];
  const setFilter = showTrials(data, new Map(exported.map((code) => [squeezed(code.textContent), data.best])));
  if (byId("heat")) showHeatMap(data);
  addEventListener("click", (event) => {
    const link = event.target.closest("[data-filter]");
    if (link) setFilter(link.dataset.filter);
  });
}

start().then(() => (document.body.dataset.ready = "true"));
