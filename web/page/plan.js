// "What works with my GPU?"

const planView = (() => {
  const form = byId("plan-form");
  const fields = [...form.elements].filter(({ name }) => name);
  const question = () => Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()]));

  function planCard(plan, index) {
    const terms = [["Needs", plan.needs], ["Gives up", plan.gives_up], ["Note", plan.notes]];
    const entries = terms
      .filter(([, lines]) => lines.length)
      .flatMap(([term, lines]) => [element("dt", {}, term), ...lines.map((line) => element("dd", {}, withCode(line)))]);
    return element(
      "article.card",
      {},
      element("h3", {}, `${index + 1}. ${plan.title}`),
      entries.length && element("dl", {}, entries),
      commandBlock(plan.commands),
    );
  }

  function withoutPlan({ clash, reasons, dropped, nearest }) {
    return [
      element(
        "article.card.error",
        {},
        element("h3", {}, `No plan. ${clash.length > 1 ? "These conflict" : "Nothing works with"}: ${clash.join(" + ")}`),
        reasons.map((reason) => element("p", {}, withCode(reason))),
      ),
      nearest.length && element("p", {}, `The closest working plans leave out ${dropped.join(" and ")}:`),
      ...nearest.map(planCard),
    ];
  }

  /** Returns the question's link, or nothing if the core refused the question. */
  async function answer() {
    const asked = question();
    try {
      const { plan } = await core.ask({ ask: "plan", ...asked });
      const result = JSON.parse(plan);
      const link = linkTo("plan", asked);
      const buttons = element("span.buttons", {}, copyButton("Copy link", link), copyButton("Copy JSON", plan));
      say(byId("plan-message"));
      fill(
        byId("plans"),
        element("div.bar", {}, element("h2", { tabIndex: -1 }, `For ${result.for}`), buttons),
        result.plans.length ? result.plans.map(planCard) : withoutPlan(result),
        element("p.quiet", {}, result.limits),
      );
      return link;
    } catch (error) {
      fill(byId("plans"));
      say(byId("plan-message"), error.message);
    }
  }

  function offerShells() {
    const { os, shell } = form.elements;
    shell.parentElement.hidden = os.value !== "windows";
    if (shell.parentElement.hidden || shell.selectedIndex < 0) shell.value = "";
  }

  form.elements.os.onchange = offerShells;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const link = await answer();
    if (!link) return;
    if (link !== location.href) history.pushState(null, "", link);
    byId("plans").querySelector("h2").focus();
  };

  return {
    open(parameters) {
      if (!parameters.has("gpu")) return;
      for (const field of fields) field.value = parameters.get(field.name) ?? "";
      if (form.elements.os.selectedIndex < 0) form.elements.os.value = "";
      offerShells();
      answer();
    },
  };
})();
