// Everything on the page is made by element(), which takes strings as text. No markup is ever parsed from a string.

const byId = (id) => document.getElementById(id);

/** `name` is a tag with its classes: "p.quiet". Children that are false or empty are left out. */
function element(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes.filter(Boolean));
  made.append(...children.flat().filter(Boolean));
  return made;
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
}

/** The text's pieces, with those that the pattern captures put into elements. */
function marked(text, pattern, name) {
  return text.split(pattern).map((piece, index) => (index % 2 ? element(name, {}, piece) : piece));
}

/** The core's texts mark code with backticks. A flag is kept from breaking at its hyphens. */
function withCode(text) {
  const withFlags = (piece) => (typeof piece === "string" ? marked(piece, /(?<=^| )(--?[a-z]\S*)/i, "span.flag") : piece);
  return marked(text, /`([^`]+)`/, "code").flatMap(withFlags);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Shows the text in a message's place, or hides that place if there is none. */
function say(place, text = "") {
  fill(place, withCode(text));
  place.hidden = !text;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served over plain HTTP has no clipboard interface.
    const write = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", write);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", write);
    return isCopied;
  }
}

function copyButton(label, text, description = label) {
  const button = element("button.copy", { type: "button", ariaLabel: description }, label);
  button.onclick = async () => {
    button.style.minWidth = `${button.offsetWidth}px`;
    byId("announcer").textContent = button.textContent = (await copy(text)) ? "Copied" : "Not copied";
    setTimeout(() => {
      button.textContent = label;
      byId("announcer").textContent = "";
    }, 1500);
  };
  return button;
}

function commandBlock(commands = []) {
  if (!commands.length) return null;
  const lines = commands.map((command) => element("code", {}, command));
  return element("div.commands", {}, element("div", {}, lines), copyButton("Copy", commands.join("\n"), "Copy the commands"));
}

/** The question goes after the #, which a browser sends to no host. */
function linkTo(view, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return new URL(`#${view}?${query}`, location.href).href;
}
