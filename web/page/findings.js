// Draws the parts of the JSON that several views share: findings, fixes and facts.

function fixList(fixes) {
  return fixes.map(({ text, commands }, index) =>
    element("div.fix", {}, element("p", {}, element("b", {}, index ? "Or: " : "Fix: "), withCode(text)), commandBlock(commands)),
  );
}

function evidenceLine({ line, text }) {
  const words = element("code", {}, text);
  if (!line) return element("div.evidence", {}, words);
  const properties = { type: "button", title: "Show this line in the log", onclick: () => logPane.reveal(line) };
  return element("button.evidence", properties, element("span", {}, `line ${line.toLocaleString("en")}`), words);
}

function findingCard(finding) {
  const { id, severity, confidence, count, step, detail } = finding;
  const qualifiers = [{ likely: "likely", guess: "a guess" }[confidence], count > 1 && counted(count, "time")];
  return element(
    `article.card.${severity}`,
    {},
    element(
      "p.labels",
      {},
      element("span.severity", {}, severity),
      element("a.id", { href: linkTo("problems", { id }) }, id),
      element("span", {}, qualifiers.filter(Boolean).join(", ")),
    ),
    element("h3", {}, withCode(finding.summary)),
    finding.evidence.map(evidenceLine),
    step && element("p.quiet", {}, "Failed step: ", element("code", {}, step)),
    detail && element("p", {}, withCode(detail)),
    fixList(finding.fixes),
  );
}

function table(name, headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element(
    `table.${name}`,
    {},
    headings && element("thead", {}, row("th", headings)),
    element("tbody", {}, rows.map((cells) => row("td", cells))),
  );
}

function factList(facts) {
  const rows = Object.entries(facts).map(([key, { value, from }]) => [element("code", {}, key), value, from]);
  if (!rows.length) return null;
  return element(
    "details.card.facts",
    {},
    element("summary", {}, "Facts that were read or derived ", element("span.quiet", {}, `(${rows.length})`)),
    table("", ["Fact", "Value", "From"], rows),
  );
}
