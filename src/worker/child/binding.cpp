#include "worker/child/binding.hpp"

#include <algorithm>

#include "worker/digest.hpp"
#include "worker/link/crash_report.hpp"
#include "worker/link/failure.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

Layout adopted_layout(const opgauge_tensor& tensor) {
  const auto dtype = from_abi(tensor.dtype);
  if (!dtype) fail_as(Status::wrong, "an output has a dtype that opgauge does not know");
  Layout layout{*dtype, Shape(tensor.shape, tensor.shape + tensor.ndim), {}};
  if (tensor.strides != nullptr)
    layout.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  return layout;
}

}  // namespace

void MessageBuffer::raise(opgauge_status status) const {
  const std::string text = text_.data();
  message_.text[0] = '\0';
  if (status == OPGAUGE_DECLINED) throw Declined(text.empty() ? "declined with no reason" : text);
  throw Refusal(text.empty() ? fmt::format("returned status {} with no message", status) : text);
}

Binding::Binding(Device& device, const Problem& problem, MemoryRules rules)
    : device_(device),
      problem_(problem),
      rules_(rules),
      input_digests_(problem.inputs.size()),
      outputs_(problem.outputs.size()),
      output_pointers_(problem.outputs.size() + spare_slots) {
  for (const auto& input : problem.inputs) {
    auto buffer =
        input ? std::make_shared<GuardedBuffer>(device, input->layout, inputs_.size(), rules)
              : nullptr;
    input_pointers_.push_back(buffer ? buffer->tensor() : nullptr);
    inputs_.push_back(std::move(buffer));
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (!problem.outputs[i]) continue;
    const Layout& layout = problem.outputs[i]->layout;
    outputs_[i].descriptor = std::make_unique<AbiTensor>(layout, location_of(device));
    if (const auto alias = problem.outputs[i]->alias) {
      outputs_[i].buffer = inputs_.at(*alias);
      outputs_[i].is_alias = true;
    } else if (layout.is_known()) {
      outputs_[i].buffer =
          std::make_shared<GuardedBuffer>(device, layout, inputs_.size() + i, rules);
    }
  }
  allocate_per_call(false);

  call_.struct_size = sizeof call_;
  input_pointers_.resize(inputs_.size() + spare_slots);
  call_.input_count = inputs_.size();
  call_.inputs = input_pointers_.data();
  call_.output_count = outputs_.size();
  call_.outputs = output_pointers_.data();
  call_.stream = device.info().stream;
  call_.message = message_.get();
  call_.host = this;
  call_.allocate_output = [](const opgauge_call* call, std::size_t index, std::int32_t ndim,
                             const std::int64_t* shape) -> const opgauge_tensor* {
    try {
      if (ndim < 0 || ndim > std::int32_t{max_rank}) fail("allocate_output: bad rank {}", ndim);
      return static_cast<Binding*>(call->host)->allocate(index, std::span(shape, ndim));
    } catch (const std::exception& error) {
      opgauge_fail(call->message, error.what());
      return nullptr;
    }
  };
  call_.adopt_output = [](const opgauge_call* call, std::size_t index, const opgauge_tensor* tensor,
                          void (*release)(void*), void* owner) -> opgauge_status {
    try {
      static_cast<Binding*>(call->host)->adopt(index, *tensor, release, owner);
      return OPGAUGE_OK;
    } catch (const std::exception& error) {
      return opgauge_fail(call->message, error.what());
    }
  };
}

Binding::~Binding() {
  release_outputs();
  forget_tensors_for_crash();
}

void Binding::name_tensors() const {
  forget_tensors_for_crash();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i]) inputs_[i]->name_for_crash("input '" + problem_.inputs[i].value().name + "'");
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const auto& buffer = outputs_[i].buffer;
    if (buffer) buffer->name_for_crash("output '" + problem_.outputs[i].value().name + "'");
  }
  if (workspace_) workspace_->name_for_crash("the workspace");
}

void Binding::set_workspace(std::size_t bytes) {
  workspace_.reset();
  if (bytes > 0) {
    const Layout layout{DType::uint8, {static_cast<std::int64_t>(bytes)}, {}};
    workspace_ =
        std::make_unique<GuardedBuffer>(device_, layout, inputs_.size() + outputs_.size(), rules_);
    if (device_.info().opaque_handles != 0) workspace_->place(Placement::at_start);
  }
  call_.workspace = workspace_ ? workspace_->tensor()->data : nullptr;
}

