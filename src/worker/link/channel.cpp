#include "worker/link/channel.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>

#include "core/error.hpp"

namespace opgauge {
namespace {

constexpr std::uint64_t max_header_bytes = 64 << 20;
constexpr int max_header_depth = 16;
constexpr off_t kept_memory_bytes = 32 << 20;

// A tensor of this size starts on a page, of any size in use, so that it can be mapped.
constexpr off_t mappable_bytes = 1 << 20;
constexpr off_t mapping_alignment = 64 << 10;

off_t start_for(off_t bytes, off_t offset) {
  return bytes < mappable_bytes
             ? offset
             : (offset + mapping_alignment - 1) / mapping_alignment * mapping_alignment;
}

// Null if it cannot. A write to it changes a copy.
std::shared_ptr<void> map_part(int file, off_t offset, std::size_t bytes) {
  // Populating a writable mapping would make that copy at once.
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, offset);
  if (start == MAP_FAILED) return nullptr;
  mprotect(start, bytes, PROT_READ | PROT_WRITE);
  return {start, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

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

// The JSON library would cast a real to any integer that is asked for, whether it fits or not.
bool may_be_real(const std::string& key) {
  constexpr std::array reals = {"milliseconds", "absolute", "relative",     "written",
                                "rate",         "cycles",   "instructions", "cache_misses"};
  return key.ends_with("_ms") || key.ends_with("_mhz") || std::ranges::count(reals, key) > 0;
}

Json parse_frame(const std::string& text) {
  std::string key;  // of the value that comes next; empty within a list
  return Json::parse(text, [&key](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > max_header_depth) fail("malformed message: nested too deeply");
    if (event == Json::parse_event_t::value && parsed.is_number_float() && !may_be_real(key)) {
      fail("malformed message: {} is no integer", parsed.get<double>());
    }
    key = event == Json::parse_event_t::key ? parsed.get<std::string>() : "";
    return true;
  });
}

}  // namespace

bool Channel::send(const Message& message) {
  Json layouts = Json::array();
  off_t offset = 0;
  for (const auto& tensor : message.tensors) {
    Json& entry = layouts.emplace_back();
    if (!tensor) continue;
    entry = Layout{tensor->dtype(), tensor->shape(), {}};
    offset = start_for(static_cast<off_t>(tensor->bytes()), offset);
    const bool written = transfer_all(tensor->bytes(), [&](std::size_t done) {
      return pwrite(memory_.get(), tensor->data() + done, tensor->bytes() - done, offset + done);
    });
    if (!written) fail("cannot write to shared memory: {}", std::strerror(errno));
    offset += static_cast<off_t>(tensor->bytes());
  }
  const std::string text = "[" + to_text(message.header) + "," + to_text(layouts) + "]";
  const std::uint64_t length = text.size();
  const std::string frame = std::string(reinterpret_cast<const char*>(&length), 8) + text;
  return transfer_all(frame.size(), [&](std::size_t done) {
    return ::send(socket_.get(), frame.data() + done, frame.size() - done, MSG_NOSIGNAL);
  });
}

std::optional<Message> Channel::receive(const std::function<void()>& wait) {
  std::uint64_t length = 0;
  if (!read_socket(&length, sizeof length, wait)) return std::nullopt;
  if (length > max_header_bytes) fail("malformed message: a header of {} bytes", length);
  std::string text(length, '\0');
  if (!read_socket(text.data(), length, wait)) return std::nullopt;
  try {
    Json frame = parse_frame(text);
    Tensors tensors = read_tensors(frame.at(1));
    return Message{std::move(frame.at(0)), std::move(tensors)};
  } catch (const Json::exception& error) {
    fail("malformed message: {}", error.what());
  }
}

bool Channel::read_socket(void* to, std::size_t bytes, const std::function<void()>& wait) {
  return transfer_all(bytes, [&](std::size_t done) {
    wait();
    return read(socket_.get(), static_cast<char*>(to) + done, bytes - done);
  });
}

Tensors Channel::read_tensors(const Json& layouts) {
  struct stat memory {};
  fstat(memory_.get(), &memory);
  Tensors tensors;
  off_t offset = 0;
  for (const Json& entry : layouts) {
    auto& tensor = tensors.emplace_back();
    if (entry.is_null()) continue;
    const auto layout = entry.get<Layout>();
    const auto bytes = static_cast<off_t>(element_count(layout.shape) * size_of(layout.dtype));
    offset = start_for(bytes, offset);
    if (bytes > memory.st_size - offset) fail("malformed message: a tensor's data is missing");
    const bool lends = tensors_ == ReceivedTensors::lent && bytes >= mappable_bytes;
    if (auto mapped = lends ? map_part(memory_.get(), offset, bytes) : nullptr) {
      tensor = Tensor::in_memory(layout.dtype, layout.shape, std::move(mapped));
      offset += bytes;
      continue;
    }
    tensor = Tensor::uninitialized(layout.dtype, layout.shape);
    const bool complete = transfer_all(bytes, [&](std::size_t done) {
      return pread(memory_.get(), tensor->data() + done, bytes - done, offset + done);
    });
    if (!complete) fail("cannot read from shared memory");
    offset += bytes;
  }
  // Large pages are kept through a case, whose messages are alike, and freed by its last message.
  if (tensors.empty() && memory.st_size > kept_memory_bytes && ftruncate(memory_.get(), 0) != 0) {
    fail("cannot free shared memory: {}", std::strerror(errno));
  }
  return tensors;
}

}  // namespace opgauge
