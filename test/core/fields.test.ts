import { expect, test } from "vitest";
import { parseField, readField } from "../../keeper/core/fields.ts";

const read = (text, body) => readField(parseField(text), { kind: "webhook", body });

test.each(["x{body.a}", "{body}", "{body.}", "{other.a}", "{body.a} ", 7])("%j is not a field", (value) => {
  expect(parseField(value)).toBeUndefined();
});

test("a body's integer keeps every digit, at any depth", () => {
  expect(read("{body.a.1}", '{"a": [0, 9007199254740993]}')).toBe(9_007_199_254_740_993n);
});

test.each(["{body.b}", "{body.a.b}", "{body.constructor}", "{event.id}"])(
  "%s is missing, by name",
  (text) => {
    expect(() => read(text, '{"a": null}')).toThrow(`${text} is missing`);
  },
);

test("a body that is not JSON is refused as such", () => {
  expect(() => read("{body.a}", "a=1")).toThrow("the body is not JSON");
});
