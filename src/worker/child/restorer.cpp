#include "worker/child/restorer.hpp"

#include <cstring>

namespace opgauge {

Restorer::Restorer(GuardedBuffer& buffer) : buffer_(&buffer) {
  for (const ByteRange& part : buffer.parts()) {
    const auto bytes = buffer.image().subspan(part.begin, part.size());
    parts_.push_back({part.begin, {bytes.begin(), bytes.end()}, {{0, bytes.size()}}});
  }
}

void Restorer::narrow_to_changes() {
  constexpr std::size_t line = 64;
  // One more copy costs as much as this many more bytes.
  const std::size_t bridged = buffer_->is_on_host() ? 256 : 256 << 10;
  for (auto& [offset, original, changed] : parts_) {
    const std::byte* now = buffer_->image().data() + offset;
    changed.clear();
    for (std::size_t at = 0; at < original.size(); at += line) {
      if (std::memcmp(now + at, &original[at], line) == 0) continue;
      if (changed.empty() || at - changed.back().end > bridged) changed.push_back({at, at});
      changed.back().end = at + line;
    }
  }
}

void Restorer::restore() {
  for (const auto& [offset, original, changed] : parts_) {
    for (const ByteRange& range : changed) {
      buffer_->overwrite(offset + range.begin,
                         std::span(original).subspan(range.begin, range.size()));
    }
  }
}

}  // namespace opgauge