Tensors Binding::homes_of_large_inputs(Placement placement) {
  Tensors homes(inputs_.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i] || problem_.inputs[i].value().is_weight) continue;
    inputs_[i]->place(placement);
    homes[i] = inputs_[i]->large_values_in_place();
  }
  return homes;
}

void Binding::load(const Tensors& inputs, Placement placement, std::uint8_t surroundings) {
  if (std::exchange(placement_, placement) != placement) ++generation_;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    input_digests_[i].reset();
    if (!inputs_[i] || !inputs.at(i)) continue;
    inputs_[i]->place(placement);
    inputs_[i]->load(inputs[i].value(), surroundings);
    if (!problem_.is_aliased(i)) {
      const auto on_device = inputs_[i]->digest_on_device();
      input_digests_[i] = on_device ? *on_device : inputs_[i]->digest();
    }
  }
  restorers_.clear();
  for (Output& output : outputs_) {
    if (output.buffer) output.buffer->place(placement);
  }
  name_tensors();
}

void Binding::poison(std::uint8_t byte) {
  poison_ = byte;
  for (Output& output : outputs_) {
    if (output.buffer && !output.is_alias) output.buffer->fill(byte);
  }
  if (workspace_) workspace_->fill(byte);
}

void Binding::rewrite_outputs(bool spoils) {
  for (Output& output : outputs_) {
    if (output.buffer && !output.is_alias) output.buffer->rewrite(spoils);
  }
  if (workspace_) workspace_->rewrite(spoils);
}

void Binding::keep_originals() {
  for (const Output& output : outputs_) {
    if (output.is_alias) restorers_.emplace_back(*output.buffer);
  }
}

void Binding::narrow_restoring() {
  for (Restorer& restorer : restorers_) restorer.narrow_to_changes();
}

void Binding::restore() {
  for (Restorer& restorer : restorers_) restorer.restore();
}

std::vector<std::function<void()>> Binding::set_inputs_aside() {
  const auto varies = [](const auto& input) { return input && !input->is_weight; };
  const auto is_real = [&](const auto& input) {
    return varies(input) && is_inexact(input->layout.dtype);
  };
  // Integers may be lengths that a kernel relies on, so they are zeroed only if nothing else can
  // be.
  const bool has_reals = std::ranges::any_of(problem_.inputs, is_real);
  std::vector<std::function<void()>> returns;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const auto& input = problem_.inputs[i];
    if (has_reals ? is_real(input) : varies(input)) returns.push_back(inputs_[i]->set_aside());
  }
  return returns;
}

void Binding::allocate_per_call(bool enabled) {
  if (std::exchange(per_call_, enabled) != enabled) ++generation_;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (!output.descriptor) continue;
    const bool known = output.descriptor->layout().is_known();
    output_pointers_[i] = known ? output.buffer->tensor() : output.descriptor->get();
  }
}

void Binding::allocate_known_outputs() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].descriptor || !outputs_[i].descriptor->layout().is_known()) continue;
    if (outputs_[i].is_alias) continue;
    output_pointers_[i] = allocate_fresh(i, outputs_[i].descriptor->layout());
  }
}

void Binding::release_outputs() {
  for (Output& output : outputs_) {
    Foreign& foreign = output.foreign;
    if (foreign.release != nullptr) std::exchange(foreign.release, nullptr)(foreign.owner);
    foreign.memory.reset();
    output.source = Output::Source::none;
  }
}

Binding::Output& Binding::requested_output(std::size_t index) {
  if (index >= outputs_.size() || !outputs_[index].descriptor) {
    fail("output {} was not requested", index);
  }
  return outputs_[index];
}

