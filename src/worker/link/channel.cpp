#include "worker/link/channel.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cstring>

#include "core/error.hpp"

namespace opgauge {
namespace {

constexpr std::uint64_t max_header_bytes = 64 << 20;
constexpr int max_header_depth = 16;

// The window stays in the caches. Its first pieces come with the header; for each later one, the
// receiver says by a byte that there is room, and the sender that it is there.
constexpr std::size_t piece_bytes = 1 << 20;
constexpr std::size_t pieces_in_window = 4;
constexpr std::size_t window_bytes = pieces_in_window * piece_bytes;

// Repeats step(bytes done) until all are done. False at the end of the file or on an error.
template <class Step>
bool transfer_all(std::size_t bytes, Step step) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = step(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

Json parse_frame(const std::string& text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > max_header_depth) fail("nested too deeply");
    return true;
  });
}

using Layouts = std::vector<std::optional<Layout>>;

Tensors tensors_to_fill(const Layouts& layouts, Tensors homes) {
  homes.resize(layouts.size());
  for (std::size_t slot = 0; slot < layouts.size(); ++slot) {
    const auto& layout = layouts[slot];
    auto& home = homes[slot];
    if (!layout) {
      home.reset();
    } else if (!home || home->dtype() != layout->dtype || home->shape() != layout->shape) {
      home = Tensor::uninitialized(layout->dtype, layout->shape);
    }
  }
  return homes;
}

}  // namespace

Descriptor make_channel_window() {
  Descriptor window(memfd_create("opgauge", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!window || ftruncate(window.get(), window_bytes) != 0 ||
      fcntl(window.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    fail("cannot make shared memory: {}", std::strerror(errno));
  }
  return window;
}

Channel::Pieces::Pieces(Tensors tensors) : tensors_(std::move(tensors)) {
  std::size_t bytes = 0;
  for (const auto& tensor : tensors_) bytes += tensor ? tensor->bytes() : 0;
  count_ = (bytes + piece_bytes - 1) / piece_bytes;
}

void Channel::Pieces::move_next(std::byte* window, bool into_window) {
  std::byte* place = window + next_ % pieces_in_window * piece_bytes;
  ++next_;
  for (std::size_t room = piece_bytes; room > 0 && slot_ < tensors_.size();) {
    auto& tensor = tensors_[slot_];
    const std::size_t bytes = tensor ? std::min(room, tensor->bytes() - offset_) : 0;
    if (!tensor || bytes == 0) {
      ++slot_;
      offset_ = 0;
      continue;
    }
    std::byte* values = tensor->data() + offset_;
    std::memcpy(into_window ? place : values, into_window ? values : place, bytes);
    place += bytes;
    offset_ += bytes;
    room -= bytes;
  }
}

Channel::Channel(Descriptor socket, const Descriptor& window) : socket_(std::move(socket)) {
  void* start = mmap(nullptr, window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, window.get(), 0);
  if (start == MAP_FAILED) fail("cannot map shared memory: {}", std::strerror(errno));
  window_ = {static_cast<std::byte*>(start),
             [](std::byte* mapped) { munmap(mapped, window_bytes); }};
}

bool Channel::send(const Message& message) {
  Json layouts = Json::array();
  for (const auto& tensor : message.tensors) {
    layouts.push_back(tensor ? Json(Layout{tensor->dtype(), tensor->shape(), {}}) : Json());
  }
  unsent_ = Pieces(message.tensors);
  while (unsent_.next() < std::min(unsent_.count(), pieces_in_window)) {
    unsent_.move_next(window_.get(), true);
  }
  const std::string text = "[" + to_text(message.header) + "," + to_text(layouts) + "]";
  const std::uint64_t length = text.size();
  const std::string frame = std::string(reinterpret_cast<const char*>(&length), 8) + text;
  return transfer_all(frame.size(), [&](std::size_t done) {
    return ::send(socket_.get(), frame.data() + done, frame.size() - done, MSG_NOSIGNAL);
  });
}

bool Channel::finish_sending(const Wait& wait) {
  Pieces pieces = std::exchange(unsent_, Pieces());
  while (pieces.next() < pieces.count()) {
    if (!await_turn(wait)) return false;
    pieces.move_next(window_.get(), true);
    if (!give_turn()) return false;
  }
  return true;
}

bool Channel::receive_pieces(Pieces pieces, const Wait& wait) {
  while (pieces.next() < pieces.count()) {
    if (pieces.next() >= pieces_in_window && !await_turn(wait)) return false;
    pieces.move_next(window_.get(), false);
    if (pieces.next() + pieces_in_window <= pieces.count() && !give_turn()) return false;
  }
  return true;
}

std::optional<Message> Channel::receive(const Wait& wait, const Tensors& homes) {
  std::uint64_t length = 0;
  if (!finish_sending(wait) || !read_socket(&length, sizeof length, wait)) return std::nullopt;
  if (length > max_header_bytes) fail("malformed message: a header of {} bytes", length);
  std::string text(length, '\0');
  if (!read_socket(text.data(), length, wait)) return std::nullopt;
  Message message;
  Layouts layouts;
  try {
    Json frame = parse_frame(text);
    message.header = std::move(frame.at(0));
    for (const Json& entry : frame.at(1)) {
      layouts.push_back(entry.is_null() ? std::nullopt : std::optional(entry.get<Layout>()));
    }
  } catch (const std::exception& error) {
    fail("malformed message: {}", error.what());
  }
  message.tensors = tensors_to_fill(layouts, homes);
  if (!receive_pieces(Pieces(message.tensors), wait)) return std::nullopt;
  return message;
}

bool Channel::read_socket(void* to, std::size_t bytes, const Wait& wait) {
  return transfer_all(bytes, [&](std::size_t done) {
    wait();
    return read(socket_.get(), static_cast<char*>(to) + done, bytes - done);
  });
}

// The socket is full only if the other end does not take its turns, and must not hold this one.
bool Channel::give_turn() {
  return ::send(socket_.get(), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

bool Channel::await_turn(const Wait& wait) {
  char turn = 0;
  return read_socket(&turn, 1, wait);
}

}  // namespace opgauge
