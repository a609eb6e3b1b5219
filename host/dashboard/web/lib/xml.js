// Reads XML from a server into a document that is never shown, only asked for its attributes and text.

/** @type {{createHTML: (text: string) => string} | undefined} */
const policy = /** @type {any} */ (globalThis).trustedTypes?.createPolicy("xml", {
  createHTML: (/** @type {string} */ text) => text,
});

/** @param {string} text */
export function parseXML(text) {
  const document = new DOMParser().parseFromString(policy?.createHTML(text.trim()) ?? text.trim(), "application/xml");
  if (document.querySelector("parsererror"))
    throw new Error("The XML is cut short or not well formed, so it cannot be drawn.");
  return document.documentElement;
}

/**
 * The elements of a name that belong to an element, and not to another of its kind inside it.
 * @param {Element} parent
 * @param {string} name
 * @param {string} [fence] the names of the elements not to look into
 * @returns {Element[]}
 */
export function own(parent, name, fence = parent.localName) {
  return [...parent.children].flatMap((child) =>
    child.localName === name ? [child] : child.matches(fence) ? [] : own(child, name, fence),
  );
}
