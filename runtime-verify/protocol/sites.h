// What the numbers in the device's records stand for. Each instrumented function carries its own table.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/isa/scope.h"
#include "analyzer/isa/shapes.h"
#include "analyzer/model/source.h"
#include "runtime-verify/formats/formats.h"
#include "runtime-verify/protocol/device_layout.h"

namespace warplint::verify {

enum class Depth : uint8_t { kWatch, kCheck };

struct Site {
  enum class Kind : uint8_t { kSync, kEntry, kTrap, kLoad, kStore, kAtomic };
  using Scope = isa::Scope;
  using enum isa::Trait;

  SiteId id = 0;
  SiteId first_copy = 0;  ///< Unrolling makes many instructions of one place in the source.
  Kind kind = Kind::kSync;
  isa::SyncOp op = isa::SyncOp::kNone;
  uint32_t traits = 0;
  uint32_t operands = 0;   ///< How many its events have. An access has a Row for each lane instead.
  uint32_t followers = 0;  ///< The next sites, whose events are in the record of this one.
  uint32_t amount = 0;     ///< The bytes that a lane accesses, or a count in the instruction.
  isa::Shape shape;
  ptx::Space space = ptx::Space::kShared;
  Scope scope = Scope::kDevice;  ///< Of a fence or a strong access.
  bool is_strong = false;        ///< Atomic, volatile, relaxed, acquiring or releasing.
  bool is_volatile = false;
  bool skips_cache = false;      ///< A load that cannot get a stale line of L1.
  bool is_non_coherent = false;  ///< A load through the cache for what the kernel does not write.
  bool polls = false;            ///< It stands in a loop that does nothing else.
  bool steers = false;           ///< What it reads decides a branch, which makes a strong access that of a flag.
  InlineChain chain;
  uint32_t user_frame = 0;

  bool has(isa::Trait trait) const { return (traits & trait) != 0; }
  bool is_access() const { return kind >= Kind::kLoad; }
  bool writes() const { return kind >= Kind::kStore; }
  uint32_t words_of_row() const { return kind == Kind::kStore && space != ptx::Space::kShared ? 4 : 2; }
  SourcePlace place() const { return chain.empty() ? SourcePlace{} : chain[user_frame]; }
  /// Whether any frame of it is on that line.
  bool is_on(const SourcePlace& line) const;
  std::string name() const;
};

struct SiteTable {
  std::string function;
  std::string target;
  Depth depth = Depth::kWatch;
  std::vector<Site> sites;           ///< With consecutive ids. The first is the entry.
  std::vector<std::string> callees;  ///< Each may have a table of its own.
  std::string unknown_opcode;        ///< One that may synchronize.
  bool has_global_wmma = false;      ///< A tile that may be in global memory, where no hook follows it.
};

/// The variable holds the kernel's index in DeviceState::launches, and from this offset on the encoded table.
constexpr size_t kTableTextOffset = 8;
std::string table_symbol(std::string_view function);
std::string encode(const SiteTable& table);

/// Throws InputError if another version of the instrumenter wrote it.
SiteTable decode(std::string_view text);

/// A program may be built in another folder than the one that was analyzed, so only the names of files count.
bool is_same_line(const SourcePlace& a, const SourcePlace& b);

/// The site that a witness means, or 0. Front ends differ in library frames, so the most frames in common win.
SiteId find_site(const SiteTable& table, const formats::Delay& delay);

}  // namespace warplint::verify
