// One end of the link to a worker: headers go through a socket, tensors through shared memory.
// That memory is a memfd, so the size of /dev/shm does not matter and nothing can be left behind.
#pragma once

#include <functional>

#include "core/descriptor.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {

// The descriptors on which a worker finds its end.
inline constexpr int worker_socket_number = 3;
inline constexpr int worker_memory_number = 4;

enum class ReceivedTensors {
  copied,  // out of the other end's reach
  lent,    // large ones lie in the shared memory, and last only until the next send
};

class Channel {
 public:
  Channel(Descriptor socket, Descriptor memory, ReceivedTensors tensors = ReceivedTensors::copied)
      : socket_(std::move(socket)), memory_(std::move(memory)), tensors_(tensors) {}

  int socket() const { return socket_.get(); }

  // False if the other end is gone.
  bool send(const Message& message);

  // Empty if the other end is gone; throws Error if what it sent is malformed.
  // `wait` is called before each read, and returns once the socket is readable.
  std::optional<Message> receive(const std::function<void()>& wait = [] {});

 private:
  bool read_socket(void* to, std::size_t bytes, const std::function<void()>& wait);
  Tensors read_tensors(const Json& layouts);

  Descriptor socket_;
  Descriptor memory_;
  ReceivedTensors tensors_;
};

}  // namespace opgauge
