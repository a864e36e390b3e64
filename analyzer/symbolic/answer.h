#pragma once

#include <cstdint>

namespace warplint::symbolic {

enum class Answer : uint8_t { kSatisfiable, kUnsatisfiable, kOutOfBudget };

}  // namespace warplint::symbolic
