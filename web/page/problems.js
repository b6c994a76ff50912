// "Known problems"

const problemsView = (() => {
  const list = byId("problems");
  const search = byId("search");
  const entries = new Map(); // By id: its element, and the words that a search looks in.
  let drawn;

  function entryBody({ id, detail, fixes, signatures, source }) {
    const patterns = signatures.map((signature) => element("code.evidence", {}, signature));
    return element(
      "div",
      {},
      detail && element("p", {}, withCode(detail)),
      fixList(fixes),
      element(
        "details.quiet",
        {},
        element("summary", {}, patterns.length ? "Its source, and its patterns in a log" : "Its source"),
        element("p", {}, source),
        patterns,
      ),
      copyButton("Copy link", linkTo("problems", { id })),
    );
  }

  function entry(problem) {
    const { id, family, severity, summary, detail, signatures, fixes } = problem;
    const heading = element("summary", {}, element("span", {}, withCode(summary)), element("span.id", {}, id));
    const details = element(`details.problem.${severity}`, {}, heading, entryBody(problem));
    const texts = [id, family, summary, detail, ...fixes.map(({ text }) => text), ...signatures];
    entries.set(id, { details, words: texts.join(" ").replaceAll("\\", "").toLowerCase() });
    return details;
  }

  async function draw() {
    const { problems } = await core.ask({ ask: "problems" });
    const families = [...new Set(problems.map(({ family }) => family))];
    const section = (name) =>
      element("section", {}, element("h2", {}, name), problems.filter(({ family }) => family === name).map(entry));
    fill(list, families.map(section));
  }

  function filter() {
    const wanted = search.value.toLowerCase().split(/\s+/);
    for (const { details, words } of entries.values()) details.hidden = !wanted.every((word) => words.includes(word));
    for (const section of list.children) section.hidden = !section.querySelector(".problem:not([hidden])");
    const shown = list.querySelectorAll(".problem:not([hidden])").length;
    byId("matches").textContent = (shown < entries.size ? `${shown} of ` : "") + counted(entries.size, "problem");
  }

  search.oninput = filter;

  return {
    async open(parameters) {
      const id = parameters.get("id");
      try {
        await (drawn ??= draw());
      } catch (error) {
        say(byId("problems-message"), error.message);
        return;
      }
      if (id) search.value = "";
      filter();
      const details = entries.get(id)?.details;
      say(byId("problems-message"), id && !details ? `No problem is called '${id}' in this version. Try a search.` : "");
      if (!details) return;
      details.open = true;
      details.scrollIntoView();
      details.firstChild.focus({ preventScroll: true });
    },
  };
})();
