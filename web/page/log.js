// The log beside the findings. It holds a few hundred lines at a time, whatever the log's size.

const logPane = (() => {
  const REACH = 300;
  const view = byId("log");
  let size = 0;

  async function rowsOf(first, last) {
    const { rows } = await core.ask({ ask: "lines", first, last });
    return rows.map(({ line, text, mark }) => {
      const row = element(`div.row.${mark}`, {}, element("span", {}, text));
      row.dataset.line = line;
      return row;
    });
  }

  /** A button that gives its place to the lines beyond it, which lie in the direction of `step`. */
  function moreButton(from, step) {
    if (from < 1 || from > size) return null;
    const to = Math.min(Math.max(from + step * REACH, 1), size);
    const label = step < 0 ? counted(from, "earlier line") : counted(size - from + 1, "later line");
    const button = element("button.more", { type: "button" }, `Show more of the ${label}`);
    button.onclick = async () => {
      button.onclick = null;
      const rows = await rowsOf(Math.min(from, to), Math.max(from, to));
      const below = view.scrollHeight - view.scrollTop;
      const next = moreButton(to + step, step);
      button.replaceWith(...(step < 0 ? [next, ...rows] : [...rows, next]).filter(Boolean));
      if (step < 0) view.scrollTop = view.scrollHeight - below;
      view.focus({ preventScroll: true });
    };
    return button;
  }

  async function scrollTo(line) {
    const find = () => view.querySelector(`[data-line="${line}"]`);
    if (!find()) {
      const [first, last] = [Math.max(line - REACH, 1), Math.min(line + REACH, size)];
      fill(view, moreButton(first - 1, -1), await rowsOf(first, last), moreButton(last + 1, 1));
    }
    view.querySelector("[aria-current]")?.removeAttribute("aria-current");
    find().setAttribute("aria-current", "true");
    view.scrollTo(0, find().offsetTop - view.clientHeight / 3);
  }

  byId("wrap").onchange = ({ target }) => {
    const top = [...view.children].find((row) => row.offsetTop >= view.scrollTop);
    view.classList.toggle("wrapped", target.checked);
    view.scrollTo(0, top.offsetTop);
  };

  return {
    /** Shows the log that the core holds, at this line. */
    async open(name, lines, line) {
      size = lines;
      byId("log-name").textContent = `${name}, ${counted(lines, "line")}`;
      view.style.setProperty("--digits", String(lines).length);
      fill(view);
      await scrollTo(line);
      byId("log-legend").hidden = !view.querySelector(".consequence");
    },

    async reveal(line) {
      await scrollTo(line);
      byId("log-pane").scrollIntoView({ block: "nearest" });
    },
  };
})();
