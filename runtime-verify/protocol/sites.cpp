#include "runtime-verify/protocol/sites.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "runtime-verify/formats/json.h"

namespace warplint::isa {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MatrixRows, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MmaFragments, a_registers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WmmaTile, lines, line_elements, element_bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WgmmaShape, n, is_sparse, is_a_transposed, is_b_transposed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TmemTransfer, lanes, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TmemMmaForm, kind, ctas, scale_block, is_sparse, is_weight_stationary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TmemCopyShape, rows, row_bytes)

}  // namespace warplint::isa

/// The index of the alternative, and its fields.
template <>
struct nlohmann::adl_serializer<warplint::isa::Shape> {
  using Shape = warplint::isa::Shape;

  static void to_json(json& out, const Shape& shape) {
    std::visit(
        [&]<typename Fields>(const Fields& fields) {
          if constexpr (!std::is_empty_v<Fields>) out = json::array({shape.index(), fields});
        },
        shape);
  }

  template <size_t Index = 1>
  static void from_json(const json& in, Shape& shape) {
    if constexpr (Index < std::variant_size_v<Shape>) {
      if (in.is_array() && in.at(0) == Index) shape = in.at(1).get<std::variant_alternative_t<Index, Shape>>();
      from_json<Index + 1>(in, shape);
    }
  }
};

namespace warplint::verify {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, id, first_copy, kind, op, traits, operands, followers, amount, shape, space,
                                   scope, is_strong, is_volatile, skips_cache, is_non_coherent, polls, steers, chain,
                                   user_frame)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SiteTable, function, target, depth, sites, callees, unknown_opcode, has_global_wmma)

namespace {

using nlohmann::json;

/// Covers the table and the device layout. Operations are stored by number, so a new one changes it too.
constexpr int kVersion = 200 + isa::kSyncOpCount;

}  // namespace

bool Site::is_on(const SourcePlace& line) const {
  return std::ranges::any_of(chain, [&](const SourcePlace& frame) { return is_same_line(frame, line); });
}

std::string Site::name() const {
  if (op != isa::SyncOp::kNone) return std::string(isa::info(op).name);
  if (kind == Kind::kTrap) return "trap";
  return kind == Kind::kAtomic ? "atomic" : kind == Kind::kStore ? "store" : "load";
}

std::string table_symbol(std::string_view function) { return cat("__warplint_sites_", function); }

std::string encode(const SiteTable& table) {
  // The paths of a template library would otherwise make up most of the module.
  SiteTable compact = table;
  std::map<std::string, std::string> numbers;
  json files = json::object();
  for (Site& site : compact.sites) {
    for (SourcePlace& place : site.chain) {
      const std::string& number = numbers.try_emplace(place.file, std::to_string(numbers.size())).first->second;
      files[number] = std::exchange(place.file, number);
    }
  }
  const json document{{"version", kVersion}, {"files", files}, {"table", compact}};
  return document.dump(-1, ' ', true, json::error_handler_t::replace);
}

SiteTable decode(std::string_view text) {
  const json document = json::parse(text, nullptr, false);
  if (!document.is_object() || document.value("version", 0) != kVersion) {
    throw InputError("another version of warplint-verify instrumented it; build it again");
  }
  auto table = document.at("table").get<SiteTable>();
  for (Site& site : table.sites) {
    for (SourcePlace& place : site.chain) place.file = document.at("files").at(place.file).get<std::string>();
  }
  return table;
}

bool is_same_line(const SourcePlace& a, const SourcePlace& b) {
  return a.line == b.line && std::filesystem::path(a.file).filename() == std::filesystem::path(b.file).filename();
}

SiteId find_site(const SiteTable& table, const formats::Delay& delay) {
  SiteId best = 0;
  long most_frames = 0;
  for (const Site& site : table.sites) {
    if (delay.operation.empty() ? !site.is_access() : site.name() != delay.operation) continue;
    const auto differ =
        std::mismatch(site.chain.rbegin(), site.chain.rend(), delay.chain.rbegin(), delay.chain.rend(), is_same_line);
    const long frames = differ.first - site.chain.rbegin();
    if (frames > most_frames) {
      most_frames = frames;
      best = site.first_copy;
    }
  }
  return best;
}

}  // namespace warplint::verify
