export { reference } from "./kernels/reference/backend.ts";
