export { fetchUrl } from "./fetch.ts";
