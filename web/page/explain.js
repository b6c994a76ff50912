// "Why did it fail?"

(() => {
  /** A browser takes seconds to lay out more in a text area, so such a paste is read without being shown there. */
  const LONGEST_SHOWN_PASTE = 300_000;
  const PASTE_NAME = "paste";
  const view = byId("explain-view");
  const paste = byId("paste");
  let readings = 0;

  function checklist({ parts, outcome }, json) {
    const marks = { ok: ["ok", "ok"], warn: ["warning", "warning"], FAIL: ["error", "error"], "?": ["unknown", "not judged"] };
    const rows = parts.map(({ mark, title, text }) => [element(`span.severity.${marks[mark][0]}`, {}, marks[mark][1]), title, text]);
    return element(
      "section.card",
      { id: "checklist" },
      element("h3", {}, "Will it build on the machine that this describes?"),
      table("checklist", null, rows),
      element("p.quiet", {}, outcome),
      copyButton("Copy the verdict as JSON", json),
    );
  }

  function captureAdvice(fixes) {
    const heading = element("h3", {}, "If a build failed, its cause is not in this text");
    return element("section.card", { id: "capture" }, heading, fixList(fixes));
  }

  function headline(findings, isChecked) {
    const counts = ["error", "warning", "note"]
      .map((severity) => [findings.filter((finding) => finding.severity === severity).length, severity])
      .filter(([count]) => count)
      .map(([count, severity]) => counted(count, severity));
    return counts.join(", ") || (isChecked ? "No problem found" : "No failure found");
  }

  /** Returns the line to show first, and how many there are. */
  async function drawFindings() {
    const answer = await core.ask({ ask: "explain", shell: byId("shell").value });
    const explained = JSON.parse(answer.explain);
    const checked = answer.check && JSON.parse(answer.check);
    const isNew = ({ id }) => !explained.findings.some((finding) => finding.id === id);
    const findings = [...explained.findings, ...(checked?.findings.filter(isNew) ?? [])];
    byId("verdict").textContent = headline(findings, checked);
    fill(byId("exports"), copyButton("Copy report", answer.markdown), copyButton("Copy JSON", answer.explain));
    fill(
      byId("findings"),
      answer.unchecked && element("p.message", {}, withCode(answer.unchecked)),
      checked && checklist(checked, answer.check),
      findings.map(findingCard),
      answer.capture && captureAdvice(answer.capture),
      factList((checked || explained).facts),
    );
    return { lines: answer.lines, line: explained.findings[0]?.evidence[0]?.line || (checked ? 1 : answer.lines) };
  }

  function showState(state, message) {
    view.dataset.state = state;
    byId("reading").hidden = state !== "reading";
    byId("result").hidden = state !== "explained";
    say(byId("explain-message"), message);
  }

  async function read(name, file) {
    const reading = ++readings;
    byId("reading-name").textContent = `Reading ${name}`;
    byId("progress").value = 0;
    paste.classList.remove("open");
    showState("reading");
    try {
      await core.ask({ ask: "read", name, file }, (share) => (byId("progress").value = share));
      if (reading !== readings) return;
      const { lines, line } = await drawFindings();
      if (reading !== readings) return;
      showState("explained");
      await logPane.open(name, lines, line);
      byId("verdict").focus({ preventScroll: true });
      byId("verdict").scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (reading === readings) showState("refused", error.message);
    }
  }

  function stop(state, message) {
    ++readings;
    core.ask({ ask: "stop" });
    showState(state, message);
    paste.focus();
  }

  function readFiles(files) {
    if (files.length > 1) stop("refused", "Give one file at a time.");
    if (files.length !== 1) return;
    paste.value = "";
    read(files[0].name, files[0]);
  }

  byId("log-form").onsubmit = (event) => {
    event.preventDefault();
    read(PASTE_NAME, new Blob([paste.value]));
  };
  paste.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) paste.form.requestSubmit();
  };
  // It stays open once it has been entered: closing on blur would move whatever is being clicked.
  paste.onfocus = () => paste.classList.add("open");
  // A paste into the text area is added to it. One anywhere else replaces the log, and is read at once.
  document.onpaste = (event) => {
    const text = event.clipboardData.getData("text/plain");
    const isAdded = event.target === paste;
    const isShown = text.length <= LONGEST_SHOWN_PASTE;
    if (view.hidden || (text && isAdded && isShown)) return;
    event.preventDefault();
    if (!text) return readFiles(event.clipboardData.files);
    const { value, selectionStart, selectionEnd } = paste;
    paste.value = isShown ? text : "";
    read(PASTE_NAME, new Blob(isAdded ? [value.slice(0, selectionStart), text, value.slice(selectionEnd)] : [text]));
  };
  byId("try-example").onclick = () => {
    paste.value = byId("example").content.textContent;
    paste.form.requestSubmit();
  };
  byId("choose").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    readFiles(target.files);
    target.value = ""; // So that choosing the same file reads it again.
  };
  byId("stop").onclick = () => stop("stopped");
  byId("shell").onchange = drawFindings;

  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  document.ondragover = (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    paste.classList.add("target");
  };
  document.ondragleave = () => paste.classList.remove("target");
  document.ondrop = (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    paste.classList.remove("target");
    if (view.hidden) location.hash = "explain";
    readFiles(event.dataTransfer.files);
  };
})();
