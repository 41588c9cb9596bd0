// What must hold for any bytes that cross between the parent and a worker.
#pragma once

#include <sys/socket.h>

#include "fuzz/require.hpp"
#include "worker/link/channel.hpp"
#include "worker/link/failure.hpp"
#include "worker/parent/answers.hpp"

namespace opgauge::properties {

// The bytes are a frame's text, then a zero byte, then what lies in shared memory.
inline std::optional<Message> as_received(std::string_view bytes) {
  const std::string_view text = bytes.substr(0, bytes.find('\0'));
  const std::string_view data = bytes.substr(std::min(bytes.size(), text.size() + 1));
  std::array<int, 2> sockets{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0, "there is a socket");
  const Descriptor window = make_channel_window();
  Channel channel{Descriptor(sockets[0]), window};
  const Descriptor theirs(sockets[1]);
  const std::uint64_t length = text.size();
  const std::string frame = std::string(reinterpret_cast<const char*>(&length), 8).append(text);
  require(write(window.get(), data.data(), data.size()) == std::ssize(data) &&
              send(theirs.get(), frame.data(), frame.size(), MSG_DONTWAIT) == std::ssize(frame),
          "the message fits the socket");
  shutdown(theirs.get(), SHUT_WR);

  std::optional<Message> message;
  is_accepted([&] { message = channel.receive(); });
  return message;
}

template <class Read>
bool is_readable(Read read) {
  try {
    return is_accepted(read);
  } catch (const Json::exception&) {
    return false;
  }
}

inline int readings_as_answer(const Message& answer) {
  const Operands one_output = {Operand{}};
  const auto status = [&] {
    try {
      answers::check_status(answer);
    } catch (const Failure& failure) {
      require(failure.status() != Status::passed, "a failure is no pass");
    }
  };
  return is_readable(status) +
         is_readable([&] { answers::member<EngineDescription>("engine")(answer); }) +
         is_readable([&] { answers::member<Prepared>("prepared")(answer); }) +
         is_readable([&] { answers::member<Roof>("roof")(answer); }) +
         is_readable([&] { answers::member<EventCounts>("counts")(answer); }) +
         is_readable([&] { answers::member<std::vector<KernelResources>>("kernels")(answer); }) +
         is_readable([&] { answers::call(answer); }) +
         is_readable([&] { answers::round(answer); }) +
         is_readable([&] { answers::evaluation(answer, one_output); }) +
         is_readable([&] { answers::error_share(answer); });
}

template <class Part>
bool has_part(const Message& request, const char* key) {
  Json once;
  if (!is_readable([&] { once = request.header.at(key).get<Part>(); })) return false;
  require(Json(once.get<Part>()) == once, "what was read is written and read again as it was");
  return true;
}

inline int readings_as_request(const Message& request) {
  return has_part<Problem>(request, "problem") + has_part<VariantChoice>(request, "choice") +
         has_part<TimingSettings>(request, "settings") + has_part<Staging>(request, "staging");
}

// Reads the bytes as each kind of message, in both directions. Returns true if one kind fits.
inline bool worker_message(std::string_view bytes) {
  const auto message = as_received(bytes);
  return message && readings_as_answer(*message) + readings_as_request(*message) > 0;
}

}  // namespace opgauge::properties
