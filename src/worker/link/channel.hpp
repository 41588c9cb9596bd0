// One end of the link to a worker. Headers go through a socket, and tensors through a small window
// of shared memory, which one end fills while the other empties it. The two ends send in turn.
#pragma once

#include <functional>

#include "core/descriptor.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {

// The descriptors on which a worker finds its end.
inline constexpr int worker_socket_number = 3;
inline constexpr int worker_memory_number = 4;

// A memfd, so the size of /dev/shm does not matter and nothing can be left behind. It is sealed, as
// one end could otherwise take it from under the other.
Descriptor make_channel_window();

class Channel {
 public:
  // Returns once the socket is readable.
  using Wait = std::function<void()>;

  Channel(Descriptor socket, const Descriptor& window);

  int socket() const { return socket_.get(); }

  // Never waits for the other end: what does not fit the window goes at the next receive, and must
  // not change until then. False if the other end is gone.
  bool send(const Message& message);

  // Empty if the other end is gone; throws Error if what it sent is malformed. A tensor is received
  // into that of `homes` in its slot, if there is one of its dtype and shape.
  std::optional<Message> receive(
      const Wait& wait = [] {}, const Tensors& homes = {});

 private:
  // The bytes of some tensors, one after the other, in pieces that take turns in the window.
  class Pieces {
   public:
    explicit Pieces(Tensors tensors = {});

    std::size_t next() const { return next_; }
    std::size_t count() const { return count_; }
    void move_next(std::byte* window, bool into_window);

   private:
    Tensors tensors_;
    std::size_t count_ = 0;
    std::size_t next_ = 0;
    std::size_t slot_ = 0;
    std::size_t offset_ = 0;  // in that slot's tensor
  };

  bool finish_sending(const Wait& wait);
  bool receive_pieces(Pieces pieces, const Wait& wait);
  bool read_socket(void* to, std::size_t bytes, const Wait& wait);
  bool give_turn();
  bool await_turn(const Wait& wait);

  Descriptor socket_;
  std::shared_ptr<std::byte> window_;
  Pieces unsent_;
};

}  // namespace opgauge
