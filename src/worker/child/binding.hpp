// The memory of one prepared problem, the opgauge_call that points at it, and the checks on it.
#pragma once

#include <array>

#include "core/problem.hpp"
#include "worker/child/restorer.hpp"

namespace opgauge {

// Null slots follow a plugin's lists of tensors, so that it can look up any optional operand.
inline constexpr std::size_t spare_slots = 8;

// An opgauge_message with its own storage.
class MessageBuffer {
 public:
  MessageBuffer() = default;
  MessageBuffer(const MessageBuffer&) = delete;
  MessageBuffer& operator=(const MessageBuffer&) = delete;

  const opgauge_message* get() const { return &message_; }
  // Throws Declined or Refusal with the engine's words, unless the status is OPGAUGE_OK.
  void check(opgauge_status status) const {
    if (status != OPGAUGE_OK) raise(status);
  }

 private:
  [[noreturn]] void raise(opgauge_status status) const;

  std::array<char, 2048> text_{};
  opgauge_message message_{sizeof(opgauge_message), text_.data(), text_.size() - 1};
};

enum class Reading {
  copy,
  in_place,  // large outputs may share the kernel's memory, which its next call changes
};

class Binding {
 public:
  Binding(Device& device, const Problem& problem, MemoryRules rules = {});
  ~Binding();

  const opgauge_call* call() const { return &call_; }
  const MessageBuffer& message() const { return message_; }
  // Changes whenever the tensors move.
  int generation() const { return generation_; }

  void set_workspace(std::size_t bytes);
  // Values that are put there need no copy in a load with that placement. Weights have none, as the
  // kernel that is prepared may point to them.
  Tensors homes_of_large_inputs(Placement placement);
  // Leaves out the inputs whose slots are empty.
  void load(const Tensors& inputs, Placement placement, std::uint8_t surroundings = first_poison);
  // Fills the workspace, and the outputs that are no aliases.
  void poison(std::uint8_t byte);
  // The same buffers; see GuardedBuffer::rewrite.
  void rewrite_outputs(bool spoils);

  // For the inputs that the kernel updates in place; see Restorer. The first follows a load, and
  // the second read_outputs.
  void keep_originals();
  void narrow_restoring();
  bool restores() const { return !restorers_.empty(); }
  void restore();

  // For the inputs that are no weights; see GuardedBuffer::set_aside.
  std::vector<std::function<void()>> set_inputs_aside();

  // While set, each call gets newly allocated outputs.
  void allocate_per_call(bool enabled);
  bool allocates_per_call() const { return per_call_; }
  void allocate_known_outputs();

  // Frees what the last call allocated or handed over.
  void release_outputs();
  // Takes memory of the engine's as an output; see opgauge_call.adopt_output.
  void adopt(std::size_t index, const opgauge_tensor& tensor, void (*release)(void*), void* owner);
  bool has_adopted_outputs() const;
  // Throws Failure if an adopted output only re-labels memory, and so leaves the work to its
  // reader.
  void refuse_views() const;

  // See GuardedBuffer::sparse_digest.
  std::uint64_t sparse_output_digest() const;
  // Stands for all that read_outputs looks at. Empty if that is better read, or must be.
  std::optional<std::uint64_t> digest_of_outputs_on_device();
  // Throws Failure if an output is missing, or a write strayed beside one.
  Tensors read_outputs(Reading reading = Reading::copy);
  // The first loaded one that differs, and that no output aliases; null if there is none.
  const Operand* changed_input();
  // Throws Failure if an input changed, or a write strayed beside the workspace.
  void check_inputs_and_workspace();

 private:
  // An output outside our guarded buffers.
  struct Foreign {
    opgauge_tensor tensor{};
    std::array<std::int64_t, max_rank> shape{};
    std::array<std::int64_t, max_rank> strides{};
    void (*release)(void*) = nullptr;
    void* owner = nullptr;
    std::shared_ptr<void> memory;
  };
  struct Output {
    std::unique_ptr<AbiTensor> descriptor;  // null if the output is not requested
    std::shared_ptr<GuardedBuffer> buffer;
    bool is_alias = false;  // the buffer is an input's
    Foreign foreign;
    // A device's last allocation for it, which is used again as a framework's allocator would.
    std::shared_ptr<void> spare;
    std::size_t spare_bytes = 0;
    enum class Source { none, buffer, foreign } source = Source::none;
  };

  void name_tensors() const;  // for a crash's report
  Output& requested_output(std::size_t index);
  const opgauge_tensor* allocate(std::size_t index, std::span<const std::int64_t> shape);
  const opgauge_tensor* allocate_fresh(std::size_t index, const Layout& layout);
  DeviceAddress start_of(const opgauge_tensor& tensor, const ByteSpan& span) const;
  Tensor read_foreign(const opgauge_tensor& tensor, Reading reading);

  Device& device_;
  const Problem& problem_;
  MemoryRules rules_;
  std::vector<std::shared_ptr<GuardedBuffer>> inputs_;
  std::vector<std::optional<std::uint64_t>> input_digests_;  // of those that must not change
  std::vector<Restorer> restorers_;
  std::vector<Output> outputs_;
  std::unique_ptr<GuardedBuffer> workspace_;
  std::vector<const opgauge_tensor*> input_pointers_;
  std::vector<const opgauge_tensor*> output_pointers_;
  MessageBuffer message_;
  opgauge_call call_{};
  Placement placement_ = Placement::aligned;
  std::uint8_t poison_ = first_poison;
  bool per_call_ = false;
  int generation_ = 0;
};

}  // namespace opgauge
