// Building pages. Users' text only ever becomes a text node or a property.

// `kind` is a tag with classes, as in "p.hint". The properties may be left out.
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.classList.add(...classes);
  return fill(element, ...children);
}

// Replaces the children, leaving out false ones. The focus stays on the control of the same name.
// If that is gone it waits on the element, where a second press cannot set off another action.
export function fill(element, ...children) {
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused) {
    const controls = [...element.querySelectorAll("button:enabled, input, select")];
    const same = focused.isConnected ? focused : controls.find((each) => nameOf(each) === nameOf(focused));
    if (!same) element.tabIndex = -1;
    (same ?? element).focus({ preventScroll: true });
  }
  return element;
}

export const button = (text, onclick, more = {}) => make("button", { type: "button", onclick, ...more }, text);
export const field = (label, control) => make("label.field", label, control);
export const count = (number, noun, nouns = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : nouns}`;
export const capitalise = (text) => text.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());

// `options` are [value, text].
export function choice(options, value, properties = {}) {
  return make("select", properties, options.map(([own, text]) => new Option(text, own, false, String(own) === String(value))));
}

// Whether a key is meant for the control that has the focus.
export function isForControl(event) {
  const { target, key } = event;
  if (target.matches("input:not([type=range], [type=checkbox], [type=radio], [type=file]), dialog *")) return true;
  if (/^(Arrow|Home|End)/.test(key)) return target.matches("select, [type=radio]");
  if (key === "Enter" && target.matches("a")) return true;
  return (key === " " || key === "Enter") && target.matches("button, select, summary, input:not([type=range])");
}

// A button that was pointed at keeps no focus, or Space would press it again instead of playing.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur(), true);

let toastTimer = null;

export function say(text, isProblem = false) {
  const toast = Object.assign(document.getElementById("toast"), { textContent: capitalise(text), className: isProblem ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 2500 + 60 * text.length);
}

export function saveFile(name, blob) {
  const link = make("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
