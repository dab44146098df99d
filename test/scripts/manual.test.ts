import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };

const SHIPPED = [...manifest.files, "README.md", "LICENSE"];
const proseOf = (page) => readFileSync(page, "utf8").replace(/^ *```.*?^ *```/gms, "");
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );

function works(page, link) {
  const [file, anchor] = link.split("#");
  const path = file ? join(dirname(page), file) : page;
  return (
    SHIPPED.includes(path.split("/")[0]) && existsSync(path) && (!anchor || anchorsOf(path).includes(anchor))
  );
}

test("every link in the manual works in the installed package", () => {
  const dead = globSync(["README.md", "{docs,examples}/**/*.md"]).flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)]
      .filter(([, link]) => !works(page, link))
      .map(([, link]) => `${page}: ${link}`),
  );
  expect(dead).toEqual([]);
});
