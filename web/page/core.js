// The page's end of the worker in which the core runs.

const core = (() => {
  const waiting = new Map();
  let questions = 0;

  function unpacked(id) {
    const text = atob(byId(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  }

  function receive({ data: { id, answer, progress } }) {
    const { resolve, reject, onProgress } = waiting.get(id);
    if (!answer) return onProgress(progress);
    waiting.delete(id);
    return answer.error ? reject(new Error(answer.error)) : resolve(answer);
  }

  async function start() {
    const [script, wasm] = await Promise.all([unpacked("worker"), unpacked("wasm")]);
    const module = await WebAssembly.compile(wasm);
    const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
    worker.onmessage = receive;
    worker.postMessage({ module });
    return worker;
  }

  const started = start().catch((error) => {
    throw new Error(`This browser cannot run the page; one from 2023 or later can. (${error.message})`);
  });

  return {
    /** Answers the questions of web/core/answers.hpp, and the worker's own "read" and "stop". */
    async ask(question, onProgress) {
      const worker = await started;
      return new Promise((resolve, reject) => {
        waiting.set(++questions, { resolve, reject, onProgress });
        worker.postMessage({ id: questions, question });
      });
    },
  };
})();
