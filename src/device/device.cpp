#include "device/device.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/backend.hpp"
#include "device/digest.hpp"

namespace opgauge {
namespace {

// A table from an older plugin ends early, and one from a newer plugin has fields that we ignore.
opgauge_device complete_table(const opgauge_device& given) {
  opgauge_device table{};
  std::memcpy(&table, &given, std::min(given.struct_size, sizeof table));
  if (table.kind == nullptr) {
    fail("the engine's device has no kind, or its struct_size ({}) is not set", given.struct_size);
  }
  const std::pair<const char*, bool> required[] = {
      {"open", table.open != nullptr},         {"allocate", table.allocate != nullptr},
      {"release", table.release != nullptr},   {"upload", table.upload != nullptr},
      {"download", table.download != nullptr}, {"synchronize", table.synchronize != nullptr}};
  for (const auto& [name, present] : required) {
    if (!present) fail("device '{}' has no '{}' function", table.kind, name);
  }
  if (table.stop_timer == nullptr) table.start_timer = nullptr;
  return table;
}

}  // namespace

const opgauge_device* builtin_device(std::string_view kind) {
  if (kind == "cpu") return &host_device();
  if (kind == "opencl") return &opencl_device();
  if (kind == "cuda") return &cuda_device();
  return nullptr;
}

Device::Device(const opgauge_device& functions) : functions_(complete_table(functions)) {
  // The last byte is kept back, so that the text ends whatever a plugin writes.
  message_ = {sizeof message_, text_.data(), text_.size() - 1};
  info_.struct_size = sizeof info_;
  const opgauge_status status = functions_.open(&info_, &message_);
  if (status == OPGAUGE_DECLINED) {
    fail<Declined>("no {} device{}{}", kind(), text_[0] != '\0' ? ": " : "", text_.data());
  }
  check(status, "open");
  for (const char** text : {&info_.vendor, &info_.architecture, &info_.name}) {
    if (*text == nullptr) *text = "";
  }
  if (info_.device_type == 0) info_.device_type = OPGAUGE_OTHER_DEVICE;
  if (&functions == builtin_device(kind()))
    accelerator_ = static_cast<OpenedDevice*>(info_.self)->accelerator;
}

Device::~Device() {
  if (functions_.close != nullptr) functions_.close(info_.self);
}

std::shared_ptr<void> Device::allocate(std::size_t bytes) {
  void* memory = nullptr;
  // OpenCL and CUDA both refuse an empty buffer.
  const opgauge_status status =
      functions_.allocate(info_.self, std::max<std::size_t>(bytes, 1), &memory);
  if (status != OPGAUGE_OK) check(status, "allocate " + format_bytes(static_cast<double>(bytes)));
  return {memory,
          [release = functions_.release, self = info_.self](void* held) { release(self, held); }};
}

void Device::upload(void* memory, std::size_t offset, const void* from, std::size_t bytes) {
  if (bytes > 0) check(functions_.upload(info_.self, memory, offset, from, bytes), "upload");
}

void Device::download(void* memory, std::size_t offset, void* to, std::size_t bytes) {
  if (bytes > 0) check(functions_.download(info_.self, memory, offset, to, bytes), "download");
}

void Device::synchronize() {
  check(functions_.synchronize(info_.self), "synchronize");
}

bool Device::fill(DeviceAddress where, std::size_t bytes, std::uint8_t byte) {
  if (accelerator_ == nullptr || !accelerator_->fill(where, bytes, byte)) return false;
  synchronize();
  return true;
}

std::optional<std::uint64_t> Device::digest(DeviceAddress where, std::size_t bytes) {
  if (accelerator_ == nullptr || !can_digest_) return std::nullopt;
  try {
    return digest_on_device(*this, where, bytes);
  } catch (const Error&) {
    synchronize();  // throws if the device is at fault, and not the kernel's compiler
    can_digest_ = false;
    return std::nullopt;
  }
}

void Device::start_timer() {
  check(functions_.start_timer(info_.self), "start its timer");
}

double Device::stop_timer_ms() {
  double milliseconds = 0;
  check(functions_.stop_timer(info_.self, &milliseconds), "stop its timer");
  return milliseconds;
}

void Device::check(opgauge_status status, std::string_view action) {
  if (status == OPGAUGE_OK) return;
  const std::string why = text_[0] != '\0' ? text_.data() : "it gave no reason";
  text_[0] = '\0';
  fail("the {} device failed to {}: {}", kind(), action, why);
}

}  // namespace opgauge
