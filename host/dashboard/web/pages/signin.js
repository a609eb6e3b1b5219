import { signIn } from "../lib/api.js";
import { h, note } from "../lib/dom.js";

/**
 * @param {string} problem why the link did not work
 * @param {() => void} done
 */
export function signInPage(problem, done) {
  const token = h("input", { id: "token", type: "password", required: true, autocomplete: "off" });
  const said = (/** @type {string} */ reason) => note(`Not signed in: ${reason}.`, "critical");
  const outcome = h("div", { role: "alert" }, problem && said(problem));
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    signIn(token.value).then(done, (error) => outcome.replaceChildren(said(error.message)));
  };
  return h(
    "form",
    { class: "panel sign-in", submit },
    h("h1", {}, "Sign in to Tidemark"),
    outcome,
    h("p", {}, "On the host's machine, run this and open the link that it prints:"),
    h("pre", {}, "tidemark dashboard"),
    h("label", { for: "token" }, "Or paste the token in ", h("code", {}, "data_dir/token")),
    h("div", { class: "toolbar" }, token, h("button", { class: "primary" }, "Sign in")),
    note("This browser can then read for 30 days. It cannot change or purge anything."),
  );
}
