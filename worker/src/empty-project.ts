// What `#project` is to the type checker and the tests. wrangler.toml replaces it with what `edgekeeper build` wrote.
export { EMPTY_BUNDLE as default } from "../../keeper/code/bundle.ts";
