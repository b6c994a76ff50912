// What web/page/worker.js calls. It writes bytes into the buffer, says what they are, and reads a JSON object back.
#include <exception>
#include <string>

#include "answers.hpp"

namespace {

std::string buffer;

template <typename Function>
const char* as_text(const Function& answer) {
  static std::string text;
  torchmake::Json json;
  try {
    json = answer();
  } catch (const std::exception& error) {
    json = {{"error", error.what()}};
  }
  text = json.dump(-1, ' ', false, torchmake::Json::error_handler_t::replace);
  return text.c_str();
}

torchmake::Answers& answers() {
  static torchmake::Answers one;
  return one;
}

}  // namespace

extern "C" {

char* torchmake_buffer(std::size_t size) {
  buffer.resize(size);
  return buffer.data();
}

/// The buffer holds the log's next bytes.
const char* torchmake_feed() {
  return as_text([] { return answers().feed(buffer); });
}

/// The buffer holds a question, as JSON.
const char* torchmake_ask() {
  return as_text([] { return answers().ask(torchmake::Json::parse(buffer)); });
}
}
