// morph makes an element's content equal to some HTML from the console. Nodes that stay
// are changed in place, so that focus, selection and scroll positions survive.
// With resetFields, fields lose what was typed into them, but for the input that has the focus.
export function morph(element, html, resetFields = false) {
  const parsed = new DOMParser().parseFromString(html, "text/html");
  morphChildren(element, parsed.querySelector("main") ?? parsed.body, resetFields);
}

// A form's fields shadow its properties, so its id is read as an attribute.
const idOf = (node) => node.getAttribute?.("id") ?? "";

const keyOf = (node) => `${node.nodeName}#${idOf(node)}`;

function morphChildren(parent, model, resetFields) {
  const wanted = [...model.childNodes];
  const keys = new Set(wanted.map(keyOf));
  let at = parent.firstChild;
  const dropUntil = (node) => {
    while (at !== node) {
      const gone = at;
      at = at.nextSibling;
      gone.remove();
    }
  };
  for (const next of wanted) {
    while (at && !keys.has(keyOf(at))) dropUntil(at.nextSibling);
    // Only a node with an id is looked for further on, and never moved, which would take its focus.
    let old = at;
    while (old && idOf(next) && keyOf(old) !== keyOf(next)) old = old.nextSibling;
    if (old?.nodeType === Node.TEXT_NODE && next.nodeType !== Node.TEXT_NODE) old = old.nextElementSibling;
    if (old && keyOf(old) === keyOf(next)) {
      dropUntil(old);
      at = old.nextSibling;
      morphNode(old, next, resetFields);
    } else {
      parent.insertBefore(next, at);
    }
  }
  dropUntil(null);
}

function morphNode(old, next, resetFields) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (!resetFields && old.isEqualNode(next)) return;
  const { value, checked } = next;
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, next, resetFields);
  if (resetFields && old.matches("input, select, textarea") && !(old.type === "text" && old === document.activeElement)) {
    if (old.type === "checkbox") old.checked = checked;
    else if (old.value !== value) old.value = value;
  }
}
