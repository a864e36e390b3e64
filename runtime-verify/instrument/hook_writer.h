// Writes the PTX of hooks, which is inline, since a call would serialize wgmma, and orders no memory, since that could
// hide a bug.
//
// Four registers live through a function: %wl_status, the offset of the thread's Status; %wl_cursor, the offset of its
// next Record; %wl_passed, its count of passed waits; and %wl_published_at, a clock. An offset of 0 means "off". The
// rest live in one hook: %wl_runs is the instruction's guard, %wl_w0 to %wl_w3 are its words, and %wl_lanes are the
// lanes of an event.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include "analyzer/model/text.h"
#include "runtime-verify/instrument/words.h"

namespace warplint::verify {

/// The address of a field of the Config.
inline std::string config(size_t field) { return cat('[', kConfigSymbol, '+', field, ']'); }
/// The address of a field of the thread's Status, after point_at_status().
inline std::string status(size_t field) { return cat("[%wl_a+", field, ']'); }

/// For the hooks of one function, one after the other.
class HookWriter {
 public:
  HookWriter(const ptx::Function& function, const SiteTable& table, unsigned architecture)
      : function_(function), table_(table), architecture_(architecture) {}

  const ptx::Function& function() const { return function_; }
  const SiteTable& table() const { return table_; }
  bool traces() const { return table_.depth == Depth::kCheck; }
  bool has_clusters() const { return architecture_ >= 90; }

  /// Begins a hook, under the guard of `instruction` if there is one.
  void open(const ptx::Instruction* instruction);
  /// Returns all that was written since the last call.
  std::string close();

  template <typename... Parts>
  void line(const Parts&... parts) {
    out_ << '\t' << cat(parts...) << ";\n";
  }
  void label(std::string_view name) { out_ << name << ":\n"; }
  void text(std::string_view as_it_is) { out_ << '\t' << as_it_is << '\n'; }

  /// 0 for what is no register of the function.
  unsigned register_bits(const std::string& name) const;
  void load_word(const std::string& to, const Word& word);
  /// Into %wl_b, as a generic address.
  void load_pointer(const ptx::Operand& operand);
  void point_at(std::string_view pointer, size_t config_field, std::string_view offset);
  void point_at_status();
  /// Narrows `predicate` to the lowest of `lanes`.
  void elect_leader(std::string_view predicate, std::string_view lanes);

 private:
  void load_value(std::string_view to, const ptx::Operand& operand);

  const ptx::Function& function_;
  const SiteTable& table_;
  unsigned architecture_;
  uint32_t scope_ = 0;
  std::ostringstream out_;
};

}  // namespace warplint::verify
