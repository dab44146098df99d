/** The version in package.json. Importing that file would put the whole of it in the Worker. */
export const VERSION = "0.1.0";
