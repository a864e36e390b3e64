#pragma once

#include <nlohmann/json.hpp>

#include "runtime-verify/formats/formats.h"

namespace warplint {

NLOHMANN_JSON_SERIALIZE_ENUM(TableFill::Shape, {{TableFill::Shape::kConstant, "constant"},
                                                {TableFill::Shape::kScattered, "scattered"},
                                                {TableFill::Shape::kRising, "rising"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableFill, shape, amount)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourcePlace, file, line, column)

namespace formats {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMapEncoding, data_type, extents, strides, box, element_strides, interleave,
                                   swizzle, promotion, fill)

// A field that only some bundles need is left out of all other files.

inline void to_json(nlohmann::json& out, const TensorMap& map) {
  out = {{"offset", map.offset}, {"box_bytes", map.box_bytes}};
  if (!map.encoding.extents.empty()) out["encoding"] = map.encoding;
}

inline void from_json(const nlohmann::json& in, TensorMap& map) {
  map = {in.at("offset"), in.at("box_bytes"), in.value("encoding", TensorMapEncoding())};
}

inline void to_json(nlohmann::json& out, const Pointer& pointer) {
  out = {{"offset", pointer.offset},
         {"element_size", pointer.element_size},
         {"elements", pointer.elements},
         {"fill", pointer.fill}};
  if (pointer.object != 0) out["object"] = pointer.object;
  if (pointer.displacement != 0) out["displacement"] = pointer.displacement;
  for (const Pointer& inner : pointer.pointers) to_json(out["pointers"].emplace_back(), inner);
  if (!pointer.tensor_maps.empty()) out["tensor_maps"] = pointer.tensor_maps;
}

inline void from_json(const nlohmann::json& in, Pointer& pointer) {
  pointer = {.offset = in.at("offset"),
             .element_size = in.at("element_size"),
             .elements = in.at("elements").get<std::vector<int64_t>>(),
             .fill = in.at("fill"),
             .object = in.value("object", 0U),
             .displacement = in.value("displacement", 0U),
             .tensor_maps = in.value("tensor_maps", std::vector<TensorMap>())};
  for (const nlohmann::json& inner : in.value("pointers", nlohmann::json::array()))
    from_json(inner, pointer.pointers.emplace_back());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, bytes, pointers, tensor_maps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, symbol, grid, block, cluster, dynamic_shared_bytes, registers,
                                   is_cooperative, may_start_early, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Delay, warp, operation, chain, occurrence, holds_block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bundle, check, message, place, target, ptx, launch, cluster_index, uses_tensor_maps,
                                   obstacle, delays)

}  // namespace formats
}  // namespace warplint