const opgauge_tensor* Binding::allocate(std::size_t index, std::span<const std::int64_t> shape) {
  Output& output = requested_output(index);
  const Layout& asked = output.descriptor->layout();
  const auto dense = [&] { return Layout{asked.dtype, Shape(shape.begin(), shape.end()), {}}; };
  if (asked.is_known()) {
    const bool as_given = std::ranges::equal(asked.shape, shape) && asked.is_dense();
    return as_given ? output_pointers_[index] : allocate_fresh(index, dense());
  }
  if (per_call_) return allocate_fresh(index, dense());
  if (!output.buffer || !std::ranges::equal(output.buffer->layout().shape, shape)) {
    output.buffer =
        std::make_shared<GuardedBuffer>(device_, dense(), inputs_.size() + index, rules_);
    output.buffer->place(placement_);
    output.buffer->fill(poison_);
    name_tensors();
  }
  output.source = Output::Source::buffer;
  return output.buffer->tensor();
}

const opgauge_tensor* Binding::allocate_fresh(std::size_t index, const Layout& layout) {
  const ByteSpan span = byte_span_of(layout, rules_.packing);
  const std::size_t bytes = std::max<std::size_t>(1, span.bytes + rules_.alignment);
  Output& output = outputs_[index];
  std::shared_ptr<void> memory =
      bytes <= output.spare_bytes ? output.spare : device_.allocate(bytes);
  if (!device_.is_host() && bytes > output.spare_bytes) {
    output.spare = memory;
    output.spare_bytes = bytes;
  }
  const std::size_t origin = span.origin + rules_.padding_at(device_, memory.get(), span.origin);
  AbiTensor tensor(layout, location_of(device_));
  tensor.point_at(memory.get(), origin, device_.info().opaque_handles != 0);
  adopt(index, *tensor.get(), nullptr, nullptr);
  output.foreign.memory = std::move(memory);
  return &output.foreign.tensor;
}

void Binding::adopt(std::size_t index, const opgauge_tensor& tensor, void (*release)(void*),
                    void* owner) {
  Output& output = requested_output(index);
  if (tensor.ndim < 0 || tensor.ndim > std::int32_t{max_rank}) {
    fail("adopt_output: bad rank {}", tensor.ndim);
  }
  if (output.is_alias) {
    fail("output '{}' is an alias: write to its data, and hand over no other memory",
         problem_.outputs[index]->name);
  }
  Foreign& foreign = output.foreign;
  if (foreign.release != nullptr) foreign.release(foreign.owner);
  foreign.tensor = tensor;
  foreign.tensor.shape = foreign.shape.data();
  std::copy_n(tensor.shape, tensor.ndim, foreign.shape.begin());
  if (tensor.strides != nullptr) {
    foreign.tensor.strides = foreign.strides.data();
    std::copy_n(tensor.strides, tensor.ndim, foreign.strides.begin());
  }
  foreign.release = release;
  foreign.owner = owner;
  output.source = Output::Source::foreign;
}

bool Binding::has_adopted_outputs() const {
  return std::ranges::any_of(
      outputs_, [](const Output& output) { return output.source == Output::Source::foreign; });
}

void Binding::refuse_views() const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (output.source != Output::Source::foreign) continue;
    const Layout layout = adopted_layout(output.foreign.tensor);
    if (element_count(layout.shape) == 0) continue;
    const Layout& asked = output.descriptor->layout();
    const bool in_input = std::ranges::any_of(
        inputs_, [&](const auto& input) { return input && input->holds(output.foreign.tensor); });
    const bool rearranged = asked.is_known()
                                ? !layout.is_dense() && layout.strides != asked.explicit_strides()
                                : may_overlap(layout);
    if (in_input || rearranged) {
      fail_as(Status::wrong, "left the work to its reader: output '{}' is only a view of {}",
              problem_.outputs[i]->name, in_input ? "an input" : "memory in another layout");
    }
  }
}

std::uint64_t Binding::sparse_output_digest() const {
  std::uint64_t digest = 0;
  for (const Output& output : outputs_) {
    if (output.buffer) digest += output.buffer->sparse_digest();
  }
  return digest;
}

