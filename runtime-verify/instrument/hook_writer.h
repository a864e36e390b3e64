// Writes the PTX of hooks, which is inline, since a call would serialize wgmma, and orders no memory, since that could
// hide a bug.
//
// Four registers live through a function: %wl_status, the offset of the thread's Status; %wl_log, the number of its
// warp in the trace; %wl_passed, its count of passed waits; and %wl_published_at, a clock. In the first two, 0 means
// "off". The rest live in one hook: %wl_runs is the instruction's guard, %wl_w0 to %wl_w5 are its words, and %wl_lanes
// are the lanes of an event.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include "analyzer/model/text.h"
#include "runtime-verify/instrument/instrument.h"
#include "runtime-verify/instrument/words.h"

namespace warplint::verify {

/// The address of a field of the Config.
inline std::string config(size_t field) { return cat('[', kConfigSymbol, '+', field, ']'); }
/// The address of a field of the thread's Status, after point_at_status().
inline std::string status(size_t field) { return cat("[%wl_a+", field, ']'); }

/// For the hooks of one function, one after the other.
class HookWriter {
 public:
  HookWriter(const ptx::Module& module, const ptx::Function& function, const SiteTable& table,
             const HookOptions& options, unsigned architecture)
      : module_(module), function_(function), table_(table), options_(options), architecture_(architecture) {}

  const ptx::Module& module() const { return module_; }
  const HookOptions& options() const { return options_; }
  const ptx::Function& function() const { return function_; }
  const SiteTable& table() const { return table_; }
  bool traces() const { return traces_; }
  /// From here on, the hooks are those of the level watch.
  void stop_tracing() { traces_ = false; }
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
  /// The low 32 bits of a register of any type, of a constant or of a variable's address.
  void load_value(std::string_view to, const ptx::Operand& operand);
  /// Into %wl_b.
  void load_pointer(const ptx::Operand& operand);
  void point_at(std::string_view pointer, size_t config_field, std::string_view offset);
  void point_at_status();
  /// What `write` adds is skipped in a launch that is not traced.
  template <typename Write>
  void if_traced(const Write& write) {
    text("{");
    line("setp.eq.u32 %wl_p, %wl_log, 0");
    line("@%wl_p bra.uni $wl_untraced");
    write();
    label("$wl_untraced");
    text("}");
  }
  /// Narrows `predicate` to the lowest of `lanes`.
  void elect_leader(std::string_view predicate, std::string_view lanes);

 private:
  const ptx::Module& module_;
  const ptx::Function& function_;
  const SiteTable& table_;
  const HookOptions& options_;
  unsigned architecture_;
  bool traces_ = table_.depth == Depth::kCheck;
  uint32_t scope_ = 0;
  std::ostringstream out_;
};

}  // namespace warplint::verify
