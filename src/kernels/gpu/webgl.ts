/** What gpu.js does not do for WebGL: ask for the faster adapter, and notice that something has failed. */
import { describeHardware, type Hardware, type Mode } from "./hardware.ts";

/** A canvas whose context is made here, so that gpu.js is given that one. There is none outside a browser. */
export function fastCanvas(mode: Mode): object | undefined {
  if (mode !== "webgl2" && mode !== "webgl") return undefined;
  const canvas = globalThis.document?.createElement("canvas") ?? new OffscreenCanvas(2, 2);
  canvas.getContext(mode, { alpha: false, depth: false, antialias: false, powerPreference: "high-performance" });
  return canvas;
}

export function webGlHardware(mode: Mode, gl: WebGLRenderingContext): Hardware {
  const name = gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return describeHardware(mode, String(name), gl.getParameter(gl.MAX_TEXTURE_SIZE) ** 2);
}

/** Why results can no longer be trusted, if so. A call that fails only sets a flag, and leaves stale numbers behind. */
export function webGlFault(gl: WebGLRenderingContext): string | undefined {
  if (gl.isContextLost?.()) return "it was lost";
  const error = gl.getError();
  if (error === gl.NO_ERROR) return undefined;
  if (error === gl.OUT_OF_MEMORY || error === gl.INVALID_FRAMEBUFFER_OPERATION) return "it ran out of memory";
  return `it gave the WebGL error 0x${error.toString(16)}`;
}

/** Drivers on Windows translate a shader when it is linked, so that is where they reject one. */
export function checkLinked(gl: WebGLRenderingContext, program: WebGLProgram): void {
  if (gl.getProgramParameter(program, gl.LINK_STATUS)) return;
  throw new Error(`a shader did not link (${gl.getProgramInfoLog(program)?.trim() || "the driver gave no reason"})`);
}