Tensor Binding::read_foreign(const opgauge_tensor& tensor, Reading reading) {
  const Layout layout = adopted_layout(tensor);
  const ByteSpan span = byte_span_of(layout, rules_.packing);
  if (span.bytes == 0) return {layout.dtype, layout.shape};
  if (tensor.data == nullptr) fail_as(Status::wrong, "an output was handed over with no data");
  if (device_.is_host()) {
    std::byte* origin = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
    if (reading == Reading::in_place && is_large_and_plain(layout)) {
      return Tensor::in_memory(layout.dtype, layout.shape, {std::shared_ptr<void>(), origin});
    }
    return gather(layout, origin, rules_.packing);
  }
  if (tensor.device.device_type == OPGAUGE_CPU) {
    fail("ran on the CPU, and not on the {} device that was asked for", device_.kind());
  }
  const DeviceAddress start = start_of(tensor, span);
  std::vector<std::byte> image(span.bytes);
  device_.download(start.memory, start.offset, image.data(), image.size());
  return gather(layout, image.data() + span.origin, rules_.packing);
}

DeviceAddress Binding::start_of(const opgauge_tensor& tensor, const ByteSpan& span) const {
  const auto offset = static_cast<std::int64_t>(tensor.byte_offset - span.origin);
  if (device_.info().opaque_handles != 0) return {tensor.data, offset};
  return {static_cast<std::byte*>(tensor.data) + offset};
}

std::optional<std::uint64_t> Binding::digest_of_outputs_on_device() {
  if (!device_.is_separate()) return std::nullopt;
  std::vector<std::uint64_t> parts;
  std::size_t bytes = 0;
  std::vector<std::pair<DeviceAddress, std::size_t>> places;
  for (const Output& output : outputs_) {
    if (!output.descriptor) continue;
    if (output.source == Output::Source::foreign) {
      const opgauge_tensor& tensor = output.foreign.tensor;
      if (tensor.data == nullptr || tensor.device.device_type == OPGAUGE_CPU) return std::nullopt;
      const Layout layout = adopted_layout(tensor);
      const ByteSpan span = byte_span_of(layout, rules_.packing);
      places.emplace_back(start_of(tensor, span), span.bytes);
      parts.push_back(digest_of(to_text(layout)));
    } else {
      const bool is_missing =
          output.source == Output::Source::none && !output.descriptor->layout().is_known();
      if (is_missing || output.buffer->parts().size() > 1) return std::nullopt;
      places.emplace_back(output.buffer->on_device(0), output.buffer->image().size());
      parts.push_back(digest_of(to_text(output.buffer->layout())));
    }
    bytes += places.back().second;
  }
  if (bytes < least_bytes_kept_on_device) return std::nullopt;
  for (const auto& [start, size] : places) {
    const auto digest = device_.digest(start, size);
    if (!digest) return std::nullopt;
    parts.push_back(*digest);
  }
  return digest_of(parts.data(), std::span(parts).size_bytes());
}

Tensors Binding::read_outputs(Reading reading) {
  Tensors tensors(outputs_.size());
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    if (!output.descriptor) continue;
    const std::string& name = problem_.outputs[i]->name;
    if (output.source == Output::Source::foreign) {
      tensors[i] = read_foreign(output.foreign.tensor, reading);
      continue;
    }
    if (output.source == Output::Source::none && !output.descriptor->layout().is_known()) {
      fail_as(Status::wrong,
              "gave no output '{}', whose size depends on the data or is not declared: {}", name,
              unknown_shape_advice);
    }
    output.buffer->refresh();
    if (reading == Reading::in_place) tensors[i] = output.buffer->large_values_in_place();
    if (!tensors[i]) tensors[i] = output.buffer->values();
    if (const std::string where = output.buffer->stray_write(); !where.empty()) {
      fail_as(Status::wrong, "wrote out of bounds, {} output '{}'", where, name);
    }
  }
  return tensors;
}

const Operand* Binding::changed_input() {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!input_digests_[i]) continue;
    const auto on_device = inputs_[i]->digest_on_device();
    if (!on_device) inputs_[i]->refresh();
    if ((on_device ? *on_device : inputs_[i]->digest()) != input_digests_[i])
      return &problem_.inputs[i].value();
  }
  return nullptr;
}

void Binding::check_inputs_and_workspace() {
  if (const Operand* changed = changed_input()) {
    fail_as(
        Status::wrong,
        "changed its input '{0}'; to allow that, give the case an output with \"alias\": \"{0}\"",
        changed->name);
  }
  if (!workspace_) return;
  workspace_->refresh_margins();
  if (const std::string where = workspace_->stray_write(); !where.empty()) {
    fail_as(Status::wrong, "wrote out of bounds, {} its workspace", where);
  }
}

}  // namespace opgauge
