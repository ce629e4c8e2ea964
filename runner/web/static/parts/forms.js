// The fields of dialogs, and the one that a parameter's declaration asks for.
import { h } from "../core/dom.js";
import { asText } from "./facts.js";

export const field = (label, control, hint) =>
  h("label", { class: "form-field" }, h("span", {}, label), control, hint && h("small", { class: "muted" }, hint));

export const checkbox = () => h("input", { type: "checkbox" });

export const option = (label, control) => h("label", { class: "form-option" }, control, label);

// `choices` are [value, label].
export const choice = (choices, props) =>
  h("select", props, choices.map(([value, label]) => h("option", { value }, label)));

const shown = (value) => (value === null ? "" : asText(value));

function typeOf(param) {
  if (param.type) return param.type;
  if (Array.isArray(param.default)) return "list";
  return ["boolean", "number"].includes(typeof param.default) ? typeof param.default : "string";
}

function control(param, type, value) {
  const { required, minimum: min, maximum: max } = param;
  const values = type === "list" ? [] : param.enum.length ? param.enum.map(asText) : type === "boolean" ? ["true", "false"] : [];
  if (values.length) {
    const blank = values.includes(value) ? [] : [["", "Choose…"]];
    return choice([...blank, ...values.map((each) => [each, each])], { required, value });
  }
  if (type === "integer" || type === "number") {
    return h("input", { type: "number", step: type === "integer" ? 1 : "any", required, min, max, value });
  }
  if (value.includes("\n")) return h("textarea", { required, rows: 4, value });
  return h("input", { type: type === "date" ? "date" : "text", required, value, autocapitalize: "off", spellcheck: "false" });
}

// `given()` is the text that was entered, which the server reads as the type; undefined while it is the default.
export function paramField(param, earlier = param.default) {
  const type = typeOf(param);
  // The server hides secrets, so an earlier run's value that holds one cannot be sent again.
  const wasHidden = shown(earlier).includes("***") && !param.enum.length;
  const value = shown(wasHidden ? param.default : earlier);
  const input = control(param, value.includes("***") && type !== "list" ? "string" : type, value);
  const hints = [
    param.description,
    wasHidden && (value.includes("***") ? "Its secret is hidden. Unless you replace it, the default applies" : "The earlier value is hidden"),
    type === "list" && 'A list, such as ["a", "b"]',
    type === "list" && param.enum.length > 0 && `Each one of ${param.enum.map(asText).join(", ")}`,
    param.pattern && `Must match ${param.pattern}`,
    param.minimum !== null && `At least ${param.minimum}`,
    param.maximum !== null && `At most ${param.maximum}`,
  ];
  const label = [param.name, h("small", { class: "muted" }, ` ${type}${param.required ? ", required" : ""}`)];
  return {
    name: param.name,
    element: field(label, input, hints.filter(Boolean).join(" · ")),
    given: () => (input.value === shown(param.default) ? undefined : input.value),
  };
}
