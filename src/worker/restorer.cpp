#include "worker/restorer.hpp"

#include <cstring>

namespace opgauge {

Restorer::Restorer(GuardedBuffer& buffer)
    : buffer_(&buffer),
      original_(buffer.image().begin(), buffer.image().end()),
      changed_{{0, original_.size()}} {}

void Restorer::narrow_to_changes() {
  constexpr std::size_t line = 64;
  // One more copy costs as much as this many more bytes.
  const std::size_t bridged = buffer_->is_on_host() ? 256 : 256 << 10;
  const std::byte* now = buffer_->image().data();
  changed_.clear();
  for (std::size_t at = 0; at < original_.size(); at += line) {
    if (std::memcmp(now + at, &original_[at], line) == 0) continue;
    if (changed_.empty() || at - changed_.back().end > bridged) changed_.push_back({at, at});
    changed_.back().end = at + line;
  }
}

void Restorer::restore() {
  for (const auto [begin, end] : changed_) {
    buffer_->overwrite(begin, std::span(original_).subspan(begin, end - begin));
  }
}

}  // namespace opgauge
