
// The worker, which follows Emscripten's loadCore(). It unpacks gzip, passes bytes to the core, and posts its answers.

const PIECE_BYTES = 8 << 20;
const GZIP_PIECE_BYTES = 64 << 10; // Each is unpacked at once, to as much as a thousand times its size.
const PROGRESS_INTERVAL_MS = 100;

let compiled;
let loaded;
let readings = 0;

function load() {
  loaded = loadCore({
    instantiateWasm(imports, done) {
      WebAssembly.instantiate(compiled, imports).then(done);
      return {};
    },
  });
}

function call(core, name, bytes) {
  let answer;
  try {
    const buffer = core._torchmake_buffer(bytes.length);
    core.HEAPU8.set(bytes, buffer);
    answer = JSON.parse(core.UTF8ToString(core[name]()));
  } catch (error) {
    load(); // A core that has aborted cannot be used again.
    throw new Error(`torchmake stopped, perhaps for lack of memory: try a shorter part of the log. (${error.message})`);
  }
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function ask(core, question) {
  return call(core, "_torchmake_ask", new TextEncoder().encode(JSON.stringify(question)));
}

/** Like file.stream(), but with pieces of a chosen size, and telling what share has been taken. */
function piecesOf(file, size, tell) {
  let at = 0;
  return new ReadableStream({
    async pull(stream) {
      if (at >= file.size) return stream.close();
      stream.enqueue(new Uint8Array(await file.slice(at, (at += size)).arrayBuffer()));
      tell(at / file.size);
    },
  });
}

/** Ends early if another reading starts. */
async function read({ name, file }, report) {
  const reading = ++readings;
  const core = await loaded;
  const unreadable = (why) => () => Promise.reject(new Error(`cannot read ${name}: ${why}`));
  const gone = unreadable("it is a folder, or it has changed or gone");
  const magic = new Uint8Array(await file.slice(0, 2).arrayBuffer().catch(gone));
  const isGzip = magic[0] === 0x1f && magic[1] === 0x8b;
  if (reading !== readings) return { stopped: true };
  ask(core, { ask: "begin", name, size: file.size });

  let share = 0;
  const stream = piecesOf(file, isGzip ? GZIP_PIECE_BYTES : PIECE_BYTES, (taken) => (share = taken));
  const reader = (isGzip ? stream.pipeThrough(new DecompressionStream("gzip")) : stream).getReader();
  const failed = isGzip ? unreadable("its gzip data is damaged, cut short or in several parts") : gone;
  try {
    for (let reported = 0; ; ) {
      const { done, value } = await reader.read().catch(failed);
      if (reading !== readings) return { stopped: true };
      if (done) return ask(core, { ask: "finish" });
      call(core, "_torchmake_feed", value);
      if (performance.now() - reported < PROGRESS_INTERVAL_MS) continue;
      report(share);
      await new Promise((resume) => setTimeout(resume)); // Lets other questions in.
      reported = performance.now();
    }
  } finally {
    reader.cancel().catch(() => {}); // A stream that has failed refuses, and is closed already.
  }
}

async function answerTo(question, report) {
  if (question.ask === "read") return read(question, report);
  if (question.ask === "stop") return { readings: ++readings };
  return ask(await loaded, question);
}

onmessage = async ({ data: { module, id, question } }) => {
  if (module) {
    compiled = module;
    load();
    return;
  }
  const report = (progress) => postMessage({ id, progress });
  postMessage({ id, answer: await answerTo(question, report).catch((error) => ({ error: error.message })) });
};
