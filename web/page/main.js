// Shows the view that the address names: #explain, #plan?gpu=NAME or #problems?id=ID.

function route() {
  const views = new Map([["explain", null], ["plan", planView], ["problems", problemsView]]);
  const [, named, query] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  const chosen = views.has(named) ? named : "explain";
  for (const name of views.keys()) {
    byId(`${name}-view`).hidden = name !== chosen;
    document.querySelector(`nav [href="#${name}"]`).setAttribute("aria-current", name === chosen && "page");
  }
  document.title = `${byId(`${chosen}-view`).querySelector("h1").textContent} · torchmake`;
  views.get(chosen)?.open(new URLSearchParams(query));
}

onhashchange = route;
route();
core.ask({ ask: "ready" }).then(
  () => performance.mark("ready"),
  (error) => say(byId("explain-message"), error.message),
);
