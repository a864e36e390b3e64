// What the code shows of how the host must have filled a kernel's parameters.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analyzer/kernel/data_flow.h"

namespace warplint::kernel {

/// A scalar among the parameters.
struct Field {
  uint64_t address = 0;
  uint32_t size = 0;

  auto operator<=>(const Field&) const = default;
};

/// Fields that the host computed from a divisor, so that the kernel can multiply and shift in place of dividing.
struct Divider {
  /// How the quotient is made of x and of t, the high half of x times the multiplier.
  enum class Scheme : uint8_t {
    kRoundedUp,      ///< t >> shift, and x for a divisor of 1.
    kIncremented,    ///< t >> shift with x + increment for x, and x >> shift for a multiplier of 0.
    kAddedBack,      ///< (t + x) >> shift
    kHalfAddedBack,  ///< (t + ((x - t) >> first shift)) >> shift
    kPowerOfTwo,     ///< x >> shift
  };
  /// `kCopy` is another field with the divisor itself.
  enum class Part : uint8_t { kMultiplier, kIncrement, kFirstShift, kShift, kCopy };

  Scheme scheme = Scheme::kRoundedUp;
  unsigned bits = 32;
  Field divisor;
  std::map<Part, Field> parts;

  /// What the host puts in a part, for a divisor of 1 or more.
  uint64_t value_of(Part part, uint64_t divisor_value) const;
};

struct ParameterRoles {
  std::vector<Divider> dividers;
  std::set<Field> divisors;  ///< Of div and rem instructions.
  std::set<Field> shift_amounts;
  /// Pointers to tables whose entries are subtracted from or compared with each other, as offsets are.
  std::set<Field> offset_tables;
  /// Pointers to tables of which one stretch of code reads several entries, as it would the fields of a record.
  std::set<Field> record_tables;
  std::set<Field> written_tables;  ///< Pointers through which the kernel stores, or expects others to.
};

ParameterRoles find_parameter_roles(const Kernel& kernel, const DataFlow& data);

/// The parameter or field that a register always holds.
std::optional<Field> field_in(const Kernel& kernel, const DataFlow& data, Register reg);

}  // namespace warplint::kernel
