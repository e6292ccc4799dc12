// The stock engines, each on one thread of the CPU, from its smallest build.

/** @typedef {(ids: Int32Array<ArrayBuffer>) => Promise<Float32Array>} Session Padded ids to logits. */

/**
 * @param {string} url of an .onnx export
 * @returns {Promise<Session>}
 */
export async function onnxruntime(url) {
  const { env, InferenceSession, Tensor } = await import("onnxruntime-web/wasm");
  env.wasm.numThreads = 1;
  const session = await InferenceSession.create(url);
  return async (ids) => {
    const { logits } = await session.run({ ids: new Tensor("int32", ids, [1, ids.length]) });
    return /** @type {Float32Array} */ (logits.data);
  };
}

/**
 * LiteRT.js cannot resize an input, so the ids must be padded to the manifest's `length`.
 * @param {string} url of a .tflite export
 * @returns {Promise<Session>}
 */
export async function litert(url) {
  const { getGlobalLiteRtPromise, loadAndCompile, loadLiteRt, Tensor } = await import("@litertjs/core");
  await (getGlobalLiteRtPromise() ?? loadLiteRt("node_modules/@litertjs/core/wasm/"));
  const model = await loadAndCompile(url, { accelerator: "wasm" });
  return async (ids) => {
    const input = new Tensor(ids, [1, ids.length]);
    const [output] = await model.run([input]);
    const logits = /** @type {Float32Array} */ (output.toTypedArray());
    input.delete();
    output.delete();
    return logits;
  };
}
