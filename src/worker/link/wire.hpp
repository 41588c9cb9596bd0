// Messages between the parent and a worker, and the JSON forms of what they carry.
#pragma once

#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "core/kernel_resources.hpp"
#include "core/problem.hpp"
#include "worker/child/call_engine.hpp"
#include "worker/link/settings.hpp"

namespace opgauge {

struct Message {
  Json header;
  Tensors tensors;
};

// Bytes that are not UTF-8, as in an engine's own messages, are replaced.
std::string to_text(const Json& json, int indent = -1);

void to_json(Json& json, const KernelResources& kernel);
void from_json(const Json& json, KernelResources& kernel);
void to_json(Json& json, const Layout& layout);
void from_json(const Json& json, Layout& layout);
void to_json(Json& json, const Problem& problem);
void from_json(const Json& json, Problem& problem);

// As NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE, which in 3.11 knows only the unordered JSON type.
#define OPGAUGE_WIRE_FORM(Type, ...)                                           \
  inline void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))   \
  }                                                                            \
  inline void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) {  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)) \
  }

OPGAUGE_WIRE_FORM(TimingSettings, mode, cold_cache, threads, guards, is_reference)
OPGAUGE_WIRE_FORM(Staging, placement, poison, surroundings, restore, scrub, guards_allocations)
OPGAUGE_WIRE_FORM(Contrast, suspect_ms, control_ms)
OPGAUGE_WIRE_FORM(DeviceDescription, kind, vendor, architecture, name, is_host_cpu)
OPGAUGE_WIRE_FORM(VariantDescription, op, name, device, cpu_features, alignment, precision, packing,
                  parameters)
OPGAUGE_WIRE_FORM(EngineDescription, name, version, is_framework, variants, device, floor_ms,
                  referenced_ops, checked_ops, drawn_ops, modules, reference_digest)
OPGAUGE_WIRE_FORM(VariantChoice, index, required_device, preferred_device, excluded)
OPGAUGE_WIRE_FORM(Prepared, variant, device, predicted_ms, index, is_last, prepare_ms, parameters,
                  detour, path)
OPGAUGE_WIRE_FORM(DeviceVersions, driver, toolkit)
OPGAUGE_WIRE_FORM(DeviceCondition, clock_mhz, memory_clock_mhz, throttling)
OPGAUGE_WIRE_FORM(RoofRequest, kind, bytes, written, arithmetic)
OPGAUGE_WIRE_FORM(Roof, rate, name, doubt)
OPGAUGE_WIRE_FORM(EventCounts, calls, cycles, instructions, cache_misses)
OPGAUGE_WIRE_FORM(CallArgument, kind, text, dtype, cast)
OPGAUGE_WIRE_FORM(FunctionCall, function, arguments, groups, group_size, shared_bytes, condition,
                  alignment)
OPGAUGE_WIRE_FORM(CallTarget, call, location, glue, opencl_text)

}  // namespace opgauge
